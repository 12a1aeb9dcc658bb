"""How each outside program is called."""

import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from evalkit.adapters.external.process import run
from evalkit.adapters.external.tool import Sentences, TaggedSentences, Tool
from evalkit.contract import TASKS, Capabilities, Task
from evalkit.corpora.tags import joint_tag

Command = list[str | Path]
Output = tuple[Iterable[tuple[str, str]], str]
_JAVA = ("java", "-Dfile.encoding=UTF-8", "-XX:+UseSerialGC", "-XX:MaxRAMPercentage=40", "-cp")

# The columns that are read from the programs' output.
_FORM = 1
_CONLL09_PREDICTED_POS = 5
_CONLL09_PREDICTED_FEATURES = 7
_CONLLU_LEMMA = 2
_CONLLU_UPOS = 3
_CONLLU_FEATURES = 5


@dataclass(frozen=True)
class Marmot(Tool):
    """MarMoT (Müller et al. 2013), the original."""

    name = "marmot"
    pace = 250.0
    splits_tags = True
    how_to_get = "Install Java, get MarMoT's jar, and name it in EVALKIT_MARMOT or the option path."

    def train(self, sentences: TaggedSentences, task: Task, folder: Path) -> str:
        _write(folder / "train", ([f"{word}\t{tag}" for word, tag in s] for s in sentences), "\n")
        is_joint = task.has_features
        morph_column = "morph-index=2," if is_joint else ""
        options: Command = [
            "--train-file",
            f"form-index=0,tag-index=1,{morph_column}train",
            "--model-file",
            "model",
        ]
        command: Command = [
            *_JAVA,
            self.program,
            "marmot.morph.cmd.Trainer",
            *options,
            "--tag-morph",
            str(is_joint).lower(),
        ]
        return run(command, self.time_limit, folder)

    def tag(self, sentences: Sentences, model: Path, folder: Path) -> Output:
        _write(folder / "in", sentences, "\n")
        options: Command = [
            "--model-file",
            model / "model",
            "--test-file",
            "form-index=0,in",
            "--pred-file",
            "out",
        ]
        messages = run([*_JAVA, self.program, "marmot.morph.cmd.Annotator", *options], self.time_limit, folder)
        answers = (
            (row[_FORM], joint_tag(row[_CONLL09_PREDICTED_POS], row[_CONLL09_PREDICTED_FEATURES]))
            for row in _rows(folder / "out")
        )
        return answers, messages


@dataclass(frozen=True)
class Mate(Tool):
    """The tagger of the Mate tools (Bohnet and Nivre 2012), the original."""

    name = "mate"
    pace = 450.0
    how_to_get = "Install Java, get Mate's anna jar, and name it in EVALKIT_MATE or the option path."

    def train(self, sentences: TaggedSentences, task: Task, folder: Path) -> str:
        self._write(folder / "train", sentences)
        return run(
            [*_JAVA, self.program, "is2.tag.Tagger", "-train", "train", "-model", "model"],
            self.time_limit,
            folder,
        )

    def tag(self, sentences: Sentences, model: Path, folder: Path) -> Output:
        self._write(folder / "in", [[(word, "_") for word in sentence] for sentence in sentences])
        options: Command = ["-model", model / "model", "-test", "in", "-out", "out"]
        messages = run([*_JAVA, self.program, "is2.tag.Tagger", *options], self.time_limit, folder)
        return ((row[_FORM], row[_CONLL09_PREDICTED_POS]) for row in _rows(folder / "out")), messages

    @staticmethod
    def _write(path: Path, sentences: TaggedSentences) -> None:
        rows = (
            [f"{n}\t{word}\t_\t_\t{tag}\t_\t_\t_\t0\t0\t_\t_\t_\t_" for n, (word, tag) in enumerate(s, 1)]
            for s in sentences
        )
        _write(path, rows, "\n")


@dataclass(frozen=True)
class OpenNlp(Tool):
    """Apache OpenNLP's tagger, the original."""

    name = "opennlp"
    pace = 200.0
    how_to_get = "Install it (on Debian, apt install opennlp), or name its script in EVALKIT_OPENNLP."

    def installed(self) -> Path | None:
        return Path(found) if (found := shutil.which("opennlp")) else None

    def version(self) -> str:
        return _opennlp_version(self.program)

    def train(self, sentences: TaggedSentences, task: Task, folder: Path) -> str:
        _write(folder / "train", ([f"{word}_{tag}" for word, tag in s] for s in sentences), " ")
        options: Command = ["-model", "model", "-lang", "und", "-data", "train", "-encoding", "UTF-8"]
        return run([self.program, "POSTaggerTrainer", *options], self.time_limit, folder)

    def tag(self, sentences: Sentences, model: Path, folder: Path) -> Output:
        _write(folder / "in", sentences, " ")
        shutil.copy(model / "model", folder)  # Debian's script splits its arguments at spaces
        messages = run([self.program, "POSTagger", "model"], self.time_limit, folder, folder / "in", folder / "out")
        return _tokens(folder / "out", "_"), messages


@cache
def _opennlp_version(program: Path) -> str:
    with TemporaryDirectory() as folder:
        run([program], 60, Path(folder), stdout=Path(folder) / "usage")
        return re.split(r"\.? Usage|\n", (Path(folder) / "usage").read_text("utf-8", "replace"))[0]


@dataclass(frozen=True)
class Lapos(Tool):
    """Lapos (Tsuruoka et al. 2011), the original."""

    name = "lapos"
    pace = 150.0
    how_to_get = "Build it from its repository, and name that folder in EVALKIT_LAPOS or the option path."

    def files(self, program: Path) -> Sequence[Path]:
        return [program / "lapos-learn", program / "lapos"]

    def train(self, sentences: TaggedSentences, task: Task, folder: Path) -> str:
        _write(folder / "train", ([f"{word}/{tag}" for word, tag in s] for s in sentences), " ")
        return run([self.program / "lapos-learn", "-m", ".", "train"], self.time_limit, folder)

    def tag(self, sentences: Sentences, model: Path, folder: Path) -> Output:
        _write(folder / "in", sentences, " ")
        messages = run([self.program / "lapos", "-m", model], self.time_limit, folder, folder / "in", folder / "out")
        return _tokens(folder / "out", "/"), messages


@dataclass(frozen=True)
class RdrPosTagger(Tool):
    """RDRPOSTagger (Nguyen et al. 2014), the original."""

    name = "rdrpostagger"
    pace = 700.0
    how_to_get = "Clone its repository, and name that folder in EVALKIT_RDRPOSTAGGER or the option path."

    def files(self, program: Path) -> Sequence[Path]:
        return [program / "pSCRDRtagger" / "RDRPOSTagger.py", *sorted(program.glob("*/*.py"))]

    def train(self, sentences: TaggedSentences, task: Task, folder: Path) -> str:
        _write(folder / "train", ([f"{word}/{tag}" for word, tag in s] for s in sentences), " ")
        messages = self._run("train", folder / "train")
        if (folder / "train.RDR").exists():
            for suffix in ("RDR", "DICT"):
                (folder / f"train.{suffix}").rename(folder / f"model.{suffix}")
        return messages

    def tag(self, sentences: Sentences, model: Path, folder: Path) -> Output:
        _write(folder / "in", sentences, " ")
        messages = self._run("tag", model / "model.RDR", model / "model.DICT", folder / "in")
        return _tokens(folder / "in.TAGGED", "/"), messages

    def _run(self, *arguments: str | Path) -> str:
        return run([sys.executable, "RDRPOSTagger.py", *arguments], self.time_limit, self.program / "pSCRDRtagger")


@dataclass(frozen=True)
class UdPipe(Tool):
    """UDPipe 1 (Straka et al. 2016), the original. One model learns all the layers."""

    name = "udpipe"
    tasks = TASKS
    capabilities = Capabilities(multitask=True, needs_trust=True)
    pace = 5000.0
    splits_tags = True
    how_to_get = "Install evalkit's udpipe extra: pip install ufal.udpipe."

    def installed(self) -> Path | None:
        return Path(sys.executable) if find_spec("ufal") and find_spec("ufal.udpipe") else None

    def version(self) -> str:
        python = self.program  # first, since it says what to do if the package is missing
        return f"UDPipe {version('ufal.udpipe')} under {python.name}"

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return tuple(layer for layer in ("pos", "joint", "lemma") if layer in available)

    def train(self, sentences: TaggedSentences, task: Task, folder: Path) -> str:
        return self._run("train", sentences, folder / "model", folder)

    def tag(self, sentences: Sentences, model: Path, folder: Path) -> Output:
        messages = self._run("apply", [[(word, "_\t_\t_") for word in s] for s in sentences], model / "model", folder)
        rows = _rows(folder / "out")
        answers = ((row[_FORM], f"{row[_CONLLU_UPOS]}\t{row[_CONLLU_FEATURES]}\t{row[_CONLLU_LEMMA]}") for row in rows)
        return answers, messages

    def _run(self, action: str, sentences: TaggedSentences, model: Path, folder: Path) -> str:
        """In a process of its own, so that it can be ended."""

        def conllu_row(number: int, word: str, answer: str) -> str:
            pos, features, lemma, *_ = answer.split("\t")
            return f"{number}\t{word}\t{lemma}\t{pos}\t_\t{features}\t_\t_\t_\t_"

        rows = ([conllu_row(n, word, answer) for n, (word, answer) in enumerate(s, 1)] for s in sentences)
        _write(folder / "in", rows, "\n")
        script = Path(__file__).with_name("udpipe_script.py")
        return run([self.program, "-P", script, action, model], self.time_limit, folder)


def _write(path: Path, sentences: Iterable[list[str]], between: str) -> None:
    """A sentence on each line, or a word on each line and an empty one after each sentence."""
    end = "\n\n" if between == "\n" else "\n"
    path.write_text("".join(between.join(sentence) + end for sentence in sentences), "utf-8", newline="\n")


def _rows(path: Path) -> Iterator[list[str]]:
    yield from (line.split("\t") for line in path.read_text("utf-8", "replace").splitlines() if line[:1].isdigit())


def _tokens(path: Path, separator: str) -> Iterator[tuple[str, str]]:
    for token in path.read_text("utf-8", "replace").split():
        word, _, tag = token.rpartition(separator)
        yield word, tag
