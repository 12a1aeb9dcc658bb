"""The tokenizer's accuracy and speed on UD treebanks: python benchmarks/tokenizer.py CORPORA

CORPORA has a folder for each treebank, with files named train and test. Times are CPU time, without compiling.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalkit.corpora.alignment import align
from evalkit.corpora.folders import list_sources
from evalkit.corpora.reading import read
from evalkit.metrics.f_scores import segmentation_scores
from evalkit.runner.model_scores import running_text_of, tokenized_again
from evalkit.tokenizer import Tokenizer
from evalkit.training.tokenizers import example_of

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


def seconds(function: Callable[[Any], object], argument: object) -> float:
    """The best of three calls."""
    times = []
    for _ in range(3):
        started = time.process_time()
        function(argument)
        times.append(time.process_time() - started)
    return min(times)


def main(corpora: Path) -> None:
    print("| Treebank | Training words | Words F1 | Sentences F1 | Training | Words a second |")
    print("|---|--:|--:|--:|--:|--:|")
    for folder, name in TREEBANKS.items():
        train, test = (read(list_sources(corpora / folder, role=role).sources) for role in ("train", "test"))
        examples = [example_of(sentence) for _, sentence in train.sentences_in_files()]
        tokenizer = Tokenizer.train(examples)
        found = tokenized_again(test, tokenizer)
        scores = segmentation_scores(align(test, found), len(test.corpus), len(found.corpus))
        speed = len(test.corpus) / seconds(tokenizer.split, running_text_of(test))
        print(
            f"| {name} | {len(train.corpus):,} | {scores['words'].f1:.2f} | {scores['sentences'].f1:.2f} "
            f"| {seconds(Tokenizer.train, examples):.2f} s | {round(speed, -4):,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
