"""The tokenizer's accuracy and speed on UD treebanks: python benchmarks/tokenizer.py CORPORA

CORPORA has a folder for each treebank, with `train.conllu.gz` and `test.conllu.gz`. The test text is the `# text`
lines joined by spaces, with an empty line at each `# newpar` or `# newdoc`. F1 is by UD's official scorer. Times are
CPU time, without compiling.
"""

import gzip
import io
import sys
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

from udtools import udeval

from evalkit.tokenizer import Example, Segmentation, Tokenizer

TREEBANKS = {
    "ta-ttb": "Tamil",
    "sme-giella": "North Sami",
    "ug-udt": "Uyghur",
    "wo-wtb": "Wolof",
    "tr-imst": "Turkish",
    "el-gdt": "Greek",
    "la-perseus": "Latin-Perseus",
    "en-ewt": "English-EWT",
}


def read(path: Path) -> list[Example]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [example_of(block.split("\n")) for block in file.read().strip().split("\n\n")]


def example_of(lines: list[str]) -> Example:
    tokens, multiwords, covered = [], {}, 0
    for number, form, *_ in (line.split("\t") for line in lines if line[:1].isdigit()):
        if "-" in number:
            multiwords[len(tokens)], covered = [], int(number.partition("-")[2])
            tokens.append(form)
        elif number.isdigit() and int(number) <= covered:
            multiwords[len(tokens) - 1].append(form)
        elif number.isdigit():
            tokens.append(form)
    text = next((line.partition("=")[2].strip() for line in lines if line.startswith("# text =")), None)
    return Example(tokens, multiwords, text, any(line.startswith(("# newpar", "# newdoc")) for line in lines))


def running_text(examples: Sequence[Example]) -> str:
    return "".join(("\n\n" if example.opens_paragraph else " ") + example.text for example in examples).lstrip()


def examples_in(found: Segmentation) -> list[Example]:
    examples = []
    for start, end in pairwise(found.sentences.tolist()):
        multiwords = {
            token - start: found.multiwords[token] for token in range(start, end) if token in found.multiwords
        }
        examples.append(Example(found.forms[start:end], multiwords))
    return examples


def for_scorer(examples: Sequence[Example]) -> object:
    """The scorer wants trees, so every word depends on the first."""
    lines = []
    for example in examples:
        number = 0
        for index, token in enumerate(example.tokens):
            words = example.multiwords.get(index, [token])
            if len(words) > 1:
                lines.append(f"{number + 1}-{number + len(words)}\t{token}" + "\t_" * 8)
            for word in words:
                number += 1
                lines.append(f"{number}\t{word}\t_\t_\t_\t_\t{0 if number == 1 else 1}\tdep\t_\t_")
        lines.append("")
    return udeval.load_conllu(io.StringIO("\n".join(lines) + "\n"), "text", {})


def f1(gold: Sequence[Example], found: Segmentation) -> tuple[float, float]:
    """Of words and of sentences, in per cent."""
    scores = udeval.evaluate(for_scorer(gold), for_scorer(examples_in(found)))
    return 100 * scores["Words"].f1, 100 * scores["Sentences"].f1


def seconds(function: Callable[..., object], argument: object) -> float:
    """The best of three calls."""
    times = []
    for _ in range(3):
        started = time.process_time()
        function(argument)
        times.append(time.process_time() - started)
    return min(times)


def words_in(examples: Sequence[Example]) -> int:
    return sum(
        len(example.tokens) + sum(len(words) - 1 for words in example.multiwords.values()) for example in examples
    )


def main(corpora: Path) -> None:
    print("| Treebank | Training words | Words F1 | Sentences F1 | Training | Words a second |")
    print("|---|--:|--:|--:|--:|--:|")
    for folder, name in TREEBANKS.items():
        train, test = read(corpora / folder / "train.conllu.gz"), read(corpora / folder / "test.conllu.gz")
        tokenizer, text = Tokenizer.train(train), running_text(test)
        words, sentences = f1(test, tokenizer.split(text))
        speed = words_in(test) / seconds(tokenizer.split, text)
        print(
            f"| {name} | {words_in(train):,} | {words:.2f} | {sentences:.2f} "
            f"| {seconds(Tokenizer.train, train):.2f} s | {round(speed, -4):,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
