"""The fixture `page`, which shows a report in Chromium."""

import os
import shutil
from pathlib import Path

import pytest

PHONE, DESKTOP = (375, 700), (1300, 900)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")) or not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = (
        "headless disable-gpu disable-quic no-first-run "
        "disable-background-networking disable-component-update disable-sync"
    )
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    for flag in flags.split():
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def page(browser):
    """The test fails if the page logs an error."""
    yield Page(browser)
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, folder, screen=DESKTOP, address=""):
        width, height = screen
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": screen != DESKTOP}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.browser.get("about:blank")
        self.browser.get(Path(folder, "report.html").absolute().as_uri() + address)
        self.settle()

    def settle(self):
        """Wait until the errors are unpacked, and what follows from the last action is drawn."""
        self.browser.execute_async_script("""
            const wait = () => document.querySelector("#filters[hidden]")
                ? setTimeout(wait, 20) : requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]()));
            setTimeout(wait)""")

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)", selector)

    def box(self, element):
        """Where it is on the screen: `left`, `top`, `right` and `bottom`."""
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", element)

    def click(self, element):
        self.run("arguments[0].scrollIntoView({block: 'center', inline: 'end'})", element)
        element.click()
        self.settle()

    def go(self, where):
        """`back`, `forward` or `refresh`."""
        getattr(self.browser, where)()
        self.settle()
