"""Learning from the user's unannotated texts."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    NEWS,
    PROSE,
    TINY_NETWORK,
    accuracy,
    conllu,
    demo,
    notes,
    plan,
    run,
    untrained_encoder,
    with_column,
    write,
)

import evalkit
from evalkit import InputError
from evalkit.adapters.composite import with_members
from evalkit.adapters.crf import Crf
from evalkit.adapters.lookup import Lookup
from evalkit.adapters.self_training import SelfTrained
from evalkit.adapters.self_training.labelling import label_lemmas
from evalkit.adapters.self_training.new_words import NewWords, most_labelled_words
from evalkit.adapters.self_training.variants import Variants
from evalkit.contract import Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.formats import Source
from evalkit.corpora.nbest import NBest
from evalkit.corpora.read_options import ReadOptions
from evalkit.corpora.unlabelled import read_forms
from evalkit.resources import Resources
from evalkit.training import registry

STEMS = ["".join(letters) for letters in itertools.product("bdfglmpr", "aiou", "bdglnprs", "aiou", "dlnr")]
np.random.default_rng(0).shuffle(STEMS)
ENDINGS = {"NOUN": ("o", "um"), "VERB": ("o", "it")}


def language(stems):
    """One word to a sentence. Only a stem's other form tells whether the form in -o is a noun or a verb."""
    words = [(stem + end, tag) for stem, tag in zip(stems, itertools.cycle(ENDINGS)) for end in ENDINGS[tag]]
    return Corpus.of([[form] for form, _ in words], pos=[[tag] for _, tag in words])


@pytest.mark.parametrize("name", ["crf", "tnt"])
def test_a_new_word_is_tagged_by_the_other_forms_that_the_text_has_of_it(name, trainer):
    train, test, system = language(STEMS[:200]), language(STEMS[200:300]), registry.build(name)
    keys = [trainer.fit(one, Task.POS, train) for one in (system, SelfTrained(system, text=test.only()))]
    without, with_text = (accuracy(test["pos"], trainer.predict(key, Task.POS, test)) for key in keys)
    assert without < 82
    assert with_text > 92


def test_a_network_is_trained_once_and_answers_as_before_on_words_that_the_text_lacks(trainer):
    train, given, other = language(STEMS[:200]), language(STEMS[200:300]), language(STEMS[300:350])
    network = registry.build("lemmatag", {"lemmatag": TINY_NETWORK})
    plain, taught = (trainer.fit(one, Task.POS, train) for one in (network, SelfTrained(network, text=given.only())))
    assert plain in trainer.record(taught).parts
    test = Corpus.join([given, other])
    before, after = (trainer.predict_nbest(key, Task.POS, test) for key in (plain, taught))
    is_right = after.answer.equals(test["pos"])
    assert is_right[: len(given)].mean() > 0.9 > before.answer.equals(test["pos"])[: len(given)].mean()
    assert after.answer.strings()[len(given) :] == before.answer.strings()[len(given) :]
    np.testing.assert_allclose(after.confidence[len(given) :], before.confidence[len(given) :])


def test_a_teacher_passes_on_what_only_it_knows(trainer):
    train = language(STEMS[:200])
    test = language(STEMS[200:300]).take(np.arange(0, 200, 2))  # only the forms in -o
    everything = language(STEMS[:300])
    entries = zip(everything.forms.strings(), everything["pos"].strings(), strict=True)
    teacher = Crf(lexicons=(write("words.tsv", "form\ttag\n" + "".join(f"{form}\t{tag}\n" for form, tag in entries)),))
    keys = [trainer.fit(SelfTrained(Crf(), teachers, test.only()), Task.POS, train) for teachers in ((), (teacher,))]
    alone, taught = (accuracy(test["pos"], trainer.predict(key, Task.POS, test)) for key in keys)
    assert alone < 70
    assert taught > 90


@pytest.mark.parametrize("resource", ["lexicons", "vectors"])
def test_the_text_does_not_undo_what_another_resource_gives(resource, trainer):
    train, everything = language(STEMS[:200]), language(STEMS[:300])
    test = language(STEMS[200:300]).take(np.arange(0, 200, 2))
    entries = list(zip(everything.forms.strings(), everything["pos"].strings(), strict=True))
    lexicon = write("words.tsv", "form\ttag\n" + "".join(f"{form}\t{tag}\n" for form, tag in entries))
    vectors = write("words.vec", "".join(f"{form} {'1 0' if tag == 'NOUN' else '0 1'}\n" for form, tag in entries))
    system = registry.build("crf", **{resource: lexicon if resource == "lexicons" else vectors})
    key = trainer.fit(SelfTrained(system, text=test.only()), Task.POS, train)
    assert accuracy(test["pos"], trainer.predict(key, Task.POS, test)) == 100


@pytest.mark.parametrize("text", [[["Häuser", "bauen"]], [["¡"]], [["123"]]])
def test_a_corpus_with_only_lemmas_and_a_tiny_text_will_do(text, trainer):
    key = trainer.fit(SelfTrained(registry.build("lemmagen"), text=Corpus.of(text)), Task.LEMMA, demo().only("lemma"))
    assert trainer.predict(key, Task.LEMMA, Corpus.of([["ist"]])).strings() == ["sein"]


def test_a_lemma_that_other_new_words_may_have_wins():
    text = Corpus.of([["rosam", "rosis", "amat", "canem"]])
    lemmas = ["rosus", "rosa", "rosa", "rosum", "amo", "ama", "canes", "canis"]
    answers = NBest(Column.of(lemmas), np.tile(np.float32([0.6, 0.4]), (4, 1)))
    assert label_lemmas(Corpus.of([["et"]]), text, answers).strings() == ["rosa", "rosa", "amo", "canes"]


@pytest.mark.parametrize(("standard", "written"), [("ae", "e"), ("u", "v"), ("v", "u")])
def test_spelling_variants_are_learned_from_the_text(standard, written):
    plain = [stem + ending for stem in STEMS[:300] if "u" not in stem for ending in ("es", "it")]
    varied = [f"{stem[:3]}{{}}{stem[3:]}" for stem in STEMS[300:400] if "u" not in stem]
    training, text = ([*plain, *(word.format(letters) for word in varied)] for letters in (standard, written))
    variants = Variants.learn(Column.of(training), Column.of(text))
    assert variants.changes == [(written, standard)]
    forms = [text[-1], text[-1].capitalize(), plain[0]]
    assert variants.apply(Corpus.of([forms])).sentences() == [[training[-1], training[-1].capitalize(), plain[0]]]


def test_inflection_is_not_taken_for_spelling():
    paradigms = [[stem + ending for ending in ("a", "ae", "am", "is")] for stem in STEMS[:400]]
    random = np.random.default_rng(0)
    training, text = (Column.of(form for forms in paradigms for form in random.choice(forms, 2).tolist()) for _ in "ab")
    assert not Variants.learn(training, text).changes


def test_the_labels_of_the_text_cannot_matter():
    spoiled = PROSE.read_text(encoding="utf-8")
    for column in ("lemma", "upos", "xpos", "feats"):
        spoiled = with_column(spoiled, column, "X")
    tokens = "".join(" ".join(sentence) + "\n" for sentence in demo("prose").sentences())
    keys = [
        evalkit.train("crf,lat", train=NEWS, unlabelled=path, out="model", calibrate=False, **options).keys
        for path, options in [
            (PROSE, {}),
            (write("spoiled.conllu", spoiled), {}),
            (write("forms.txt", tokens), {"format": "forms.txt=tokens"}),
            (write("other.txt", "Ein ganz anderer Text."), {}),
        ]
    ]
    assert keys[0] == keys[1] == keys[2] != keys[3]


def test_running_text_is_split_as_the_training_data_is():
    sentence = conllu([[form, "_", "X"] for form in ("Er", "geht", "zu", "dem", "Haus", ".")])
    write("train.conllu", "".join(sentence.replace("3\tzu", "3-4\tzum" + "\t_" * 8 + "\n3\tzu") for _ in range(5)))
    test = write("test.conllu", conllu([["Ja", "_", "X"]]))
    text = write("texts/a.txt", "Sie läuft zum Tor.".encode("latin-1"))
    made = plan(train="train.conllu", test=test, systems="tnt", unlabelled="texts", encoding="texts=latin-1")
    assert made.systems[Task.POS]["tnt"].text.sentences() == [["Sie", "läuft", "zu", "dem", "Tor", "."]]
    assert text in [path.absolute() for path in made.inputs]
    assert not any("overlaps" in note for note in made.evaluations[0].notes)


def test_a_run_reports_with_and_without_and_its_recipe_trains_the_same_model():
    finished = run(train=NEWS, test=PROSE, systems="lookup,tnt,lat", tasks="pos,lemma", pos="upos", unlabelled=PROSE)
    assert finished.manifest.systems[Task.POS]["tnt"].baselines == {"unlabelled text": "tnt without unlabelled text"}
    assert not finished.manifest.systems[Task.POS]["lookup"].baselines
    n = demo("prose").n_sentences
    assert f"overlaps the test data, in {n} of its {n} sentences" in notes(finished)
    assert finished.manifest.one_model.systems[Task.POS] == "tnt"  # the text helps
    again = evalkit.train(finished.manifest.one_model.to_train, scenario="out/train-best.toml", out="again")
    assert again.keys == evalkit.SavedModel.open("out/models/best").keys


def test_ensembles_pass_the_text_to_their_members_and_transformer_teaches():
    made = plan(corpus=NEWS, systems="crf,vote,auto,transformer", tasks="pos", unlabelled=PROSE)
    systems = made.systems[Task.POS]
    assert [teacher.name for teacher in systems["crf"].teachers] == ["transformer"]
    for name in ("vote", "auto"):
        assert systems["crf"] in systems[name].of
        assert all(isinstance(member, SelfTrained) for member in systems[name].of)
        assert not any(isinstance(one, SelfTrained) for one in with_members(systems[f"{name} without unlabelled text"]))


def test_an_encoder_teaches_a_fast_model_that_does_not_hold_it():
    pytest.importorskip("transformers")
    untrained_encoder(Path("encoder"))
    options = "".join(f"{key} = {value}\n" for key, value in TINY_NETWORK.items())
    scenario, said = write("s.toml", f'[options.transformer]\nencoder = "encoder"\nepochs = 1\n{options}'), []
    settings = {"train": NEWS, "unlabelled": PROSE, "tasks": "pos", "pos": "upos", "calibrate": False}
    taught = evalkit.train("crf", scenario=scenario, out="taught", progress=said.append, **settings)
    assert "labelled with the help of transformer" in " ".join(said)
    assert not list(Path("taught").rglob("*.safetensors"))
    assert taught.tag([["die", "Stadt"]])["upos"].tolist() == ["DET", "NOUN"]


def test_auto_and_the_task_pipeline_learn_from_the_text():
    scenario = write("s.toml", 'options.auto.of = ["tnt", "lemmagen"]')
    evalkit.train("auto", scenario=scenario, train=NEWS, unlabelled=PROSE, out="auto")
    assert "self-trained tnt" in next(Path("auto").rglob("explanation.txt")).read_text(encoding="utf-8")
    model = evalkit.train("tnt", train=NEWS, unlabelled=PROSE, tasks="pipeline", out="tnt", calibrate=False)
    assert model.tag([["die", "Stadt"]])["upos"].tolist() == ["DET", "NOUN"]


def test_a_text_without_new_words_changes_nothing(trainer):
    train = demo(sentences=30)
    key = trainer.fit(SelfTrained(Lookup(), text=train.only()), Task.POS, train)
    assert trainer.fit(Lookup(), Task.POS, train) in trainer.record(key).parts


def test_tags_of_other_corpora_are_not_guessed(trainer):
    own, other = language(STEMS[:20]), language(STEMS[20:200])
    other = replace(other.with_columns(pos=other["pos"].map(str.lower)), origins=np.ones(other.n_sentences, int))
    new_words = NewWords.kept(Corpus.join([own, other]), language(STEMS[200:220]).only(), Resources(), trainer)
    assert set(new_words.class_of) == set(ENDINGS)


def test_only_so_much_of_a_large_text_is_read_and_labelled(trainer):
    large = write("large.txt", b"a b c .\n" * 2_000_000 + b"\xff")  # it could not be read to its end
    sources = [Source.of(path, ReadOptions(format="tokens")) for path in (write("small.txt", "x y .\n"), large)]
    text, is_whole = read_forms(sources, 1000)
    assert (len(text), text.sentences()[:2], is_whole) == (1000, [["x", "y", "."], ["a", "b", "c", "."]], False)
    assert read_forms(sources[:1], 1000)[1]

    train = language(STEMS[:20])
    text = Corpus.of([[stem, *[train.forms[0]] * 99] for stem in [*STEMS[20:420], *[STEMS[420]] * 50]])
    chosen = NewWords.kept(train, text, Resources(), trainer).text
    assert len(chosen) == most_labelled_words(len(train)) < len(text)
    assert chosen.forms.strings().count(STEMS[420]) == 2  # the frequent word gets in, but only with a few examples


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"unlabelled": "empty.txt"}, "empty.txt: no words"),
        ({"unlabelled": "absent.txt"}, "absent.txt"),
        ({"teachers": "crf"}, "crf needs a text to label. Give --unlabelled"),
    ],
)
def test_bad_input_is_refused(settings, message):
    write("empty.txt", "\n")
    with pytest.raises(InputError, match=message):
        plan(corpus=NEWS, systems="tnt", **settings)
