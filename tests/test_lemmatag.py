import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import TINY_NETWORK, accuracy, demo

from evalkit.adapters.crf import Crf
from evalkit.adapters.networks import LemmaTag, LemmaTagPaper
from evalkit.corpora.corpus import MISSING, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.lemmatag import decoder, hardware, training
from evalkit.lemmatag.batches import IGNORED, Examples
from evalkit.lemmatag.features import InputFeatures
from evalkit.lemmatag.layers import linear
from evalkit.lemmatag.network import Network
from evalkit.lemmatag.optimizer import LazyAdam
from evalkit.lemmatag.partner import product
from evalkit.lemmatag.ragged import Bidirectional, Ragged
from evalkit.lemmatag.tag_guesses import TagGuesser, jackknifed_guesses
from evalkit.lemmatag.vocabulary import BEGIN, CONTROLS, END, UNKNOWN, Vocabulary
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

CPU = torch.device("cpu")
PAPER = LemmaTagPaper(**TINY_NETWORK, tag_features=8, epochs=2, learn="corpus", device="cpu")
DEFAULT = LemmaTag(**TINY_NETWORK, epochs=3, learning_rate=0.02, device="cpu")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def built(settings=PAPER, corpus=None):
    corpus = corpus or demo("news", 8)
    torch.manual_seed(0)
    vocabulary = Vocabulary.of(corpus, settings, InputFeatures())
    examples = Examples(corpus, settings, vocabulary, InputFeatures(), CPU)
    return Network(settings, vocabulary), next(examples.batches([np.arange(corpus.n_sentences)]))


def reached(network, loss):
    network.zero_grad()
    loss.backward()
    return {
        name.split(".")[0] for name, p in network.named_parameters() if p.grad is not None and p.grad.to_dense().any()
    }


def test_the_paper_preset_has_the_papers_sizes_and_schedule():
    paper = LemmaTagPaper()
    network, _ = built(paper)
    assert network.encoder.characters.embedding_dim == 384
    assert [(type(r), r.hidden_size) for r in network.encoder.speller.rnn.directions] == [(torch.nn.GRU, 384)] * 2
    assert network.encoder.words.embedding_dim == 768
    assert [(type(r), r.hidden_size) for layer in network.encoder.layers for r in layer.directions] == [
        (torch.nn.LSTM, 768)
    ] * 4
    assert network.tag_features[0].out_features == 256
    assert [training.learning_rate(paper, epoch / 40) for epoch in (0, 19, 20, 29, 30)] == [
        1e-3,
        1e-3,
        2.5e-4,
        2.5e-4,
        6.25e-5,
    ]
    assert (paper.epochs, paper.batch_sentences, paper.clip, paper.dropout, paper.word_dropout) == (
        40,
        16,
        3,
        0.5,
        0.25,
    )


def test_no_lemma_gradient_reaches_the_tag_heads_and_both_losses_train_the_encoder():
    network, batch = built()
    assert reached(network, network.losses(batch)["lemmas"]) == {"encoder", "tag_features", "lemmatizer"}
    assert reached(network, network.losses(batch)["tags"]) == {"encoder", "tagger"}


@pytest.mark.parametrize("tag_features", [8, 0])
def test_the_lemmatizer_reads_the_taggers_output_unless_told_not_to(tag_features):
    network, batch = built(replace(PAPER, tag_features=tag_features))
    before = network.eval().losses(batch)["lemmas"]
    torch.nn.init.normal_(network.tagger.components.weight)
    assert (network.losses(batch)["lemmas"] != before) == bool(tag_features)


def test_the_tag_loss_is_the_weighted_sum_of_smoothed_cross_entropies():
    network, batch = built()
    logits = network.tagger(network.eval().encoder(batch).outputs)

    def smoothed(scores, targets):
        log = scores.log_softmax(1)
        return -(0.9 * log[range(len(log)), targets] + 0.1 * log.mean(1)).mean()

    parts = zip(logits.components.split(network.tagger.sizes, 1), batch.components.T, strict=True)
    wanted = smoothed(logits.whole, batch.tags) + 0.1 * sum(smoothed(*part) for part in parts)
    assert torch.isclose(network.losses(batch)["tags"], wanted)
    halved = network.losses(batch)["lemmas"]
    network.settings = replace(PAPER, lemma_weight=1)
    assert torch.isclose(network.losses(batch)["lemmas"], 2 * halved)


def test_words_and_characters_are_summed_and_layers_are_residual():
    network, batch = built(replace(PAPER, hidden=16))
    encoder = network.eval().encoder
    for parameter in encoder.layers.parameters():
        torch.nn.init.zeros_(parameter)
    _, from_characters = encoder.speller(encoder.characters(batch.characters), batch.spellings)
    assert torch.allclose(encoder(batch).outputs, (from_characters + encoder.words(batch.words))[batch.type_of])


def test_word_dropout_hides_a_quarter_of_the_words_in_training_only():
    network, batch = built(corpus=demo())
    assert network.encoder(batch).dropped.float().mean() == pytest.approx(0.25, abs=0.03)
    assert not network.eval().encoder(batch).dropped.any()


def test_components_come_from_positions_or_features_or_not_at_all():
    positional = Corpus.of([["a", "b"]], pos=[["NNIS1", "VB-S-"]])
    assert list(Vocabulary.of(positional, PAPER, InputFeatures()).components) == ["", "|1", "|2", "|3", "|4", "|5"]
    assert "Case" in Vocabulary.of(demo(), PAPER, InputFeatures()).components
    assert not Vocabulary.of(demo().only("pos"), PAPER, InputFeatures()).components
    assert not Vocabulary.of(demo(), replace(PAPER, components=False), InputFeatures()).components


def test_the_decoder_attends_to_the_forms_own_characters_and_stops_ten_past_its_length():
    network, batch = built(corpus=Corpus.of([["ab", "abcde"]], lemma=[["a", "b"]]))
    encoded = network.eval().encoder(batch)
    word = torch.cat([encoded.outputs, encoded.embedded], 1)
    first = replace(batch, lemmas=batch.lemmas.clone())
    first.lemmas[1] = IGNORED
    (gradient,) = torch.autograd.grad(
        network.lemmatizer.loss(word.detach(), encoded._replace(outputs=encoded.outputs.detach()), first),
        encoded.characters,
    )
    assert gradient.any(1).tolist() == [True] * 4 + [False] * 7
    network.lemmatizer.output.bias.data[CONTROLS] = 1e3
    assert (network.predict(batch)["lemmas"] != END).sum(1).tolist() == [12, 15]


def test_lemmas_hold_no_control_symbols_and_copy_unseen_characters():
    codes = {"a": CONTROLS}
    assert decoder.lemma_from_symbols([BEGIN, UNKNOWN, CONTROLS, END], "λaa", "a", codes) == "λa"
    assert decoder.lemma_from_symbols([CONTROLS, END], "λόγος", "a", codes) == "λόγος"
    assert decoder.lemma_from_symbols([END], "aa", "a", codes) == "aa"


def test_adam_is_lazy_and_clips_the_global_norm():
    network, batch = built()
    optimizer = LazyAdam(network, 1e-3)
    table = network.encoder.words.weight
    for words in (batch.words, torch.zeros_like(batch.words)):
        before = table.detach().clone()
        sum(network.losses(replace(batch, words=words)).values()).backward()
        gradients = [p.grad for p in network.parameters() if p.grad is not None and not p.grad.is_sparse]
        optimizer.step(0.1)
    assert (table != before).any(1).nonzero().ravel().tolist() == [0, len(table) - 1]
    assert 0 < torch.nn.utils.get_total_norm(gradients) <= 1e-3


def test_padding_never_changes_a_sequence():
    layer = Bidirectional("lstm", 3, 2)
    lengths = np.array([1, 300, 2, 7, 2])
    inputs = torch.randn(lengths.sum(), 3)
    forward, backward = layer(inputs, Ragged(lengths, CPU))
    for sequence, left, right in zip(
        *(part.split(lengths.tolist()) for part in (inputs, forward, backward)), strict=True
    ):
        assert torch.allclose(left, layer.directions[0](sequence)[0], atol=1e-5)
        assert torch.allclose(right, layer.directions[1](sequence.flip(0))[0].flip(0), atol=1e-5)


def test_one_training_serves_all_tasks_unless_separate(trainer):
    def models(adapter):
        return [trainer.fit(adapter, task, demo("news", 10)) for task in ("pos", "joint", "pipeline", "lemma")]

    assert len(set(models(DEFAULT))) == 1
    layers = [trainer.record(key).details.layers for key in models(replace(PAPER, separate=True))]
    assert layers == [["pos", "joint"]] * 3 + [["lemma"]]


def test_a_resumed_training_has_only_the_time_that_is_left(tmp_path, monkeypatch):
    def kill(message):
        raise KeyboardInterrupt

    ticks = itertools.count()
    monkeypatch.setattr("evalkit.lemmatag.training.time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    adapter, corpus, heard = replace(DEFAULT, epochs=100, time_limit=60), demo("news", 10), ([], [])
    StoreTrainer(Store(tmp_path / "whole"), 0, heard[0].append).fit(adapter, "pos", corpus)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            StoreTrainer(Store(tmp_path / "killed"), 0, kill).fit(adapter, "pos", corpus)
    StoreTrainer(Store(tmp_path / "killed"), 0, heard[1].append).fit(adapter, "pos", corpus)
    assert 0 < len(heard[1]) < len(heard[0])


def test_a_killed_training_resumes_and_ends_like_an_undisturbed_one(tmp_path):
    def kill(message):
        raise KeyboardInterrupt

    heard = []
    corpus = demo("news", 60)
    with pytest.raises(KeyboardInterrupt):
        StoreTrainer(Store(tmp_path / "a"), 0, kill).fit(DEFAULT, "pos", corpus)
    trainers = StoreTrainer(Store(tmp_path / "a"), 0, heard.append), StoreTrainer(Store(tmp_path / "b"), 0)
    resumed, whole = (trainer.model(trainer.fit(DEFAULT, "pos", corpus)) for trainer in trainers)
    assert [message[:26] for message in heard] == [f"epoch {n}/3, development pos" for n in (2, 3)]
    assert all(np.array_equal(resumed.weights[name], array) for name, array in whole.weights.items())


@pytest.mark.parametrize("adapter", [DEFAULT, PAPER])
def test_layers_may_be_absent_or_have_gaps(trainer, adapter):
    mixed = Corpus.join(
        [demo("news", 20).only("pos"), demo("prose", 20).only("pos", "joint"), demo("news", 9).only("lemma")]
    )
    for corpus, task in [
        (mixed, "pipeline"),
        (mixed, "lemma"),
        (demo("news", 9).only("lemma"), "lemma"),
        (demo("news", 9).only("pos"), "pos"),
    ]:
        assert MISSING not in trainer.predict(trainer.fit(adapter, task, corpus), task, demo("prose", 5)).vocabulary


@pytest.mark.parametrize("adapter", [DEFAULT, PAPER])
def test_huge_sentences_and_tokens_lose_no_word(trainer, adapter):
    huge = Corpus.of([["der", "Zug"] * 2500, ["x" * 100_000]], lemma=[["der", "Zug"] * 2500, ["x" * 100_000]])
    lemmas = trainer.predict(trainer.fit(replace(adapter, epochs=1), "lemma", huge), "lemma", huge)
    assert len(lemmas) == 5001
    assert lemmas[5000] == "x" * 100_000


def test_capitals_are_lemmatized_after_lower_case_training_and_senses_are_predicted(trainer):
    stems = ["ros", "port", "vill", "terr", "silv", "aqu"]
    corpus = Corpus.of([[f"{s}am", "moc"] for s in stems] * 3, lemma=[[f"{s}a", "moc-1"] for s in stems] * 3)
    lemmas = trainer.predict(trainer.fit(DEFAULT, "lemma", corpus), "lemma", Corpus.of([["Rosam", "MOC", "Жenam"]]))
    assert lemmas.strings() == ["rosa", "moc-1", "жena"]
    assert Vocabulary.of(corpus, PAPER, InputFeatures()).character_codes()["R"] != UNKNOWN


@pytest.mark.parametrize("adapter", [DEFAULT, PAPER])
def test_bf16_trains(trainer, monkeypatch, adapter):
    monkeypatch.setattr(hardware, "has_fast_bf16", lambda device: True)
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():  # oneDNN's fused LSTM needs the instructions
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    details = trainer.record(trainer.fit(adapter, "pos", demo("news", 20))).details
    assert details.precision == "bf16"
    assert details.curve[-1].loss < details.curve[0].loss


@needs_gpu
@pytest.mark.parametrize("adapter", [DEFAULT, PAPER])
def test_a_model_from_the_gpu_gives_the_same_answers_on_the_cpu(trainer, adapter):
    model = trainer.model(trainer.fit(replace(adapter, device="auto"), "pos", demo()))
    assert model.history["device"] != "cpu"
    on_cpu = replace(model, settings=replace(model.settings, device="cpu"))
    assert next(on_cpu.network(trainer).parameters()).device == CPU
    assert accuracy(*(one.predict(demo("prose"), trainer)["pos"].answer for one in (model, on_cpu))) > 99


def test_the_defaults_go_by_the_size_of_the_corpus_and_a_given_value_holds():
    small, large = (LemmaTag(depth=3).settings_for(words) for words in (10_000, 250_000))
    assert (small.hidden, small.tag_guesses, small.epochs, small.depth) == (192, 8, 26, 3)
    assert (large.hidden, large.tag_guesses, large.epochs, large.depth) == (192, 0, 11, 3)
    with pytest.raises(ValueError, match="hidden must be even"):
        LemmaTag(hidden=33)


def test_a_training_word_is_no_evidence_for_its_own_tag():
    corpus = Corpus.of([["aa", "bb"]] * 9 + [["aa", "cc"]], pos=[["A", "B"]] * 9 + [["A", "C"]])
    tags = ["A", "B", "C"]
    in_training = jackknifed_guesses(corpus, corpus.n_sentences, "pos", tags, 3)
    afterwards = TagGuesser.of(corpus.forms, corpus["pos"]).guess(corpus.forms, tags, 3)
    assert in_training.tags[:2, 0].tolist() == [0, 1] and afterwards.tags[-1, 0] == 2
    assert in_training.evidence[-1, in_training.tags[-1] == 2].sum() == 0


def test_the_components_loss_is_the_sum_of_their_cross_entropies():
    network, batch = built()
    batch.components[::3, 1] = -100
    logits = network.tagger(torch.randn(len(batch.positions), network.settings.hidden))
    expected = sum(
        torch.nn.functional.cross_entropy(part, gold, reduction="sum", label_smoothing=0.1)
        for part, gold in zip(logits.components.split(network.tagger.sizes, 1), batch.components.unbind(1), strict=True)
    )
    assert torch.allclose(network.tagger._component_loss(logits, batch), expected, rtol=1e-4)


def test_the_compiled_sparse_adam_takes_the_steps_of_torchs():
    ours, theirs = (torch.nn.Embedding.from_pretrained(torch.ones(6, 3), freeze=False, sparse=True) for _ in range(2))
    network = torch.nn.ModuleList([ours, torch.nn.Linear(1, 1)])
    optimizer, reference = LazyAdam(network, 1e9), torch.optim.SparseAdam(theirs.parameters(), 0.1, (0.9, 0.99))
    for rows in ([4, 1, 4], [1, 2], [4]):
        for table in (ours, theirs):
            (table(torch.tensor(rows)) ** 2 * torch.tensor([1.0, -2.0, 3.0])).sum().backward()
        optimizer.step(0.1), reference.step(), reference.zero_grad()
    assert torch.allclose(ours.weight, theirs.weight, atol=1e-5) and not torch.equal(ours.weight, torch.ones(6, 3))


def test_the_product_is_the_weighted_geometric_mean_and_counts_each_value_once():
    first = NBest.coded(np.array([[0, 1], [0, 0]]), np.array([[0.6, 0.4], [1.0, 0.0]]), ["A", "B"])
    second = NBest.coded(np.array([[0, 1], [1, 1]]), np.array([[0.9, 0.1], [0.3, 0.2]]), ["B", "C"])
    joined = product(first, second, 0.25)
    odds = {"B": (0.403, 0.903), "A": (0.603, 0.003), "C": (0.003, 0.103)}
    means = np.array([mine**0.75 * theirs**0.25 for mine, theirs in odds.values()])
    assert joined.values.strings()[:3] == list(odds) and joined.answer.strings() == ["B", "A"]
    assert joined.probabilities[0] == pytest.approx([*means / means.sum(), 0], abs=1e-5)
    assert joined.probabilities[1, 1] / joined.probabilities[1, 0] == pytest.approx(
        (0.003 / 1.003) ** 0.75 * (0.503 / 0.003) ** 0.25, rel=1e-4
    )


def test_partners_are_parts_of_the_model_and_have_a_say(trainer):
    key = trainer.fit(DEFAULT, "joint", demo())
    model, text = trainer.model(key), demo("prose")
    systems = {task: trainer.record(one.key).system["system"] for task, one in model.partners.items()}
    assert systems == {"joint": "crf", "lemma": "lat"}
    assert {one.key for one in model.partners.values()} <= set(trainer.with_parts(key))
    together, alone = (one.predict(text.only(), trainer) for one in (model, replace(model, partners={})))
    assert accuracy(text["pos"], together["pos"].answer) > accuracy(text["pos"], alone["pos"].answer)
    assert not trainer.model(trainer.fit(replace(DEFAULT, partners=False), "joint", demo())).partners


def test_a_partner_that_makes_far_more_errors_is_left_out(trainer):
    corpus = demo()
    model = trainer.model(trainer.fit(DEFAULT, "joint", corpus))
    good = model.partners["joint"]
    poor = replace(good, key=trainer.fit(Crf(), "joint", demo("news", 1)))
    assert model.with_partners([good], corpus, trainer).partners == {"joint": good}
    assert model.with_partners([poor], corpus, trainer).partners == {}


def test_a_sample_of_a_large_tagset_has_the_gold_tags_and_estimates_the_whole_loss():
    tags = [f"T{number}" for number in range(2000)]
    corpus = Corpus.of([["word"] * 20] * 100, pos=[tags[start : start + 20] for start in range(0, 2000, 20)])
    settings = replace(PAPER, components=False, label_smoothing=0)
    vocabulary = Vocabulary.of(corpus, settings, InputFeatures())
    batch = next(Examples(corpus, settings, vocabulary, InputFeatures(), CPU).batches([np.array([3, 70])]))
    torch.manual_seed(0)
    tagger, outputs = Network(settings, vocabulary).tagger, torch.randn(40, settings.hidden)
    sample = tagger.sample(batch)
    assert len(set(sample.tags.tolist())) == 512 and set(batch.tags.tolist()) <= set(sample.tags.tolist())
    estimate, exact = (tagger.loss(tagger(outputs, one), batch) for one in (sample, None))
    assert torch.isclose(estimate, exact, rtol=0.005)


def test_a_settled_form_keeps_its_lemma_and_an_ambiguous_one_is_ranked(trainer):
    forms = [["went", "saw"]] * 24
    corpus = Corpus.of(forms, lemma=[["go", "see"], ["go", "saw"]] * 12)
    model = trainer.model(trainer.fit(replace(DEFAULT, partners=False, development=0), "lemma", corpus))
    nbest = model.predict(Corpus.of(forms[:1]), trainer)["lemma"]
    assert nbest.answer[0] == "go" and nbest.confidence[0] == pytest.approx(24 / 24.1)
    assert nbest.confidence[1] < 0.9


@pytest.mark.parametrize("rows", [0, 1, 16, 601])
def test_padding_for_bf16_changes_no_value(rows):
    inputs, weight, bias = torch.randn(rows, 8), torch.randn(5, 8), torch.randn(5)
    with torch.autocast("cpu", torch.bfloat16):
        padded, plain = linear(inputs, weight, bias), torch.nn.functional.linear(inputs, weight, bias)
    assert padded.shape == (rows, 5) and torch.allclose(padded, plain, atol=0.05)


def test_the_table_of_characters_gives_the_convolution_and_its_gradients():
    network, batch = built(DEFAULT.settings_for(1))
    encoder, alphabet = network.encoder.speller, network.encoder.characters.weight
    by_windows = encoder(alphabet[batch.characters], batch.spellings)[1]
    by_table = encoder.by_table(alphabet, batch.characters, batch.spellings)
    torch.testing.assert_close(by_table, by_windows)
    weights, direction = [alphabet, *encoder.parameters()], torch.randn_like(by_table)
    gradients = [torch.autograd.grad(output, weights, direction) for output in (by_table, by_windows)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
