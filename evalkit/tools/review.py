"""The list for a corrector: all sentences, the least certain first. It may be larger than the memory."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from evalkit.support.atomic import replacing
from evalkit.support.digests import digest
from evalkit.support.paths import cache_folder
from evalkit.support.spreadsheets import as_csv
from evalkit.tools.annotator import ReviewRow

_BATCH = 10_000  # rows


class SavedRows:
    """The rows of one output file. They stay in the cache, since a later command may skip that file.

    The first line has the output's version, and each further line a row in JSON."""

    def __init__(self, output: Path) -> None:
        self._file = cache_folder() / "reviews" / f"{digest(str(output.resolve()))}.jsonl"

    def save(self, version: str, rows: Iterable[ReviewRow]) -> None:
        """Replace the rows of any other version."""
        with replacing(self._file) as partial, partial.open("w", encoding="utf-8") as file:
            file.write(version + "\n")
            file.writelines(json.dumps(row) + "\n" for row in rows)

    def has(self, version: str) -> bool:
        """Whether they are those of this version of the output."""
        if not self._file.is_file():
            return False
        with self._file.open(encoding="utf-8") as file:
            return file.readline().strip() == version

    def __iter__(self) -> Iterator[ReviewRow]:
        with self._file.open(encoding="utf-8") as file:
            file.readline()
            yield from (ReviewRow(*json.loads(line)) for line in file)


def write_review(rows: Iterable[ReviewRow], path: Path) -> None:
    """Write a CSV file for Excel, sorted by confidence. Rows that tie stay in their order."""
    import sqlite3  # without --review, `evalkit tag` needs neither

    import pandas as pd

    columns = list(ReviewRow._fields)
    # A database without a name is a temporary file, in which SQLite sorts with little memory.
    with closing(sqlite3.connect("")) as database, path.open("w", encoding="utf-8-sig") as file:
        database.execute(f"CREATE TABLE review ({', '.join(columns)})")
        database.executemany(f"INSERT INTO review VALUES ({', '.join('?' for _ in columns)})", rows)
        in_order = database.execute("SELECT * FROM review ORDER BY confidence, rowid")
        file.write(header := as_csv(pd.DataFrame(columns=columns)))
        while batch := in_order.fetchmany(_BATCH):
            file.write(as_csv(pd.DataFrame(batch, columns=columns)).removeprefix(header))
