"""What users have stored opens for good. `saved/make.py` makes the samples."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import evalkit
from evalkit import InputError
from evalkit.support.versions import FORMAT
from evalkit.training import registry


@pytest.fixture(params=range(1, FORMAT + 1))
def expected(request):
    shutil.unpack_archive(Path(__file__).parent / "saved" / f"format-{request.param}.tar.xz", filter="data")
    return json.loads(Path("expected.json").read_text())


def assert_holds(frame, wanted):
    pd.testing.assert_frame_equal(frame[list(wanted.columns)], wanted, check_dtype=False, atol=1e-3)


def test_models_give_the_output_that_they_once_gave(expected):
    for name, words in expected["models"].items():
        if name != "transformer" or find_spec("transformers"):
            assert_holds(evalkit.SavedModel.open(name).tag(expected["text"]), pd.DataFrame(words))


@pytest.mark.parametrize("expected", [FORMAT], indirect=True)
def test_the_latest_sample_has_every_built_in_system(expected):
    assert {name for name, path in registry.BUILT_IN.items() if not path.startswith("external")} <= expected[
        "models"
    ].keys()


def test_a_run_gives_its_scores_and_its_report(expected):
    run = evalkit.report("run")
    for name, rows in expected["run"].items():
        assert_holds(pd.DataFrame(json.loads(getattr(run, name).to_json(orient="records"))), pd.DataFrame(rows))
    assert "Which option mattered" in Path("run/report.html").read_text()


def test_a_newer_format_is_refused(expected):
    for path, opening in (("tnt/evalkit-model.json", evalkit.SavedModel.open), ("run/data/run.json", evalkit.Run)):
        Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | {"format": FORMAT + 1}))
        with pytest.raises(InputError, match=f"format version {FORMAT + 1}.*Upgrade evalkit"):
            opening(Path(path).parts[0])
