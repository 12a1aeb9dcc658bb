"""In domain: the calibration error of `crf,lat`, and what calibrating adds to the CPU time of `train`.

python benchmarks/calibration.py CORPUS...

Each corpus is a folder with files named train and test.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from adapting import scores

import evalkit

TASKS = ["pos", "lemma"]


def measure(train: str | Path, test: Path) -> dict[str, float]:
    """The second training finds the first one's models in the store, so it only calibrates. The third finds all,
    and shows what reading and saving took of that."""
    with TemporaryDirectory() as folder:
        os.environ["EVALKIT_HOME"], seconds = folder, []
        for calibrate in (False, True, True):
            started = time.process_time()
            settings = {"train": train, "tasks": TASKS, "pos": "upos", "calibrate": calibrate}
            model = evalkit.train("crf,lat", out=Path(folder, "model"), **settings)
            seconds.append(time.process_time() - started)
        return scores(model, test, TASKS) | {
            "seconds": seconds[0],
            "added %": 100 * (seconds[1] - seconds[2]) / seconds[0],
        }


if __name__ == "__main__":
    files = {
        Path(name).name: [next(Path(name).glob(f"{part}*")) for part in ("train", "test")] for name in sys.argv[1:]
    }
    measure("demo-news", next(iter(files.values()))[1])  # loads the kernels
    table = pd.DataFrame({name: measure(*parts) for name, parts in files.items()}).T.astype(float)
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(2).to_string())
