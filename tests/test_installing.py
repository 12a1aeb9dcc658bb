"""Where torch is asked for, and evalkit without it. `.ci/fresh-install` tries a real installation that lacks it."""

import sys
import tomllib

import pytest
from helpers import NEWS, ROOT
from packaging.requirements import Requirement

import evalkit
from evalkit import InputError
from evalkit.adapters.composite import with_members
from evalkit.scenario.plan import make_plan
from evalkit.scenario.schema import Scenario


@pytest.mark.parametrize(
    ("platform", "machine", "release", "python", "has_wheel", "is_pinned"),
    [
        ("linux", "x86_64", "6.1.0-18-amd64", "3.11", True, True),
        ("linux", "aarch64", "5.21.0-rpi", "3.15", True, False),
        ("linux", "ppc64le", "6.1.0", "3.12", False, False),
        ("win32", "AMD64", "10", "3.14", True, True),
        ("win32", "ARM64", "11", "3.13", False, False),
        ("darwin", "x86_64", "23.6.0", "3.12", False, False),
        ("darwin", "arm64", "22.6.0", "3.14", True, False),
        ("darwin", "arm64", "22.6.0", "3.15", False, False),
        ("darwin", "arm64", "23.0.0", "3.15", True, False),
    ],
)
def test_torch_is_required_only_where_it_has_a_wheel(platform, machine, release, python, has_wheel, is_pinned):
    required = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    torch = next(one for one in required if one.name == "torch")
    pin = Requirement((ROOT / "constraints.txt").read_text().splitlines()[-1])
    here = {
        "sys_platform": platform,
        "platform_machine": machine,
        "platform_release": release,
        "python_version": python,
    }
    assert torch.marker.evaluate(here) == has_wheel
    assert (has_wheel and pin.marker.evaluate(here)) == is_pinned


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


@pytest.mark.parametrize("settings", [{"corpus": NEWS}, {"corpus": NEWS, "budget": "1m"}, {"scenario": "demo"}])
def test_a_default_run_leaves_the_networks_out(no_torch, settings):
    scenario = Scenario.load(settings.get("scenario"), **{k: v for k, v in settings.items() if k != "scenario"})
    planned = make_plan(scenario)
    systems = [one for able in planned.systems.values() for system in able.values() for one in with_members(system)]
    assert planned.left_out == ["lemmatag"] and {"auto", "vote", "crf"} <= set(planned.names)
    assert not any(system.capabilities.is_network for system in systems)


def test_a_network_that_is_asked_for_says_what_it_needs(no_torch):
    with pytest.raises(InputError, match="lemmatag needs PyTorch"):
        evalkit.train("lemmatag", train=NEWS, out="model")
    with pytest.raises(InputError, match="--from needs PyTorch"):
        evalkit.train("lemmatag", train=NEWS, from_model="model", out="better")
    ready = evalkit.listings.systems().set_index("system")["ready"]
    assert ready[["crf", "auto"]].all() and not ready[["lemmatag", "blstm", "transformer"]].any()
