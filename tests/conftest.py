import os
from pathlib import Path

import pytest
from browsing import browser, page  # noqa: F401 (fixtures)
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from evalkit.cli import main
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """No test sees the user's store or writes into the checkout, and none can reach a real server."""
    monkeypatch.setenv("EVALKIT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("EVALKIT_MIRROR", "nowhere:")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real():
    """Where the folder is named, as in CI, a test that needs it fails without it."""
    named = os.environ.get("EVALKIT_TEST_CORPORA")
    if not named:
        pytest.skip("needs the real corpora; name their folder in EVALKIT_TEST_CORPORA")
    if not (folder := Path(named)).is_dir():
        pytest.fail(f"EVALKIT_TEST_CORPORA names {folder}, which is no folder")
    return folder


@pytest.fixture
def trainer(tmp_path):
    return StoreTrainer(Store(tmp_path / "store"), 0)


@pytest.fixture
def cli():
    def invoke(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(main, [str(a) for a in arguments], input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke
