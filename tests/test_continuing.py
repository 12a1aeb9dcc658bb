import shutil
import tarfile
from pathlib import Path

import pytest
import tomli_w
import torch
from helpers import NEWS, PROSE, TINY_NETWORK, demo, documents, shared_model, with_column, write

import evalkit
from evalkit.adapters.networks import LemmaTag, LemmaTagPaper
from evalkit.completion.analyses import Analyses
from evalkit.corpora.corpus import Corpus
from evalkit.lemmatag.batches import Examples
from evalkit.lemmatag.features import FeatureExtractor
from evalkit.lemmatag.growing import inherit
from evalkit.lemmatag.network import Network
from evalkit.lemmatag.vocabulary import Vocabulary
from evalkit.resources import Resources
from evalkit.scenario.continuation_plan import _changed_options
from evalkit.scenario.schema import Scenario

# A word, a letter, a tag, a feature and a lemma that the demo corpora lack.
NOVEL = "1\tŋaŋa\tŋoŋ\tINTJ\tITJ\tPolite=Elev\t_\t_\t_\t_\n2\t!\t!\tPUNCT\t$.\t_\t_\t_\t_\t_\n\n"


def options(**values):
    return write("options.toml", tomli_w.dumps({"options": {"lemmatag": values}}))


def scores(model, gold):
    evalkit.tag(model, gold, "tagged.conllu", force=True)
    return evalkit.score(gold, "tagged.conllu").set_index("layer")["f1"][["upos", "upos+feats", "lemma"]]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    small = {"hidden": 48, "epochs": 6, "threads": 1, "device": "cpu", "learning_rate": 0.02}
    (folder / "options.toml").write_text(tomli_w.dumps({"options": {"lemmatag": small}}))
    return shared_model(folder, "lemmatag", scenario=folder / "options.toml").folder


def test_a_model_learns_new_words_tags_and_lemmas_and_keeps_the_old(base, cli):
    sample = write("sample.conllu", "".join(documents(PROSE)[::2]) + NOVEL * 30)
    rest = write("rest.conllu", "".join(documents(PROSE)[1::2]))
    result = cli(
        "train", "lemmatag", "--from", base, "--train", sample, "--scenario", options(threads=1), "--out", "new"
    )
    assert result.exit_code == 0, result.output
    old, new = evalkit.SavedModel.open(base), evalkit.SavedModel.open("new")
    word = new.tag([["ŋaŋa", "!"]]).iloc[0]
    assert (word.lemma, word.upos, word.xpos, word.feats) == ("ŋoŋ", "INTJ", "ITJ", "Polite=Elev")
    assert new.fields == old.fields and new.is_calibrated and set(new.forms) > set(old.forms)
    assert new.analyses.counts.sum() > old.analyses.counts.sum()
    assert (scores("new", rest) > scores(base, rest)).all()
    # The two corpora differ in their features, and the model takes the new conventions.
    assert (scores("new", NEWS) > scores(base, NEWS) - 5)[["upos", "lemma"]].all()


def test_an_option_holds_even_if_it_is_the_default():
    scenario = Scenario.load(options(word_dropout=LemmaTag().word_dropout, epochs=3))
    assert dict(_changed_options(["lemmatag"], scenario)) == {"word_dropout": LemmaTag().word_dropout, "epochs": 3}


def test_a_layer_that_the_new_data_lacks_stays_as_it_was(base):
    text, said = with_column(with_column(documents(PROSE)[0], "lemma", "_"), "xpos", "_"), []
    settings = {"scenario": options(threads=1, epochs=1), "progress": said.append}
    new = evalkit.train("lemmatag", from_model=base, train=write("tags.conllu", text), out="new", **settings)
    words = demo("prose", 40).sentences()
    before, after = evalkit.SavedModel.open(base).tag(words), new.tag(words)
    assert after.lemma.equals(before.lemma) and "_" not in set(after.xpos)
    assert any("lemmas stay" in line for line in said) and any("keeps its own XPOS" in line for line in said)


@pytest.mark.parametrize("name", ["lemmatag", "lemmatag-resources", "lemmatag-paper"])
def test_a_model_of_format_1_goes_on(name):
    with tarfile.open(Path(__file__).parent / "saved" / "format-1.tar.xz") as archive:
        archive.extractall(".", [member for member in archive if f"/{name}/" in member.name], filter="data")
    old, settings = evalkit.SavedModel.open(name), options(threads=1, epochs=30, learning_rate=0.01)
    sample = write("sample.conllu", NOVEL * 3)
    new = evalkit.train("lemmatag", from_model=name, train=sample, scenario=settings, out="new", calibrate=False)
    assert new.tag([["ŋaŋa", "!"]])[new.pos][0] in ("INTJ", "ITJ") and set(new.forms) >= set(old.forms)


def test_what_cannot_go_on_is_refused_and_the_model_is_left_alone(base):
    sample = write("sample.conllu", documents(PROSE)[0])
    evalkit.train("lookup", train=sample, out="table", calibrate=False)
    shutil.copytree(base, "given")
    for system, model, settings, message in [
        ("lemmatag", "table", {}, "no network that can go on"),
        ("crf", "given", {}, "only a network"),
        ("lemmatag", "given", {"scenario": options(hidden=64)}, "Leave out hidden"),
        ("lemmatag", "given", {"tasks": "pos"}, "Leave out --tasks"),
        ("lemmatag", "given", {"out": "given"}, "input"),
    ]:
        with pytest.raises(evalkit.InputError, match=message):
            evalkit.train(system, from_model=model, train=sample, **{"out": "new"} | settings)
    assert not Path("new").exists()


@pytest.mark.parametrize("system", [LemmaTag(**TINY_NETWORK), LemmaTagPaper(**TINY_NETWORK, tag_features=8)])
def test_a_network_computes_the_same_after_its_vocabulary_is_renumbered(system, trainer):
    corpus = demo("news", 30)
    settings = system.settings_for(len(corpus))
    extractor = FeatureExtractor(None, Resources(), None, True).with_counts_of(corpus, settings)
    backwards = corpus.take(torch.arange(corpus.n_sentences).flip(0).numpy())
    old, new = (Vocabulary.of(one, settings, extractor.extract(one, settings, trainer)) for one in (corpus, backwards))
    assert old.tags != new.tags
    first, second = Network(settings, old).eval(), Network(settings, new).eval()
    for weight in first.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    inherit(second, new, {name: tensor.numpy() for name, tensor in first.state_dict().items()}, old)

    def losses(network, vocabulary):
        features = extractor.extract(corpus, settings, trainer)
        examples = Examples(corpus, settings, vocabulary, features, torch.device("cpu"))
        torch.manual_seed(0)
        return network.losses(next(examples.batches(examples.by_length(10_000))))

    torch.testing.assert_close(losses(second, new), losses(first, old))


def test_the_analyses_give_back_the_words_of_the_corpus():
    def words(corpus: Corpus):
        return sorted(zip(*(corpus[name].strings() for name in ("form", "pos", "joint", "lemma")), strict=True))

    assert words(Analyses.of(demo("news", 50), "upos").as_corpus("upos")) == words(demo("news", 50))
