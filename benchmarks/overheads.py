"""What everything but training costs: python benchmarks/overheads.py CORPUS [PART ...]

The parts are start, lexicon, study and workers.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from evalkit.corpora.folders import list_sources
from evalkit.corpora.reading import read

TRIALS, FORMS = 10_000, 3_600_000


def command(*arguments: object, repeat: int = 1) -> tuple[float, float]:
    """The best time in seconds, and the peak in GB."""
    costs = []
    for _ in range(repeat):
        started = time.perf_counter()
        line = [sys.executable, "-m", "evalkit", *map(str, arguments)]
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)
        if status:
            raise SystemExit(f"failed: {line}")
        costs.append((time.perf_counter() - started, usage.ru_maxrss / 2**20))
    return min(costs)


def show(what: str, *arguments: object, repeat: int = 1) -> None:
    print("| {} | {:.2f} s | {:.2f} GB |".format(what, *command(*arguments, repeat=repeat)), flush=True)


def start(corpus: Path) -> None:
    show("--help", "--help", repeat=5)
    Path("sentence.txt").write_text("Der Zug hält in Ulm.", encoding="utf-8")
    for system in ("tnt", "crf", "lat"):
        command("train", system, "--train", corpus, "--tasks", "pos,lemma", "--out", system)
        show(f"tag, one sentence with {system}", "tag", system, "sentence.txt", repeat=3)
    show("the demo", "run", "--scenario", "demo")
    show("the demo again", "run", "--scenario", "demo", repeat=3)


def lexicon(corpus: Path) -> None:
    """The corpus's entries, under as many prefixes as it takes."""
    words = read(list_sources(corpus).sources).corpus
    entries = dict(
        zip(words.forms.strings(), zip(words["upos"].strings(), words["lemma"].strings(), strict=True), strict=True)
    )
    with Path("lexicon.tsv").open("w", encoding="utf-8") as file:
        for copy in range(-(-FORMS // len(entries))):
            file.writelines(f"p{copy}{form}\t{tag}\tp{copy}{lemma}\n" for form, (tag, lemma) in entries.items())
    show(f"a lexicon of {FORMS:,} forms", "check", "demo-news", "--lexicon", "lexicon.tsv", "--spelling", "case,uv-ij")


def study(_corpus: Path) -> None:
    sweep = f'corpus = "demo-news"\nfolds = 1\ntasks = "pos"\nsweeps.lookup.seed = {list(range(TRIALS))}\n'
    Path("study.toml").write_text(sweep, encoding="utf-8")
    for what in ("a study", "that study again"):
        show(f"{what} of {TRIALS:,} small jobs", "run", "--scenario", "study.toml")


def workers(corpus: Path) -> None:
    command("train", "crf", "--train", corpus, "--tasks", "joint", "--no-calibrate", "--out", "joint")
    for jobs in (1, 2):
        show(f"tag --jobs {jobs}", "tag", "joint", corpus, "--jobs", jobs, repeat=2)


if __name__ == "__main__":
    path = Path(sys.argv[1]).absolute()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["EVALKIT_HOME"] = folder
        for part in (start, lexicon, study, workers):
            if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
                part(path)
