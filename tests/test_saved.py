"""What users have stored opens for good. `saved/make.py` makes the samples."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import NEWS, run

import evalkit
from evalkit import InputError
from evalkit.lemmatag import hardware
from evalkit.reports.comparison import comparisons_of
from evalkit.support.versions import FORMAT
from evalkit.training import registry

SAMPLES = Path(__file__).parent / "saved"
WITH_A_RUN = [f"format-{version}" for version in range(1, FORMAT + 1)]
ALL = sorted(path.name.removesuffix(".tar.xz") for path in SAMPLES.glob("*.tar.xz"))


def unpacked(sample):
    shutil.unpack_archive(SAMPLES / f"{sample}.tar.xz", filter="data")
    return json.loads(Path("expected.json").read_text())


@pytest.fixture(params=WITH_A_RUN)
def expected(request):
    return unpacked(request.param)


def assert_holds(frame, wanted, tolerance=1e-3):
    pd.testing.assert_frame_equal(frame[list(wanted.columns)], wanted, check_dtype=False, atol=tolerance)


def tolerance_for(name):
    """Of the confidences. The samples were made on a processor with bf16, which some of their networks tag in."""
    settings = "".join(file.read_text() for file in Path(name).glob("parts/*/*.json"))
    differs = '"tagging_precision": "auto"' in settings and not hardware.has_fast_bf16(torch.device("cpu"))
    return 0.1 if differs else 1e-3


@pytest.mark.parametrize("sample", ALL)
def test_models_give_the_output_that_they_once_gave(sample):
    expected = unpacked(sample)
    for name, words in expected["models"].items():
        if name != "transformer" or find_spec("transformers"):
            assert_holds(evalkit.SavedModel.open(name).tag(expected["text"]), pd.DataFrame(words), tolerance_for(name))
    for name, words in expected.get("from text", {}).items():
        assert_holds(
            evalkit.SavedModel.open(name).tag(expected["running text"]), pd.DataFrame(words), tolerance_for(name)
        )


def test_a_model_of_format_1_splits_text_by_the_general_rules():
    unpacked("format-1")
    words = evalkit.SavedModel.open("tnt").tag("Die Stadt (M. Wolf) baut. Wer zahlt?")
    assert words.groupby("sentence")["form"].agg(" ".join).tolist() == ["Die Stadt ( M. Wolf ) baut .", "Wer zahlt ?"]


def test_every_built_in_system_is_in_some_sample():
    sampled = {name for sample in ALL for name in unpacked(sample)["models"]}
    assert {name for name, path in registry.BUILT_IN.items() if not path.startswith("external")} <= sampled


def test_a_run_gives_its_scores_and_its_report(expected):
    finished = evalkit.report("run")
    for name, rows in expected["run"].items():
        assert_holds(pd.DataFrame(json.loads(getattr(finished, name).to_json(orient="records"))), pd.DataFrame(rows))
    assert "Which option mattered" in Path("run/report.html").read_text()


@pytest.mark.parametrize("expected", ["format-1"], indirect=True)
def test_a_run_of_the_first_release_can_be_repeated_into_and_keeps_its_held_out_documents(expected):
    manifest = json.loads(Path("run/data/run.json").read_text())
    manifest["evaluations"][0]["method"] = "2 splits, holding out whole documents (about 10% of the words)"
    Path("run/data/run.json").write_text(json.dumps(manifest))
    assert set(comparisons_of(evalkit.Run("run"))[0].document_of) == {0, 1}
    run(corpus=NEWS, out="run", tasks="pos")
    assert sorted(path.name for path in Path("run/models").iterdir()) == ["best", "pos"]


def test_a_newer_format_is_refused(expected):
    for path, opening in (("tnt/evalkit-model.json", evalkit.SavedModel.open), ("run/data/run.json", evalkit.Run)):
        Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | {"format": FORMAT + 1}))
        with pytest.raises(InputError, match=f"format version {FORMAT + 1}.*Upgrade evalkit"):
            opening(Path(path).parts[0])
