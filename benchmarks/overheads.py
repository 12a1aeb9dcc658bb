"""What starting and reading cost: python benchmarks/overheads.py CORPUS"""

import subprocess
import sys
from pathlib import Path
from timeit import repeat

from evalkit.corpora.formats import sources_of
from evalkit.corpora.reading import read

if __name__ == "__main__":
    command, path = [sys.executable, "-m", "evalkit", "--help"], Path(sys.argv[1])
    print(f"evalkit --help: {min(repeat(lambda: subprocess.check_output(command), number=1)):.2f} s")
    seconds = min(repeat(lambda: read(sources_of(path)), number=1, repeat=3))
    print(f"reading {len(read(sources_of(path)).corpus):,} words: {seconds:.2f} s")
