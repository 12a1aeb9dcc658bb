"""Accuracy floors for LemmaTag and `auto`, trained on the Tamil treebank and scored on its dev file.

Each floor lies about a point under the worst of three seeds, since another processor or bf16 acts like another seed.
"""

import pytest
from helpers import accuracy, load

from evalkit.adapters.crf import Crf
from evalkit.adapters.ensemble.auto import Auto
from evalkit.adapters.lat import Lat
from evalkit.adapters.lemmagen import LemmaGen
from evalkit.adapters.lookup import Lookup
from evalkit.adapters.networks import LemmaTag
from evalkit.adapters.tnt import TnT
from evalkit.contract import Task
from evalkit.corpora.layers import to_layers

LEMMATAG_FLOORS = {Task.POS: 84.0, Task.JOINT: 80.1, Task.LEMMA: 91.1}
AUTO_FLOORS = {Task.POS: 84.3, Task.JOINT: 79.0, Task.LEMMA: 90.9}
MOST_BEHIND_BEST_MEMBER = 0.5
"""Points. `auto` chooses on sentences that it holds out of the training file, so it can be unlucky on others."""
LEAST_ABOVE_LOOKUP = 10
"""Points. A floor that the baseline nearly reaches would let a broken system pass."""


@pytest.fixture
def score(real, trainer):
    """Gives a system's accuracy for a task. The trainer trains a model that serves several tasks only once."""
    train, dev = (to_layers(load(real / "ta-ttb", role), "upos") for role in ("train", "dev"))

    def train_and_score(system, task):
        key = trainer.fit(system, task, train)
        return accuracy(dev[task], trainer.predict(key, task, dev))

    return train_and_score


def test_lemmatag_reaches_its_floors(score):
    narrow = LemmaTag(hidden=128, epochs=12, threads=1, device="cpu")
    for task, floor in LEMMATAG_FLOORS.items():
        assert score(narrow, task) >= floor >= score(Lookup(), task) + LEAST_ABOVE_LOOKUP, task


def test_auto_reaches_its_floors_and_keeps_up_with_its_best_member(score):
    members = (TnT(), Crf(), LemmaGen(), Lat())
    auto = Auto(of=members)  # without a budget, so that nothing depends on the clock
    for task, floor in AUTO_FLOORS.items():
        reached = score(auto, task)
        assert reached >= floor >= score(Lookup(), task) + LEAST_ABOVE_LOOKUP, task
        best_member = max(score(member, task) for member in members if member.can(task))
        assert reached >= best_member - MOST_BEHIND_BEST_MEMBER, task
