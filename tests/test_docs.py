"""Runs the manual's examples."""

import re
import shlex
import subprocess
import sys

import pytest
from helpers import ROOT, run, write

import evalkit
from evalkit.corpora.maps import TagMap
from evalkit.training import registry


def blocks(page, language):
    found = re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())
    assert found
    return found


@pytest.mark.parametrize(
    "page",
    ["tutorial.md", "adapting.md", "adapters.md", "resources.md", "auto.md", "studies.md", "report.md", "models.md"],
)
def test_commands(cli, monkeypatch, page):
    monkeypatch.setattr(registry, "_registered", {})
    write("suffix.py", blocks("adapters.md", "python")[0])
    quick = write("quick.toml", "options.lemmatag.epochs = 2")  # a network's full training takes too long
    for line in "".join(blocks(page, "console")).splitlines():
        cli(*shlex.split(line)[1:], *(["--scenario", quick] if "train lemmatag" in line else []))


def test_python(capsys):
    exec(blocks("python.md", "python")[0], {})
    assert re.search(r"Zug +NOUN", capsys.readouterr().out)


def test_the_errors_in_python(capsys):
    exec(blocks("report.md", "python")[0], {})
    assert re.search(r"gold +predicted", capsys.readouterr().out)


def test_the_contract_example():
    plugin, test = blocks("adapters.md", "python")
    write("suffix.py", plugin), write("test_suffix.py", test)
    assert b"5 passed" in subprocess.check_output([sys.executable, "-m", "pytest", "test_suffix.py"])


def test_the_scenario_and_the_map():
    scenario, tag_map = blocks("scenarios.md", "toml")
    finished = evalkit.run(write("s.toml", scenario), jobs=1)
    assert len(finished.results) == 30 and not finished.failed
    assert TagMap.find(str(write("m.toml", tag_map))).pos == {"PROAV": "PAV"}


def test_the_sweep():
    assert len(run(write("s.toml", blocks("studies.md", "toml")[0])).trials) == 24


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, name, anchor)
