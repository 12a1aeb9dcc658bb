"""Damaged files, and input at the limits."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, figures, run, write

import evalkit

DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "cut": lambda file: file.write_bytes(file.read_bytes()[:10]),
    "changed": lambda file: file.write_bytes(file.read_bytes()[:-1] + bytes([file.read_bytes()[-1] ^ 1])),
}


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("files", ["parts/*/record.json", "parts/*/*.npy", "predictions/*/*.npy"])
def test_a_damaged_store_entry_is_computed_again(how, files):
    settings = {"train": NEWS, "test": PROSE, "systems": "tnt,lat", "tasks": "pos,lemma"}
    before = figures(run(**settings))
    damaged = list(Path("home/store").glob(files))
    for file in damaged:
        DAMAGE[how](file)
    again = run(**settings, out="again")
    assert damaged and not again.failed and figures(again) == before


def test_a_model_whose_member_was_lost_from_the_store_is_made_whole():
    keys = evalkit.train("lat", train=NEWS, out="m").keys
    for part in Path("home/store/parts").iterdir():
        if part.name not in keys.values():
            shutil.rmtree(part)
    assert evalkit.train("lat", train=NEWS, out="again").tag([["Züge"]])["lemma"][0] == "Zug"


@pytest.mark.parametrize("how", DAMAGE)
def test_any_damage_to_a_model_or_a_run_gives_one_error(cli, how):
    run(train=NEWS, test=PROSE, tasks="pos")
    for command, files in (
        (["tag", "copy/models/pos", PROSE], Path("out/models/pos").glob("parts/*/[rs]*")),
        (["report", "copy"], Path("out/data").glob("*/*/state*")),
    ):
        some = sorted(files)[::3]
        assert some
        for file in some:
            shutil.rmtree("copy", ignore_errors=True), shutil.copytree("out", "copy")
            DAMAGE[how](Path("copy", *file.parts[1:]))
            assert "is damaged" in cli(*command, code=1).stderr


@pytest.mark.parametrize("change", [{"keys": {}}, {"keys": {"pos": "0" * 32}}, {"forms": None}, {"pos": 3}])
def test_a_damaged_description_gives_one_error(cli, change):
    path = evalkit.train("lookup", train=NEWS, out="m").folder / "evalkit-model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert "is damaged" in cli("tag", "m", PROSE, code=1).stderr


@pytest.mark.parametrize("change", [{"evaluations": []}, {"outcomes": [{}]}, {"systems": {}}])
def test_a_damaged_manifest_gives_one_error(cli, change):
    path = run(train=NEWS, test=PROSE, tasks="pos").folder / "data" / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert "is damaged" in cli("report", "out", code=1).stderr


UNDER_A_CAP = """
import resource, sys, psutil, evalkit
model = evalkit.train(sys.argv[1], train="demo-news", out="m", tasks="pos", calibrate=False)
model.tag([["Zug"]])
cap = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
evalkit.train(sys.argv[1], train="long.tsv", out="long", calibrate=False)
print(set(model.tag([["die", "Stadt"] * 20_000])["upos"][1::2]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
@pytest.mark.parametrize("system", ["crf", "perceptron", "tnt"])
def test_a_sentence_of_40000_words_fits_into_a_gigabyte(system):
    write("long.tsv", "form\tpos\n" + "die\tDET\nStadt\tNOUN\n" * 20_000)
    assert subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, system], text=True) == "{'NOUN'}\n"
