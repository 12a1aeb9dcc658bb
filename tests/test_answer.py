"""The one model that a report recommends, the advice after it, and the figures that both rest on."""

import json
import re
import shlex
import shutil
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import PHONE
from helpers import NEWS, PROSE, conllu, load, run, with_column, write

import evalkit
from evalkit.artifacts.best import choose_best
from evalkit.artifacts.recommendation import recommend
from evalkit.metrics.significance import interval_of_difference, selection_bias
from evalkit.reports import figures
from evalkit.reports.comparison import comparisons_of
from evalkit.reports.convention_map import convention_map
from evalkit.reports.sections import answer, conventions, one_model, suspect_gold
from evalkit.reports.sections.suspect_gold import suspects
from evalkit.runner.folder import RunFolder

NOUNS = [f"{first}{second}on" for first in "bcdfg" for second in "aeiou"]


@pytest.fixture
def seconds(monkeypatch):
    """The time that each system is recorded to take, so that no test depends on a clock."""
    by_system, record = {}, RunFolder._record

    def record_with_time(self, outcome, *others):
        record(self, outcome, *others)
        outcome.train_seconds, outcome.load_seconds, outcome.tag_seconds = by_system.get(outcome.system, 0.01), 0, 0

    monkeypatch.setattr(RunFolder, "_record", record_with_time)
    return by_system


def sentences(count, unknown_verbs=0):
    """Distinct sentences of three nouns and a verb. tnt gets an unknown verb right, and lookup does not."""
    verbs = ["jumped"] * unknown_verbs + ["walked"] * count
    triples = islice(product(NOUNS, repeat=3), count)
    return conllu(
        *(
            [*((noun, noun, "NOUN") for noun in reversed(nouns)), (verb, verb[:-2], "VERB")]
            for nouns, verb in zip(triples, verbs, strict=False)
        )
    )


def close_race(n_sentences, lead):
    rare_verb = conllu([*[("baon", "baon", "NOUN")] * 3, ("talked", "talk", "VERB")])
    train = write("train.conllu", sentences(50) + rare_verb)
    return {"train": train, "test": write("test.conllu", sentences(n_sentences, lead)), "tasks": "pos"}


def cards(finished, section=answer):
    blocks = section.blocks(finished, comparisons_of(finished))
    return [card for block in blocks if block.kind == "cards" for card in block.cards]


def reasons(finished):
    return " ".join(
        block.text for block in one_model.blocks(finished, comparisons_of(finished)) if block.kind == "paragraph"
    )


@pytest.fixture
def type_in(cli, monkeypatch):
    """Runs a command of the report from the run's folder."""

    def invoke(folder, command):
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            words = shlex.split(command.text)[1:]
            cli(*words, *(["--jobs", "1"] if words[0] == "run" else []))

    return invoke


def test_the_interval_of_a_difference_covers_the_truth_although_errors_cluster():
    random, covered = np.random.default_rng(0), []
    for _ in range(1000):
        words = random.integers(3, 40, 150)
        gains = random.binomial(words, random.beta(0.6, 19.4, len(words)))  # 3% on average
        losses = random.binomial(words, random.beta(0.4, 19.6, len(words)))  # 2%
        low, high = interval_of_difference(words - losses, words - gains, words)
        covered.append(low <= 1 <= high)
    assert 0.935 < np.mean(covered) < 0.975


@pytest.mark.parametrize(("n_sentences", "half"), [(2, 100), (10, 3.53), (1000, 0.028)])
def test_agreement_on_few_words_proves_little(n_sentences, half):
    words = np.full(n_sentences, 10)
    assert interval_of_difference(words, words, words) == pytest.approx((-half, half), rel=0.02)


def test_the_best_of_many_equals_is_flattered_and_a_clear_winner_is_not():
    random, words = np.random.default_rng(0), np.full(100, 10)
    equals = [random.binomial(words, 0.9, (8, 100)) for _ in range(20)]
    truth = np.mean([right.sum(axis=1).max() / 10 - 90 for right in equals])
    assert np.mean([selection_bias(right, words) for right in equals]) == pytest.approx(truth, rel=0.35)
    assert selection_bias(random.binomial(words, [[0.9], [0.7]]), words) == 0


def test_a_much_cheaper_system_that_is_as_good_is_recommended_everywhere(seconds, cli):
    seconds["tnt"] = 60
    options = [f"--{name}={value}" for name, value in close_race(500, lead=2).items()]
    printed = cli("run", *options, "--systems", "lookup,tnt", "--out", "out", "--jobs", "1").stdout
    finished = evalkit.Run("out")
    assert finished.summary["accuracy"].tolist() == [99.9, 100]
    assert (finished.best["pos"].system, finished.best["pos"].most_accurate) == ("lookup", "tnt")
    assert {evalkit.SavedModel.open(f"out/models/{name}").system for name in ("best", "pos")} == {"lookup"}
    assert "The model to use is lookup" in printed and "pos 99.90%" in printed
    page = Path("out/report.html").read_text()
    assert "lookup for tags" in page and "But lookup is recommended" in page

    pair = pd.read_csv("out/tables/pairs-1-pos.csv", encoding="utf-8-sig").iloc[0]
    assert (pair["system"], pair["against"], pair["lead"], pair["p"]) == ("tnt", "lookup", 0.1, 0.5)
    assert pair["at least"] < 0 and f"loses at most {pair['at most']:.2f} points" in page


@pytest.mark.parametrize(
    ("n_sentences", "lead", "slow", "reason"),
    [
        (100, 1, 60, "too small to show whether it beats lookup"),
        (500, 8, 60, "beats every other system"),  # by 0.4 points, which may be 0.7
        (500, 2, 0.4, "lookup is within half a point"),
    ],
)
def test_the_most_accurate_stays_without_proof_or_without_a_saving(seconds, n_sentences, lead, slow, reason):
    seconds["tnt"] = slow
    finished = run(systems="lookup,tnt", **close_race(n_sentences, lead))
    assert finished.best["pos"].system == "tnt" and reason in reasons(finished)


def test_one_model_for_tags_and_lemmas_is_not_replaced_for_only_one_of_them(seconds):
    seconds |= {"tnt": 60, "lemmagen": 60}
    finished = run(systems="lookup,tnt,lemmagen", **close_race(500, lead=2) | {"tasks": "pos,lemma"})
    assert [best.system for best in choose_best(finished).values()] == ["lookup", "lookup"]
    _, tagger, cheap_lemmatizer, lemmatizer = finished.manifest.outcomes
    cheap_lemmatizer.train_seconds = 60
    assert [best.system for best in choose_best(finished).values()] == ["lookup", "lemmagen"]
    lemmatizer.model = tagger.model
    assert [best.system for best in choose_best(finished).values()] == ["tnt", "lemmagen"]


def test_a_model_that_serves_both_tags_and_lemmas_is_paid_for_once(seconds):
    seconds |= {"tnt": 60, "lemmagen": 60}
    finished = run(systems="tnt,lemmagen", **close_race(50, lead=2) | {"tasks": "pos,lemma"})
    assert recommend(finished).seconds == 120
    tagger, lemmatizer = finished.manifest.outcomes
    lemmatizer.model = tagger.model
    assert recommend(finished).seconds == 60


def test_a_run_of_an_earlier_release_recommends_the_model_that_it_saved(seconds):
    run(systems="lookup,tnt", **close_race(500, lead=2))
    manifest = json.loads(Path("out/data/run.json").read_text())
    manifest["outcomes"][1]["train_seconds"] = 60
    del manifest["best"]["pos"]["most_accurate"]
    write("out/data/run.json", json.dumps(manifest))
    assert cards(evalkit.Run("out"))[0].headline == "tnt for tags"


def test_a_winner_among_near_equals_is_said_to_be_flattered(seconds):
    finished = run(corpus=PROSE, systems="tnt,tree,crf", tasks="pos", folds=1)
    flattery = comparisons_of(finished)[0].flattery(finished.best["pos"].system)
    assert flattery > 0.1 and f"flatters it by about {flattery:.1f} points" in " ".join(cards(finished)[0].sentences)
    assert "flatters" not in " ".join(
        cards(run(train=NEWS, test=PROSE, systems="lookup,tnt", tasks="pos"))[0].sentences
    )


def test_the_commands_of_the_cards_work_from_the_runs_folder(seconds, type_in):
    seconds |= {"tnt": 30, "lemmagen": 3}
    finished = run(corpus=NEWS, test=PROSE, systems="lookup,tnt,lemmagen", pos="xpos", out="my run")
    model, fast, sample = cards(finished)
    assert (model.headline, fast.headline) == (
        "tnt for tags, lemmagen for lemmas",
        "lookup for tags, lemmagen for lemmas",
    )
    assert "takes 33 s" in model.sentences[-1] and "3.0 s instead of 33 s" in fast.sentences[0]

    shutil.copy(PROSE, "my run/TEXT")
    for command in (*model.commands, *fast.commands, sample.commands[0]):
        type_in("my run", command)
    tagged, gold = load("my run/tagged.conllu"), load(PROSE)
    is_right = {name: tagged[name].equals(gold[name]) for name in ("xpos", "lemma")}
    scores = dict(model.scores)
    assert [scores["XPOS"], scores["lemmas"]] == [f"{right.mean():.2%}" for right in is_right.values()]
    assert evalkit.SavedModel.open("my run/fast").system == "lookup,lemmagen"
    with_sample = evalkit.Run("my run/with-sample")
    assert with_sample.recommended.accuracy["all"] > finished.recommended.accuracy["all"]


def test_tag_and_lemma_mean_the_same_on_one_fold_whose_model_also_has_the_xpos(seconds):
    finished = run(corpus=NEWS, systems="tnt,lemmagen", tasks="joint,lemma", folds=1)
    joint, lemma = comparisons_of(finished)
    accuracy = finished.recommended.accuracy
    assert "xpos" in accuracy
    assert accuracy["all"] == (joint.matches["tnt"] & lemma.matches["lemmagen"]).score().accuracy


def test_the_first_card_has_the_interval(seconds):
    finished = run(train=NEWS, test=PROSE, systems="tnt", tasks="pos")
    half = comparisons_of(finished)[0].half_interval("tnt")
    assert f"The 95% interval is ±\u00a0{half:.1f} points on UPOS." in cards(finished)[0].sentences


def test_over_several_folds_the_model_has_the_figures_of_the_tables(seconds):
    finished = run(corpus=NEWS, systems="tnt,lemmagen")
    joint, lemma = (one for one in comparisons_of(finished) if one.task != "pos")
    accuracy = finished.recommended.accuracy
    assert (accuracy["joint"], accuracy["lemma"]) == (joint.accuracy("tnt"), lemma.accuracy("lemmagen"))
    assert accuracy["all"] == (joint.matches["tnt"] & lemma.matches["lemmagen"]).score().accuracy


def test_more_annotation_is_joined_to_the_training_data(seconds, type_in):
    annotate = cards(run(corpus=NEWS, tasks="pos"))[-1]
    shutil.copy(PROSE, "out/TEXTS")
    for command in annotate.commands:
        type_in("out", command)
    learned = {*load(NEWS).forms.vocabulary, *load("out/todo.xlsx").forms.vocabulary}
    assert set(evalkit.SavedModel.open("out/better").forms) == learned > set(load(NEWS).forms.vocabulary)


def test_the_newest_corrections_set_the_conventions(seconds):
    command = cards(run(corpus=PROSE, train=NEWS, systems="tnt", tasks="pos"))[-1].commands[-1]
    assert re.findall(r"--train (\S+)", command.text) == ["news", "prose", "todo.xlsx"]


def test_the_advice_is_to_give_unlabelled_text_until_the_run_has_some(seconds, type_in):
    assert "--unlabelled" in cards(run(corpus=NEWS, tasks="pos"))[-1].sentences[-1]
    sample = cards(run(train=NEWS, test=PROSE, systems="tnt", tasks="pos"))[-1]
    shutil.copy(PROSE, "out/TEXTS")
    type_in("out", sample.commands[-1])
    with_texts = evalkit.Run("out/with-texts")
    assert with_texts.manifest.unlabelled.words == len(load(PROSE))
    assert len(cards(with_texts)[-1].commands) == len(sample.commands) - 1


def test_the_share_to_check_is_rounded_up():
    finished = run(train=NEWS, test=PROSE, tasks="pos")
    finished.calibration["to_check"] = 0.2
    assert "check the 1% of the words" in " ".join(cards(finished, one_model)[0].sentences)


def with_other_conventions():
    """The prose with another name for articles, a new tag for one conjunction, and v for u in its lemmas."""
    text = PROSE.read_text().replace("\tART\t", '\tAR"T\t')
    text = with_column(text, "xpos", lambda cells: "UND" if cells[1] == "und" else cells[4])
    return write("mine.conllu", with_column(text, "lemma", lambda cells: cells[2].replace("u", "v")))


def test_the_map_gains_the_points_that_the_report_claims(type_in):
    settings = {"systems": "tnt,lemmagen", "pos": "xpos", "tasks": "pos,lemma"}
    finished = evalkit.run(train=NEWS, test=with_other_conventions(), out="out", jobs=1, **settings)
    found = convention_map(comparisons_of(finished))
    assert (found.tag_map.pos, found.tag_map.lemmas) == ({"ART": 'AR"T', "UND": "KON"}, ["uv-ij"])
    advice = cards(finished)[2]
    assert advice.label == "What would help most" and "made from the test part" in " ".join(advice.sentences)
    claimed = [float(points) for points in re.findall(r"([\d.]+) points on", advice.sentences[0])]
    assert min(claimed) > 5

    def gains(command):
        type_in("out", command)
        return (evalkit.Run("out/mapped").summary["accuracy"] - finished.summary["accuracy"]).tolist()

    assert gains(advice.commands[0]) == pytest.approx(claimed, abs=0.05)
    assert not list(Path("out/mapped").glob("maps/*"))
    assert gains(cards(finished, conventions)[0].commands[1]) == pytest.approx(claimed, abs=1)


def test_a_map_keeps_the_maps_that_the_run_has_already():
    finished = run(train=NEWS, test=with_other_conventions(), pos="xpos", tasks="pos", score_map="STTS")
    (command,) = cards(finished, conventions)[0].commands
    assert "--score-map STTS --score-map maps/conventions-1.toml" in command.text


def test_real_errors_get_no_map():
    """Rare tags are mistaken for frequent ones, and German lemmas differ in their capitals."""
    assert convention_map(comparisons_of(run(train=NEWS, test=PROSE, systems="lookup,lemmagen", pos="xpos"))) is None


@pytest.mark.parametrize("accuracies", [[52.89, 52.99], [99.9, 100]])
def test_a_trifling_difference_is_not_drawn_as_a_cliff(accuracies):
    points = pd.DataFrame({"accuracy": accuracies, "seconds": [1, 10], "interval": np.nan}, index=["a", "b"])
    sizes = pd.DataFrame({"words": [100, 1000]} | dict.fromkeys(["min", "mean", "max"], accuracies))
    for draw, panel in (
        (figures.tradeoff, points),
        (figures.learning_curves, {"pos": accuracies}),
        (figures.size_curves, {"a": sizes}),
        (figures.coverage, {"a": np.array(accuracies) / 100}),
    ):
        low, high = draw.__wrapped__({"panel": panel}).axes[0].get_ylim()
        assert low < accuracies[0] < accuracies[1] <= high < 102 and high - low > 4.99


def test_a_slip_is_suspect_but_neither_a_convention_nor_what_the_systems_often_get_wrong():
    slip, convention = [("baon", "_", "VERB")], [[("ceon", "_", "PROPN")]] * 6
    unknown = [[(f"{noun}s", "_", "ADJ")] for noun in NOUNS]
    test = write("test.conllu", conllu(slip, *convention, *unknown) + sentences(300))
    finished = run(train=write("train.conllu", sentences(400)), test=test, systems="lookup,tnt", tasks="pos")
    assert suspects(comparisons_of(finished)[0]).tolist() == [0]
    # A system and its baseline are one witness.
    twins = run(train="train.conllu", test=test, systems="tnt", unlabelled=test, tasks="pos", out="twins")
    (comparison,) = comparisons_of(twins)
    assert len(comparison.single_systems) == 2 and not list(suspect_gold.blocks(twins, [comparison]))


def test_the_answer_fits_a_phones_first_screen_and_any_pair_can_be_looked_up(page, seconds):
    seconds |= {"tnt": 1, "tree": 1, "vote": 2}
    evalkit.run(corpus=NEWS, test=PROSE, systems="lookup,tnt,tree,lemmagen,vote", folds=1, out="out", jobs=1)
    page.open("out", PHONE)
    assert page.box(page.one(".main article"))["bottom"] <= 550  # what a small phone's browser leaves of its screen
    assert page.texts(".main dt") == ["UPOS", "XPOS", "with features", "lemmas", "tag and lemma"]
    assert page.texts(".main code") == ["evalkit tag models/best TEXT -o tagged.conllu"]
    assert page.texts("#answer h3") == ["The model to use", "The fast alternative", "What would help most"]
    assert all(page.box(element)["right"] <= PHONE[0] for element in page.all(".cards dd, .cards code span"))
    assert "pipeline" not in page.one("#answer").text and "A majority vote of" in page.one("#one_model").text

    pairs = page.one("#accuracy details")
    page.click(pairs.find_element("css selector", "summary"))
    assert re.search(r"lookup +[\d.]+ +[\d.]+ +[\d.]+ +< 0.001", pairs.text.replace("\n", " "))
