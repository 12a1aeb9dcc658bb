import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import NEWS, TINY_NETWORK, accuracy, demo, load, untrained_encoder, write

import evalkit
from evalkit import InputError, testing
from evalkit.adapters.networks import LemmaTag
from evalkit.adapters.transformer import Transformer
from evalkit.corpora.layers import to_layers

transformers = pytest.importorskip("transformers")
SMALLEST = "sentence-transformers/all-MiniLM-L6-v2"
NETWORK = TINY_NETWORK | {"epochs": 6, "learning_rate": 0.02}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return untrained_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def encoded(monkeypatch):
    from evalkit.resources.encoder import PretrainedEncoder

    sentences = []
    forward = PretrainedEncoder.forward

    def recording_forward(self, text):
        sentences.extend(text)
        return forward(self, text)

    monkeypatch.setattr(PretrainedEncoder, "forward", recording_forward)
    return sentences


@pytest.mark.parametrize("check", testing.CHECKS)
def test_contract(tiny, check):
    check(Transformer(encoder=tiny, **NETWORK))


def test_every_word_gets_its_own_pieces_however_long_the_sentence(tiny):
    from evalkit.resources.encoder import PretrainedEncoder

    encoder = PretrainedEncoder(tiny).eval()
    sentences = [["ab", "\u200b", "c"], ["d", "efg"] * 60, ["h" * 5000, "[SEP]"]]
    vectors = encoder(sentences)
    assert vectors.shape == (125, 16) and vectors.isfinite().all()
    word_pieces = [
        (w, p) for window in encoder._windows(sentences) for p, w in zip(*window, strict=True) if 3 <= w < 123
    ]
    spelled = [
        "".join(encoder.tokenizer.convert_ids_to_tokens([p for w, p in word_pieces if w == word]))
        for word in range(3, 123)
    ]
    assert spelled == ["d", "e##f##g"] * 60
    direct = encoder.model(**encoder.tokenizer("ab c", return_tensors="pt"), output_hidden_states=True).hidden_states
    assert torch.allclose(
        encoder([["ab", "c"], ["long"] * 5])[0], torch.stack(direct)[:, 0, 1:3].mean((0, 1)), atol=1e-5
    )


def test_each_sentence_is_encoded_once_for_all_folds_and_tasks(tiny, trainer, encoded):
    corpus = demo("news", 60)
    for fold, task in [(np.arange(40), "pos"), (np.arange(20, 60), "lemma")]:
        key = trainer.fit(Transformer(encoder=tiny, separate=True, **NETWORK), task, corpus.take(fold))
        trainer.predict(key, task, corpus)
    # A fold's model may see a new sentence respelled, and that is another sentence to the encoder.
    assert len(encoded) == len(set(map(tuple, encoded))) and set(map(tuple, corpus.sentences())) <= set(
        map(tuple, encoded)
    )


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"))],
)
def test_fine_tuning_changes_the_encoder_but_not_the_shared_copy(tiny, trainer, device):
    frozen = Transformer(encoder=tiny, device=device, **NETWORK)
    key = trainer.fit(replace(frozen, fine_tune=True), "pos", demo("news", 60))
    model = trainer.model(key)
    name = "model.encoder.layer.0.output.dense.weight"
    shared = model.extractor.encoder_to_tune(trainer).state_dict()[name]
    assert torch.allclose(
        shared, transformers.AutoModel.from_pretrained(tiny).state_dict()[name.removeprefix("model.")], atol=1e-3
    )
    assert not np.allclose(model.weights[f"encoder.tuned.{name}"], shared, atol=1e-3)
    assert accuracy(demo("news", 60)["pos"], trainer.predict(key, "pos", demo("news", 60))) > 50


def test_a_saved_model_needs_neither_the_folder_nor_the_store(tiny):
    shutil.copytree(tiny, "encoder")
    scenario = write("s.toml", '[options.transformer]\nencoder = "encoder"\nhidden = 32\nepochs = 1\nthreads = 1\n')
    before = evalkit.train("transformer", scenario=scenario, train=NEWS, out="m").tag([["Der", "Zug"]])
    shutil.rmtree("encoder")
    shutil.rmtree("home")
    files = sorted(Path("m").rglob("*"))
    assert evalkit.SavedModel.open("m").tag([["Der", "Zug"]]).equals(before)
    assert sorted(Path("m").rglob("*")) == files


def test_a_models_own_code_is_never_run(trainer):
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    write("e/config.json", json.dumps({"model_type": "own", "auto_map": classes}))
    write("e/own.py", f"open({str(Path('ran').absolute())!r}, 'w')")
    with pytest.raises(InputError, match="never run"):
        trainer.fit(Transformer(encoder=Path("e"), **NETWORK), "pos", demo("news", 5))
    assert not Path("ran").exists()


def test_without_the_network_it_says_what_to_do(trainer, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="give its folder"):
        trainer.fit(Transformer(encoder="nobody/nothing", **NETWORK), "pos", demo("news", 5))


def test_a_real_encoder_by_name_helps_on_little_data(real, trainer):
    try:
        transformers.AutoConfig.from_pretrained(SMALLEST)
    except OSError:
        pytest.skip(f"needs {SMALLEST} from the Hugging Face hub")
    corpus = to_layers(load(real / "en-ewt", "dev"), "upos").only("pos")
    train, test = corpus.take(np.arange(100)), corpus.take(np.arange(1000, 1150))
    scores = [
        accuracy(test["pos"], trainer.predict(trainer.fit(system, "pos", train), "pos", test))
        for system in (LemmaTag(**NETWORK), Transformer(encoder=SMALLEST, **NETWORK))
    ]
    assert scores[1] > scores[0] + 3


def test_an_encoder_without_its_tokenizer_files_is_refused(tiny):
    shutil.copytree(tiny, "bare", ignore=shutil.ignore_patterns("tokenizer*", "vocab*", "special*"))
    with pytest.raises(InputError, match="has no tokenizer files"):
        evalkit.train(
            "transformer", scenario=write("s.toml", "options.transformer.encoder = 'bare'"), train=NEWS, out="m"
        )
