"""What a run's errors cost to write, and to search in Chromium: python benchmarks/error_list.py RUN

All times are processor times. The browser's are those of the page's own thread.
"""

import os
import resource
import shutil
import sys
import time
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import evalkit
from evalkit.artifacts.errors import error_frames
from evalkit.support.spreadsheets import for_excel_in_pieces

SEARCHES = ("word=e", "word=que", "gold=noun&predicted=adj", "difference=case", "")


def write(folder: Path) -> None:
    start = time.process_time()
    run = evalkit.report(folder)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"the whole report: {time.process_time() - start:.1f} s, {gigabytes:.2f} GB")
    start = time.process_time()
    megabytes = sum(map(len, for_excel_in_pieces(error_frames(run)))) / 1e6
    print(f"errors.csv: {time.process_time() - start:.1f} s, {megabytes:.0f} MB")


def search(page: Path) -> None:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless", "disable-background-networking", "disable-component-update"]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:

        def seconds() -> float:
            metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        browser.execute_cdp_cmd("Performance.enable", {})
        browser.get(page.absolute().as_uri())
        WebDriverWait(browser, 60).until(lambda _: browser.find_element("id", "filters").is_displayed())
        print(f"opening the page: {seconds():.2f} s, {page.stat().st_size / 1e6:.1f} MB")
        for query in SEARCHES:
            start = seconds()
            browser.execute_script("location.hash = arguments[0]", f"#errors?{query}")
            count = browser.find_element("id", "count").text
            print(f"#errors?{query}: {seconds() - start:.2f} s, {count}")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
    search(Path(sys.argv[1], "report.html"))
