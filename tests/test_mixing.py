"""Training on the user's own corpus together with other people's."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import NEWS, PROSE, accuracy, demo, documents, load, notes, plan, run, with_column, write

import evalkit
from evalkit.adapters.crf import Crf
from evalkit.adapters.lat import Lat
from evalkit.adapters.maxent import Maxent
from evalkit.adapters.perceptron import Perceptron
from evalkit.adapters.tnt import TnT
from evalkit.artifacts.card import card_of
from evalkit.artifacts.mixes import compare_mixes
from evalkit.artifacts.run import Run
from evalkit.artifacts.saved_model import SavedModel
from evalkit.contract import Task
from evalkit.corpora.corpus import MISSING, Corpus
from evalkit.corpora.layers import to_layers
from evalkit.corpora.relabelling import describe_changes, in_own_conventions
from evalkit.corpora.relabelling.lemmas import relabel_lemmas
from evalkit.corpora.relabelling.tags import relabel_tags
from evalkit.corpora.splits import repeated_in, sample, with_development
from evalkit.reports import sections_of
from evalkit.reports.methods import methods_of
from evalkit.scenario.mixes import system_for_mixes


def someone_elses(corpus, origin=1):
    return replace(corpus, origins=np.full(corpus.n_sentences, origin))


def own_forms(corpus):
    return corpus.take(np.flatnonzero(corpus.is_own)).sentences()


def test_a_sentence_keeps_its_origin_and_one_corpus_has_none():
    mine = Corpus.of([["a", "b"]], pos=[["A", "B"]])
    theirs = Corpus.of([["c", "d", "e"], ["f"]], pos=[["C", MISSING, "E"], ["F"]])
    both = Corpus.join([someone_elses(theirs), mine])
    assert both.only("pos").is_own.tolist() == [False, False, True]
    assert both.without_gaps("pos").origins.tolist() == [1, 1, 1, 0]
    assert both.digest != Corpus.join([theirs, mine]).digest
    assert both.take(np.array([2])).digest == mine.digest


def test_the_users_own_corpus_is_that_of_the_folds_or_else_the_last_to_train_on(tmp_path):
    fold = plan(corpus=PROSE, train=NEWS).evaluations[0].folds[0]
    assert sorted(own_forms(fold.train) + fold.test.sentences()) == sorted(demo("prose").sentences())
    (tmp_path / "test.conllu").write_text("1\tHaus\tHaus\tNOUN\tNN\t_\t_\t_\t_\t_\n\n")
    fold = plan(train=[PROSE, NEWS], test="test.conllu").evaluations[0].folds[0]
    assert own_forms(fold.train) == demo("news").sentences()


def test_development_data_is_of_the_users_own_corpus_if_that_can_spare_it():
    _, development = with_development(Corpus.join([someone_elses(demo("prose")), demo("news")]), 0.1, 20_000, 0)
    assert development.is_own.all()
    assert abs(len(development) - 0.1 * (len(demo("prose")) + len(demo("news")))) < 20
    train, _ = with_development(Corpus.join([someone_elses(demo("prose")), demo("news", 20)]), 0.1, 20_000, 0)
    assert train.is_own.sum() >= 16


def halves():
    news = demo("news")
    return news.take(np.arange(0, news.n_sentences, 2)), news.take(np.arange(1, news.n_sentences, 2))


def in_other_conventions(corpus):
    """Articles are pronouns, nothing has a case, and lemmas have æ for e and a sense number."""

    def tag(value):
        return "|".join(part for part in value.replace("ART", "PDS").split("|") if "Case=" not in part.split("\t")[-1])

    def joint(value):
        pos, features = value.split("\t")
        return f"{tag(pos)}\t{tag(features) or '_'}|Style=Odd".replace("_|", "")

    lemmas = corpus["lemma"].map(lambda lemma: lemma.replace("e", "æ", 1) + "#1" * lemma.isalpha())
    return corpus.with_columns(pos=corpus["pos"].map(tag), joint=corpus["joint"].map(joint), lemma=lemmas)


def test_another_corpus_is_relabelled_and_the_users_own_is_left_alone():
    mine, truth = halves()
    theirs = in_other_conventions(truth)
    as_read = Corpus.join([someone_elses(theirs), mine])
    mixed = in_own_conventions(as_read)
    assert mixed.take(np.flatnonzero(mixed.is_own)).digest == mine.digest
    relabelled = mixed.take(np.flatnonzero(mixed.is_relabelled))
    is_new = ~truth.forms.occurs_in(mine.forms)
    for layer, most_before, least_after in [("pos", 92, 98), ("joint", 0, 60), ("lemma", 25, 97)]:
        assert accuracy(truth[layer], theirs[layer]) <= most_before
        assert accuracy(truth[layer], relabelled[layer]) >= least_after
    assert truth["lemma"].equals(relabelled["lemma"])[is_new].mean() > 0.95
    assert not any("Style" in tag for tag in mixed["joint"].vocabulary)
    assert "mostly PDS → ART" in describe_changes(as_read, mixed, 1)


def test_a_stray_analysis_does_not_take_the_place_of_the_usual_one():
    """Perseus has `non` as a particle, a few times with its polarity. PROIEL has an adverb, but in `non nullis` an
    adjective."""

    def words(*groups):
        rows = [(form, joint.split("\t")[0], joint) for form, joint, count in groups for _ in range(count)]
        forms, pos, joint = zip(*rows, strict=True)
        return Corpus.of([forms], pos=[pos], joint=[joint])

    pronouns = ["meus", "tuus", "suus", "noster"]  # so that a change to ADJ is known
    theirs = words(
        ("non", "PART\t_", 169), ("non", "PART\tPolarity=Neg", 3), *((form, "DET\t_", 5) for form in pronouns)
    )
    mine = words(
        ("non", "ADV\tPolarity=Neg", 12), ("non", "ADJ\tCase=Abl", 1), *((form, "ADJ\t_", 2) for form in pronouns)
    )
    assert relabel_tags(theirs, mine)["pos"].strings() == ["ADV"] * 172 + ["ADJ"] * 20


def test_a_corpus_with_only_lemmas_costs_the_model_no_pos_column():
    text = PROSE.read_text()
    for column in ("upos", "xpos", "feats"):
        text = with_column(text, column, "_")
    model = evalkit.train("tnt,lookup", train=[NEWS, write("lemmas.conllu", text)], out="model", calibrate=False)
    assert model.tag([["Der", "Zug"]])[["upos", "xpos"]].to_numpy().tolist() == [["DET", "ART"], ["NOUN", "NN"]]


YOU = {
    "tu": "Case=Nom|Number=Sing",
    "tibi": "Case=Dat|Number=Sing",
    "te": "Case=Acc|Number=Sing",
    "vos": "Case=Nom|Number=Plur",
    "vobis": "Case=Dat|Number=Plur",
    "vestrum": "Case=Gen|Number=Plur",
}


@pytest.mark.parametrize(
    ("sample_has", "expected"),
    [
        ("vos/vos vos/vos vobis/vos tibi/tu", "tu tu tu vos vos vos"),
        ("vos/vos vobis/vos", "tu tu tu vos vos vos"),
        ("te/tu te/tu tibi/tu vobis/vos", "tu tu tu tu vos tu"),
        ("tu/vos vobis/vos", "vos vos vos vos vos vos"),
        ("vobis/PRON2", "PRON2 PRON2 PRON2 PRON2 PRON2 PRON2"),
    ],
)
def test_a_lemma_that_the_user_divides_is_not_renamed_as_a_whole(sample_has, expected):
    """Perseus has the lemma `tu` for both numbers, where PROIEL has `vos` for the plural."""

    def pronouns(forms, lemmas):
        joint = [f"PRON\t{YOU[form]}" for form in forms]
        return Corpus.of([forms], pos=[["PRON"] * len(forms)], joint=[joint], lemma=[lemmas])

    mine = pronouns(*zip(*(word.split("/") for word in sample_has.split()), strict=True))
    assert list(relabel_lemmas(pronouns(list(YOU), ["tu"] * 6), mine)["lemma"].strings()) == expected.split()


@pytest.mark.parametrize("lacking", ["pos", "joint", "lemma"])
@pytest.mark.parametrize("side", [0, 1])
def test_relabelling_neither_fills_nor_loses_a_layer_that_one_corpus_lacks(lacking, side):
    parts = [someone_elses(in_other_conventions(halves()[1])), halves()[0]]
    dropped = {lacking, "joint"} if lacking == "pos" else {lacking}
    parts[side] = parts[side].only(*parts[side].columns.keys() - dropped)
    as_read = Corpus.join(parts)
    mixed = in_own_conventions(as_read)
    assert mixed.is_relabelled.any()
    for layer in ("pos", "joint", "lemma"):
        assert np.array_equal(mixed[layer].annotated, as_read[layer].annotated)


def test_the_files_of_one_corpus_give_the_model_of_that_corpus():
    texts = documents()
    write("a.conllu", "".join(texts[: len(texts) // 2])), write("b.conllu", "".join(texts[len(texts) // 2 :]))
    for name, train in [("one", NEWS), ("two", ["a.conllu", "b.conllu"])]:
        evalkit.train("crf,lat", train=train, out=name, calibrate=False)
        evalkit.tag(name, PROSE, f"{name}.conllu")
    assert Path("one.conllu").read_text() == Path("two.conllu").read_text()


@pytest.mark.parametrize("system", [Crf(), Maxent(), Perceptron()], ids=lambda system: system.name)
def test_a_linear_tagger_follows_the_users_words_against_many_more_relabelled_ones(system, trainer):
    def corpus(n, tag):
        return Corpus.of([["the", f"w{i}", "x"] for i in range(n)], pos=[["D", "N", tag]] * n)

    mine, theirs, text = corpus(20, "MINE"), corpus(40, "THEIRS"), Corpus.of([["the", "new", "x"]])
    for origin, expected in [(1, "THEIRS"), (-1, "MINE")]:
        key = trainer.fit(system, Task.POS, Corpus.join([mine, someone_elses(theirs, origin)]))
        assert trainer.predict(key, Task.POS, text)[2] == expected


def test_augmented_features_leave_room_for_word_vectors(trainer):
    """Only the vectors tell the tags of the two new words apart."""
    forms = [f"w{number}" for number in np.random.default_rng(0).permutation(202)]
    rows = "".join(f"{form} {number % 2} {1 - number % 2}\n" for number, form in enumerate(forms))
    corpus = Corpus.of([[form] for form in forms[:200]], pos=[["AB"[number % 2]] for number in range(200)])
    system = Crf(vectors=write("words.vec", f"{len(forms)} 2\n{rows}"))
    key = trainer.fit(system, Task.POS, replace(corpus, origins=np.repeat([0, -1], 100)))
    assert trainer.predict(key, Task.POS, Corpus.of([[form] for form in forms[200:]])).strings() == ["A", "B"]


def test_perseus_helps_a_sample_of_proiel_more_than_when_it_is_just_joined(real, trainer):
    proiel = to_layers(load(real / "la-proiel", "dev"), "upos")
    mine, perseus = sample(proiel, 2000, 0), to_layers(load(real / "la-perseus", "train"), "upos")
    test = proiel.take(np.flatnonzero(~repeated_in(proiel, mine)))
    plain, mixed = Corpus.join([perseus, mine]), in_own_conventions(Corpus.join([someone_elses(perseus), mine]))
    for system, task, least_gain in [(Crf(), Task.POS, 1.5), (TnT(), Task.JOINT, 8), (Lat(), Task.LEMMA, 0.5)]:
        before, after = (
            accuracy(test[task], trainer.predict(trainer.fit(system, task, train), task, test))
            for train in (plain, mixed)
        )
        assert after >= before + least_gain, task


def articles_as_pronouns(path=NEWS):
    return with_column(path.read_text(), "upos", lambda cells: "PRON" if cells[3] == "DET" else cells[3])


def test_a_card_says_which_corpus_was_relabelled():
    write("pronouns.conllu", articles_as_pronouns())
    evalkit.train("lookup", train=["pronouns.conllu", PROSE], out="mixed", calibrate=False)
    run(corpus=PROSE, train="pronouns.conllu", tasks="pos", folds=1)
    for model in ("mixed", "out/models/best"):
        inputs = card_of(SavedModel.open(model)).inputs
        assert {one.name: one.is_relabelled for one in inputs} == {"pronouns": True, "prose": False}
        assert evalkit.explain(model).count("relabelled") == 1


def test_a_model_answers_in_the_conventions_of_the_last_corpus():
    write("pronouns.conllu", articles_as_pronouns())
    text = write("text.txt", "Der Mann sieht die Frau .\n")
    for train, expected in [(["pronouns.conllu", PROSE], "DET"), ([PROSE, "pronouns.conllu"], "PRON")]:
        messages = []
        evalkit.train("lookup", train=train, out="model", progress=messages.append)
        evalkit.tag("model", text, "tagged.conllu")
        assert [load("tagged.conllu")["upos"][word] for word in (0, 3)] == [expected] * 2
        assert any(message.startswith("Relabelled for training") for message in messages)


def test_a_folds_test_part_has_no_say_in_relabelling():
    write("pronouns.conllu", articles_as_pronouns())
    (evaluation,) = plan(corpus=PROSE, train="pronouns.conllu").evaluations
    for fold in evaluation.folds:
        own = fold.train.take(np.flatnonzero(fold.train.is_own))
        assert len(own) + len(fold.test) == len(demo("prose"))
        assert (
            in_own_conventions(Corpus.join([own, someone_elses(evaluation.others_as_read)])).digest == fold.train.digest
        )


def test_a_run_scores_each_mix_as_a_run_of_its_own_would():
    texts = documents()
    write("a.conllu", "".join(texts[: len(texts) // 2])), write("b.conllu", "".join(texts[len(texts) // 2 :]))
    settings = {"corpus": PROSE, "tasks": "pos", "systems": "lookup,tnt"}
    finished = run(train=["a.conllu", "b.conllu"], **settings)
    mixes = finished.mixes.set_index("train")
    own = "prose"
    assert list(mixes.index) == [own, f"{own}+a", f"{own}+b", f"{own}+a+b", "a+b"]
    assert set(mixes["system"]) == {"tnt"}
    assert len(finished.manifest.evaluations) == 1
    for name, train in [(own, None), (f"{own}+b", "b.conllu"), (f"{own}+a+b", ["a.conllu", "b.conllu"])]:
        summary = run(train=train, out="apart", **settings).summary.set_index("system")
        assert mixes["accuracy"][name] == pytest.approx(summary["accuracy"]["tnt"])
    assert list(mixes.index[mixes["recommended"]]) == [f"{own}+a+b"]
    assert mixes["gain"][f"{own}+a"] == pytest.approx(mixes["accuracy"][f"{own}+a"] - mixes["accuracy"][own])
    assert set(demo("news").forms.vocabulary) <= set(SavedModel.open(Path("out/models/best")).forms)


def test_a_corpus_that_hurts_is_left_out_of_the_best_model_and_its_scenario(cli):
    """Its forms are not the user's, so nothing shows how to relabel them, and its tags are nonsense."""
    rows = [line.split("\t") for line in (PROSE.read_text() * 3).split("\n")]
    tags = load(PROSE)["upos"].vocabulary
    for number, cells in enumerate(rows):
        if cells[0].isdigit():
            cells[1], cells[3] = f"q{number}{cells[1]}", tags[number % len(tags)]
    write("noise.conllu", "\n".join(map("\t".join, rows)))
    arguments = ["--corpus", PROSE, "--train", "noise.conllu", "--systems", "lookup,tnt", "--tasks", "pos"]
    for _ in ("trained", "found in the store"):
        printed = cli("run", *arguments, "--split", "kfold", "--jobs", 1, "--out", "out").output
        assert "Train on prose alone. That is significantly better than prose+noise" in printed
    finished = Run("out")
    assert list(finished.complete(1, Task.POS)) == ["lookup", "tnt"]
    again = evalkit.train("tnt", scenario="out/train-best.toml", out="again")
    for model in (SavedModel.open(Path("out/models/best")), again):
        assert set(model.forms) <= set(demo("prose").forms.vocabulary)
    (section,) = (section for section in sections_of(finished) if section.title == "What to train on")
    assert section.blocks[0].cards[0].sentences[-1] == "models/best is trained on prose."


def test_a_runs_scenario_trains_in_the_same_conventions():
    write("pronouns.conllu", articles_as_pronouns())
    finished = run(corpus=PROSE, train="pronouns.conllu", tasks="pos")
    assert "The annotation of pronouns was first translated" in methods_of(finished.manifest).text
    evalkit.train("lookup", scenario="out/train-best.toml", out="again")
    evalkit.tag("again", write("text.txt", "Der Mann .\n"), "tagged.conllu")
    assert load("tagged.conllu")["upos"][0] == "DET"


def test_the_mixes_are_tried_with_one_quick_system():
    for names, expected in [("lookup,lemmatag,crf,vote,auto,tnt", "crf"), ("auto,lemmatag", "lemmatag")]:
        systems = plan(corpus=PROSE, systems=names).systems[Task.POS]
        assert system_for_mixes(systems, Task.POS) == expected


def test_development_data_from_another_domain_points_to_training_on_it(cli):
    texts = documents()
    write("a.conllu", "".join(texts[:-1])), write("b.conllu", texts[-1])
    assert "is unlike" not in notes(run(corpus="a.conllu", development="b.conllu"))
    assert "is unlike" in notes(
        run(corpus=NEWS, development=write("new.conllu", with_column(texts[0], "form", lambda cells: cells[1] + "e")))
    )
    write("pronouns.conllu", articles_as_pronouns(PROSE))
    (note,) = (
        note for note in plan(corpus=NEWS, development="pronouns.conllu").evaluations[0].notes if "is unlike" in note
    )
    command = shlex.split(note.partition(": evalkit ")[2])
    assert "Train on pronouns+news" in cli(*command, "--systems", "lookup", "--jobs", 1, "--out", "next").output
    assert note in cli("train", "lookup", "--train", NEWS, "--development", "pronouns.conllu", "--out", "m").output


def test_a_small_corpus_that_is_relabelled_may_be_the_users_own():
    write("small.conllu", "\n\n".join(articles_as_pronouns().split("\n\n")[:50]) + "\n\n")
    for train, n_hints in [(["small.conllu", PROSE], 1), ([PROSE, "small.conllu"], 0)]:
        messages = []
        evalkit.train("lookup", train=train, tasks="pos", out="model", progress=messages.append)
        assert any(message.startswith("Relabelled for training") for message in messages)
        assert sum("is your own corpus, give it as --corpus" in message for message in messages) == n_hints


def test_a_verdict_on_several_tasks_says_that_it_is_on_all_together():
    (verdict, *_) = compare_mixes(run(corpus=PROSE, train=NEWS, tasks="pos,lemma"), 0).reasons()
    assert verdict.startswith("Over all tasks together, that ")
