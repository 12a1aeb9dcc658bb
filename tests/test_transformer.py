import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import NEWS, TINY_NETWORK, accuracy, demo, load, run, untrained_encoder, write

import evalkit
from evalkit import InputError, testing
from evalkit.adapters.networks import LemmaTag
from evalkit.adapters.transformer import Transformer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.layers import to_layers
from evalkit.training.trainer import Predictor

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


SIZES = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16, "num_hidden_layers": 3}
SPECIAL = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
ARCHITECTURES = {
    "modernbert": SIZES | {"cls_token_id": 2, "sep_token_id": 3},
    "qwen3": SIZES | {"num_key_value_heads": 1, "head_dim": 8},
    "longformer": SIZES | {"attention_window": [4, 8, 16], "sep_token_id": 3},
    "xlnet": {"d_model": 16, "n_head": 2, "d_inner": 16, "n_layer": 3},
}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_other_architectures_are_cut_and_read_sentences_of_any_length(tiny, monkeypatch, architecture):
    from evalkit.resources.encoder import PretrainedEncoder, install

    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny)
    options = ARCHITECTURES[architecture] | SPECIAL
    config = transformers.AutoConfig.for_model(architecture, vocab_size=len(tokenizer), **options)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained("whole")
    tokenizer.save_pretrained("whole")
    install("whole", 0, Path("cut"))
    encoder = PretrainedEncoder(Path("cut")).eval()
    assert encoder.model.config.num_hidden_layers == 2 and encoder.window_size > 500
    sentences = [["ab", "c"], ["de", "fgh", "i"], ["long"] * 150]
    vectors = encoder(sentences)
    assert vectors.shape == (155, 16) and vectors.isfinite().all()
    assert torch.allclose(vectors[:2], encoder(sentences[:1]), atol=1e-4)  # padding changes nothing
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    encoder.allows_bf16 = True
    assert torch.allclose(encoder(sentences), vectors, atol=0.05)


@pytest.mark.parametrize(
    ("options", "is_fast", "dtype"),
    [
        ({}, True, torch.bfloat16),
        ({}, False, torch.float32),
        ({"encoder_precision": "fp32"}, True, torch.float32),
        ({"fine_tune": True}, True, torch.float32),
    ],
)
def test_only_a_frozen_encoder_computes_in_bf16_and_only_where_that_is_fast(
    tiny, trainer, monkeypatch, options, is_fast, dtype
):
    from evalkit.resources.encoder import PretrainedEncoder

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: is_fast)
    key, _ = Transformer(encoder=tiny, **options).pretrained(trainer)
    encoder, seen = trainer.kept(key, PretrainedEncoder), []
    encoder.model.encoder.layer[0].output.dense.register_forward_hook(lambda _, __, output: seen.append(output.dtype))
    assert encoder([["ab"]]).dtype == torch.float32 and seen == [dtype]


def test_an_encoder_that_was_saved_without_settings_stays_in_fp32(tiny):
    from evalkit.resources.encoder import PretrainedEncoder

    assert not PretrainedEncoder(tiny).allows_bf16


def test_batches_hold_every_window_once_with_little_padding():
    from evalkit.resources.encoder import _batches, _Window

    lengths = np.random.default_rng(0).integers(3, 200, 500).tolist()
    batches = [[len(one.pieces) for one in batch] for batch in _batches((_Window([0] * n, []) for n in lengths), 100)]
    assert [length for batch in batches for length in batch] == sorted(lengths)
    assert all(len(batch) * max(batch) - sum(batch) <= 100 and sum(batch) <= 1500 for batch in batches)


def test_tagging_without_a_cache_gives_each_word_the_same_vector(tiny, trainer, monkeypatch):
    from evalkit.resources import frozen
    from evalkit.resources.encoder import PretrainedEncoder

    monkeypatch.setattr(frozen, "_SHARD_WORDS", 50)
    encoder, text = PretrainedEncoder(tiny), Corpus.of(demo("news", 20).sentences() * 2)
    uncached = Predictor(trainer.store, is_trusted=True)
    assert np.allclose(*(frozen.vectors_of(text, "a", lambda: encoder, one) for one in (trainer, uncached)), atol=2e-3)


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_a_run_holds_its_encoder_once_and_each_model_can_be_moved(tiny, monkeypatch, has_hard_links):
    def refuse(*_):
        raise OSError("Operation not supported")

    monkeypatch.setattr("evalkit.artifacts.saving._LINKED_BYTES", 1000)
    if not has_hard_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    options = {"transformer": NETWORK | {"encoder": str(tiny), "epochs": 1}}
    run(corpus=NEWS, systems="transformer", tasks="pos,lemma", folds=1, options=options)
    copies = list(Path("out/models").glob("*/parts/*/model.safetensors"))
    assert len(copies) == 3 and len({copy.stat().st_ino for copy in copies}) == (1 if has_hard_links else 3)
    before = evalkit.SavedModel.open("out/models/best").tag([["Der", "Zug"]])
    shutil.move("out/models/best", "moved")
    shutil.rmtree("out"), shutil.rmtree("home")
    assert evalkit.SavedModel.open("moved").tag([["Der", "Zug"]]).equals(before)


def test_a_damaged_model_is_not_shared_with_the_one_beside_it(monkeypatch):
    monkeypatch.setattr("evalkit.artifacts.saving._LINKED_BYTES", 1)
    before = evalkit.train("lookup", train=NEWS, out="first", calibrate=False).tag([["Zug"]])
    for file in Path("first/parts").glob("*/*"):
        file.write_text("damaged")
    assert evalkit.train("lookup", train=NEWS, out="second", calibrate=False).tag([["Zug"]]).equals(before)
