"""How many planted errors "Suspect gold" finds: python benchmarks/planted_errors.py CORPUS

One test word in a hundred gets the UPOS tag of another random word that differs from its own.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import empty_store

import evalkit
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats.conllu_writer import word_rows
from evalkit.corpora.reading import read
from evalkit.reports.comparison import comparisons_of
from evalkit.reports.sections.suspect_gold import suspects


def main(corpus: Path) -> None:
    """Plant errors in a corpus's test data, and print how many of them are suspected."""
    random.seed(0)
    test = read(list_sources(corpus, role="test").sources).corpus
    tags = test["upos"].strings()
    planted = random.sample(range(len(tags)), len(tags) // 100)
    for word in planted:
        while tags[word] == test["upos"][word]:
            tags[word] = test["upos"][random.randrange(len(tags))]
    spans = zip(test.sentences(), test.offsets, strict=False)
    with TemporaryDirectory() as folder:
        file = Path(folder) / "planted.conllu"
        text = "".join(
            "\n".join(word_rows({"form": forms, "upos": tags[start : start + len(forms)]})) + "\n\n"
            for forms, start in spans
        )
        file.write_text(text, encoding="utf-8")
        run = evalkit.run(
            train=corpus,
            test=file,
            systems=["crf", "perceptron", "tnt"],
            tasks="pos",
            out=Path(folder) / "run",
        )
        is_planted = np.isin(suspects(comparisons_of(run)[0]), planted)
    print(f"{len(planted)} planted; {is_planted.sum()} are among the {len(is_planted)} suspects")
    print(
        f"{is_planted[:100].sum()} of the first 100 suspects, and "
        f"{is_planted[: len(planted)].sum()} of the first {len(planted)}"
    )


if __name__ == "__main__":
    with empty_store():
        main(Path(sys.argv[1]))
