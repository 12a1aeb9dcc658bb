import re
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import NEWS, PROSE, TINY_NETWORK, accuracy, conllu, demo, run, write

import evalkit
from evalkit import InputError
from evalkit.adapters.crf import Crf
from evalkit.adapters.ensemble.auto import Auto, race
from evalkit.adapters.ensemble.calibration import Calibrated
from evalkit.adapters.ensemble.stacker import Familiarity, StackerInput
from evalkit.adapters.lookup import Lookup
from evalkit.adapters.networks import LemmaTag
from evalkit.adapters.tnt import TnT
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.lemmatag import training
from evalkit.training import registry
from evalkit.training.trainer import StoreTrainer


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def fitted(trainer, corpus, **options):
    key = trainer.fit(Auto(learn=("pos",), **options), "pos", corpus)
    return (
        key,
        [trainer.record(part).system["system"] for part in trainer.record(key).parts],
        "\n".join(trainer.record(key).details.log),
    )


def test_the_stacker_learns_whom_to_trust_on_known_and_on_unknown_words():
    random = np.random.default_rng(0)
    is_known, gold = random.random(6000) < 0.5, random.integers(0, 5, 6000)
    text = Corpus.of([["old" if known else "new" for known in is_known]])
    noise = [(gold + random.integers(0, 5, 6000)) % 5 for _ in range(2)]
    experts = [NBest.certain(Column.coded(np.where(is_known == side, gold, noise[side]), "ABCDE")) for side in (0, 1)]
    candidates, truth = (
        StackerInput.of(experts, text, Familiarity.of(Corpus.of([["old"]], pos=[["Z"]]), "pos")),
        Column.coded(gold, "ABCDE"),
    )
    weights = [
        candidates.fit(candidates.gold_indices(truth), np.arange(3000), by_familiarity=apart) for apart in (False, True)
    ]
    together, apart = (accuracy(truth, candidates.nbest(own).answer) for own in weights)
    assert together < 65 and apart == 100


def test_calibration_mends_a_system_that_is_too_sure():
    random = np.random.default_rng(0)
    truly = random.uniform(0.3, 1, 8000)
    is_right, text = random.random(8000) < truly, Corpus.of([["w"] * 8000])
    claimed = NBest.coded(np.tile([0, 1], 8000), np.column_stack([truly**0.2, 1 - truly**0.2]), "AB")
    candidates = StackerInput.of([claimed], text, Familiarity.of(Corpus.of([["x"]], pos=[["A"]]), "pos"))
    weights = candidates.fit(candidates.gold_indices(Column.coded(~is_right * 1, "AB")), np.arange(8000))
    mended = candidates.nbest(weights, keep_first=True)
    assert set(mended.answer.vocabulary) == {"A"}
    assert np.abs(mended.confidence - truly).mean() < 0.03 < 0.2 < np.abs(claimed.confidence - truly).mean()


def test_calibrating_keeps_the_answers_and_trains_no_second_network(trainer, monkeypatch):
    trainings, train = [], training.train
    monkeypatch.setattr(training, "train", lambda *arguments: (trainings.append(1), train(*arguments))[1])
    network = LemmaTag(**TINY_NETWORK, epochs=2)
    for system in (network, Crf()):
        keys = [trainer.fit(own, "pos", demo()) for own in (system, Calibrated(system))]
        assert len({trainer.predict(key, "pos", demo("prose")).digest for key in keys}) == 1
    trainer.fit(Auto(of=(TnT(), network), learn=("pos",)), "pos", demo())
    assert len(trainings) == 1


def test_losers_are_dropped_before_they_train_on_everything(trainer, monkeypatch):
    monkeypatch.setattr(race, "_FIRST_ROUND", 400)
    _, members, log = fitted(trainer, demo(), of=(Lookup(), Crf()))
    first, second = (line for line in log.splitlines() if line.startswith("pos from"))
    assert "lookup" in first and "dropped" in first and "lookup" not in second
    assert members == ["crf"]


@pytest.mark.parametrize(("budget", "trained", "untried"), [(80, 1, 1), (50, 0, 2), (1000, 2, 0)])
def test_a_tight_budget_goes_to_the_favourite_and_not_to_early_rounds(trainer, monkeypatch, budget, trained, untried):
    """On a clock that only training moves: 70 seconds for all the words, and less than that for half."""
    clock, sizes, learn = [0.0], [], Crf.fit

    def effort(self, task, words):
        return 70 * (words / len(demo())) ** (0.3 if budget == 50 else 1)

    def fit(self, corpus, task, trainer):
        sizes.append(len(corpus))
        clock[0] += effort(self, task, len(corpus))
        trainer.charge(effort(self, task, len(corpus)))
        return learn(self, corpus, task, trainer)

    monkeypatch.setattr(race, "_FIRST_ROUND", 400)
    monkeypatch.setattr(race, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(Crf, "effort", effort)
    monkeypatch.setattr(Crf, "fit", fit)
    _, _, log = fitted(trainer, demo(), of=(Crf(), Crf(order=1), TnT()), budget=budget)
    final = [line for line in log.splitlines() if line.startswith("pos from")][-1]
    assert clock[0] <= budget
    assert final.count("not trained") == untried and re.search(r"tnt [\d.]+[,;.]", final)
    assert sum(0.8 * len(demo()) < size < len(demo()) for size in sizes) == trained


def test_it_has_a_model_when_time_is_up_or_a_system_fails(trainer):
    @evalkit.register
    @dataclass(frozen=True)
    class Broken(evalkit.SimpleTagger):
        name, pace = "broken", 0.0

        def train(self, sentences, tags):
            raise RuntimeError("no luck")

        def tag(self, learned, words): ...

    key, members, log = fitted(trainer, demo(), of=(Broken(), Crf(), TnT(), LemmaTag()), budget=1e-3)
    assert len(members) == 1
    assert accuracy(demo("prose")["pos"], trainer.predict(key, "pos", demo("prose"))) > 75
    assert (
        "broken failed on pos: RuntimeError: no luck" in log and "lemmatag is not tried" in log and "not trained" in log
    )
    with pytest.raises(InputError, match="no system could be trained"):
        fitted(trainer, demo(), of=(Broken(),))


def test_a_network_hurries_to_meet_its_time_limit(trainer):
    details = trainer.record(trainer.fit(LemmaTag(**TINY_NETWORK, epochs=500, time_limit=1e-3), "pos", demo())).details
    assert len(details.curve) == 1


def test_a_floor_on_speed_keeps_slow_systems_out(trainer, monkeypatch):
    speeds = {"crf": 100, "tnt": 10_000}
    monkeypatch.setattr(
        StoreTrainer, "tagging_speed", lambda self, key, text: speeds[self.record(key).system["system"]]
    )
    assert fitted(trainer, demo(), of=(Crf(), TnT()), least_speed=1000)[1] == ["tnt"]
    _, members, log = fitted(trainer, demo(), of=(Crf(), TnT()), least_speed=1e6)
    assert members == ["tnt"] and "no system tags as fast as asked" in log


def test_a_sample_of_the_target_decides(trainer):
    sample = demo("prose")
    lookups = trainer.predict(trainer.fit(Lookup(), "pos", demo()), "pos", sample)
    key, _, log = fitted(trainer, replace(demo(), development=sample.with_columns(pos=lookups)), of=(Crf(), Lookup()))
    assert f"{len(sample):,} development words, the data named" in log
    assert accuracy(lookups, trainer.predict(key, "pos", sample)) == 100


def test_in_a_run_it_takes_the_other_systems_and_never_sees_the_test_part(cli):
    settings = {"train": NEWS, "systems": ["tree", "vote", "auto"], "budget": "9s", "tasks": "pos"}
    first, second = (
        run(test=test, **settings) for test in (PROSE, write("t.conllu", conllu([("Zug", "Zug", "NOUN")])))
    )
    members = first.manifest.systems["pos"]["auto"].members
    assert "tree" in members and "vote" not in members
    assert first.done[-1].system == "auto" and first.done[-1].model == second.done[-1].model
    again = run(train=NEWS, test=PROSE, systems="auto", budget="9s", tasks="lemma", out="alone")
    cli("train", "auto", "--scenario", again.folder / "train-lemma.toml", "--out", "m")
    assert "cross-validated" in cli("explain", "m").stdout
    assert "like" in cli("train", "auto", "--train", NEWS, "--budget", "soon", "--out", "m", code=1).output
