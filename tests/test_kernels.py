"""Kernels are compiled once, and a process that finds them compiled imports little."""

import os
import subprocess
import sys
from pathlib import Path

CODE = """
import sys
import numpy as np
from evalkit.support.hashing import affix_keys, keys_of, Strings
from evalkit.support.kernels import announcing_compilation
assert "numba" not in sys.modules
with announcing_compilation(lambda message: print("outer")), announcing_compilation(print):
    keys = keys_of(["rex"]), affix_keys(Strings.of(["rex"]), 2, True)
print("scipy.linalg" in sys.modules)
print(keys)
"""


def test_compiling_is_announced_once_and_a_later_process_only_loads():
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("kernels").absolute())}
    first, second = (
        subprocess.check_output([sys.executable, "-c", CODE], text=True, env=environment).splitlines() for _ in range(2)
    )
    assert len(first) == 3 and first[0].startswith("Compiling")
    assert second == ["False", first[2]]


def test_tagging_text_imports_nothing_heavy_that_it_does_not_need(cli):
    cli("train", "tnt", "--train", "demo-prose", "--tasks", "pos", "--out", "model")
    Path("text.txt").write_text("Der Zug kommt.", encoding="utf-8")
    cli("tag", "model", "text.txt")  # compiling imports more
    code = "import sys; from evalkit.cli import main; main(standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code, "tag", "model", "text.txt"], text=True)
    imported = set(output.splitlines()[-1].split())
    assert "evalkit.adapters.tnt" in imported
    libraries = {"pandas", "scipy.sparse", "scipy.linalg", "pydantic", "rich", "lxml", "filelock", "joblib", "torch"}
    own = {"runner", "reports", "resources", "scenario.plan", "adapters.crf", "corpora.formats.tei.splicing"}
    assert not imported & {*libraries, *(f"evalkit.{name}" for name in own)}
