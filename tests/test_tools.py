import json
import re
import shutil
import unicodedata
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, conllu, load, read_in_small_batches, write

import evalkit


@pytest.fixture
def model(tmp_path):
    evalkit.train("lookup", train=NEWS, out="trained", pos="xpos", tasks=["pos", "lemma"])
    shutil.rmtree("home")
    return Path("trained").rename(tmp_path / "moved")


def test_tagging_conllu_changes_only_the_predicted_columns(cli, model, monkeypatch):
    read_in_small_batches(monkeypatch, 2)
    form = unicodedata.normalize("NFD", "für")
    text = (
        f"\ufeff# a \r\n1-2\tx\t_\t_\t_\t_\t_\t_\t_\t_\r\n1\t{form}\t?\tU\t?\tB=1|A=2\t0\tr\t0:r\tM= "
        "\r\n1.1\te\tl\tu\tx\t_\t_\t_\t_\t_\r\n \r\n\r\n1\tder\t?\t_\t?\t_\t_\t_\t_\t_\n\n# end"
    )
    result = cli("tag", model, stdin=text.encode())
    wanted = text.replace("?\tU\t?", "für\tU\tAPPR").replace("?\t_\t?", "der\t_\tART")
    assert result.stdout_bytes == wanted.encode()
    assert "OOV rate: 0.0%" in result.stderr and "Left alone: upos, feats" in result.stderr


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (
            "Der Zug hält, sagt sie. Er fährt!",
            [["Der", "Zug", "hält", ",", "sagt", "sie", "."], ["Er", "fährt", "!"]],
        ),
        (
            "Der Zug hält usw. Nr.5 .\nEr fährt !\n",
            [["Der", "Zug", "hält", "usw.", "Nr.5", "."], ["Er", "fährt", "!"]],
        ),
        ("Der\nZug\nusw.\n\nEr\nfährt\n", [["Der", "Zug", "usw."], ["Er", "fährt"]]),
        ("word,note\nDer,x\nZug,y\n", [["Der", "Zug"]]),
    ],
)
def test_running_text_is_split_and_tokenized_text_is_left_so(cli, model, text, sentences):
    cli("tag", model, write("in.csv" if "note" in text else "in.txt", text), "-o", "out.conllu.gz")
    assert load("out.conllu.gz").sentences() == sentences
    assert load("out.conllu.gz")["xpos"][0] == "ART"


@pytest.mark.parametrize("extra", ["", " PARSEME:MWE"])
def test_conllu_that_declares_its_columns_keeps_everything(cli, model, extra):
    rows = ["1-2\tim" + "\t_" * 8, "1\tin\tin\tADP\tAPPR\t_\t0\troot\t_\tA=b", "2\tder\tder\t_\tART\t_\t1\tdet\t_\tC=d"]
    text = f"# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC{extra}\n# text = im\n"
    text += "".join(row + extra.replace(" ", "\t") + "\n" for row in rows)
    tagged = cli("tag", model, "--confidence", stdin=text).stdout
    assert re.subn(r"\|(Tag|Lemma)Confidence=[\d.]+", "", tagged) == (text, 4)


def test_a_folder_comes_back_file_for_file(cli, model):
    for name in ("a.txt", "a.text", "a.tsv", "deep/b.txt", "empty.txt"):
        write(f"in/{name}", "" if "empty" in name else "Der\n")
    write("in/c.conllu", PROSE.read_bytes())
    cli("tag", model, "in", "-o", "out")
    names = sorted(path.relative_to("out").as_posix() for path in Path("out").rglob("*.*"))
    assert names == ["a.text.conllu", "a.tsv", "a.txt.conllu", "c.conllu", "deep/b.conllu", "empty.txt"]
    assert "would replace" in cli("tag", model, "in", "-o", "in", code=1).stderr
    for output in ("out", "out/../out/c.conllu"):
        assert "would replace" in cli("tag", model, "out/c.conllu", "-o", output, code=1).stderr


def test_an_output_file_is_replaced_only_when_whole(cli, model, monkeypatch):
    read_in_small_batches(monkeypatch, 600)
    write("out/a.conllu", "old"), write("in.conllu", PROSE.read_text() + "broken\n")
    assert "in.conllu:" in cli("tag", model, "in.conllu", "-o", "out/a.conllu", code=1).stderr
    assert [path.read_text() for path in Path("out").iterdir()] == ["old"]


def test_tag_names_classes_of_word_that_the_model_never_saw(cli):
    cli("train", "tnt", "--train", write("a.txt", "arma/N cano/V\n"), "--out", "m")
    assert "never saw punctuation (2 words" in cli("tag", "m", stdin="arma, cano.").stderr


def test_a_model_tags_lists_from_python(model):
    frame = evalkit.SavedModel.open(model).tag([["Der", "Zug"], [], ["die"]])
    assert frame[["tag_confidence", "lemma_confidence"]].min(axis=None) > 0.5
    assert frame.iloc[:, :4].to_numpy().tolist() == [
        [0, "Der", "ART", "der"],
        [0, "Zug", "NN", "Zug"],
        [2, "die", "ART", "der"],
    ]


def test_newer_and_damaged_models_are_refused(cli, model):
    for file in model.rglob("state.json"):
        file.write_text("{")
    assert "is damaged" in cli("tag", model, PROSE, code=1).stderr
    description = model / "evalkit-model.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"format": 99}))
    assert "format version 99" in cli("tag", model, PROSE, code=1).stderr


def test_score_ignores_missing_gold_and_names_copies(cli):
    write(
        "gold.conllu",
        conllu([("a", "a", "X", "x"), ("b", "_", "Y", "y"), ("c", "c", "X", "x"), ("d", "d", "_", "x")]),
    )
    write(
        "one.conllu",
        conllu([("a", "a", "X", "x"), ("b", "_", "X", "y")], [("c", "z", "X", "x"), ("d", "d", "_", "x")]),
    )
    scores = evalkit.score("gold.conllu", "one.conllu", train=write("t.txt", "a/X b/X d/X\n")).set_index("layer")
    assert scores.loc[["upos", "lemma"], ["words", "f1", "oov_accuracy"]].round().to_numpy().tolist() == [
        [3, 67, 100],
        [3, 67, 0],
    ]
    output = cli("score", "gold.conllu", "one.conllu", "gold.conllu").stdout
    assert output.count("identical to the gold") == 4 and not re.search(r"(pos|lemma) .*100.00", output)


def test_score_aligns_other_tokens_and_refuses_another_text(cli):
    gold = (
        "1-2\tim"
        + "\t_" * 8
        + "\n"
        + conllu([("in", "_", "ADP"), ("dem", "_", "DET"), ("New York", "_", "X"), ("!", "_", "P")])
    )
    (
        write("gold.conllu", gold),
        write("a.conllu", conllu([("im", "_", "ADP"), ("New", "_", "X"), ("York", "_", "X"), ("!", "_", "P")])),
    )
    scores = evalkit.score("gold.conllu", "a.conllu").set_index("layer")
    assert scores.loc["upos", ["precision", "recall", "f1"]].tolist() == [25, 25, 25]
    write("b.conllu", gold.replace("York", "Work"))
    assert (
        "gold.conllu:4 has 'York!' where b.conllu:4 has 'Work!'"
        in cli("score", "gold.conllu", "b.conllu", code=1).stderr
    )


def test_score_gives_the_official_figures(real):
    scores = evalkit.score(real / "scoring/cs_pud-gold.conllu.gz", real / "scoring/cs_pud-udpipe.conllu.gz")
    assert scores.set_index("layer").loc[["upos", "xpos", "lemma"], "f1"].round(2).tolist() == [
        96.01,
        77.67,
        97.40,
    ]


def test_check_lists_every_problem_with_its_line(cli):
    sentence = [("a", "a", "NOUN", "NN"), ("b", "_", "NOUN", "NN")]
    text = conllu(sentence, [("c", "c", "Noun", "Nn")], sentence) + "1\tshort\n\nstray\n"
    output = cli("check", write("a.conllu", text).name, code=1).stdout
    for wanted in (
        "3 sentences, 5 words",
        "60.00",
        "a.conllu:9: 2 columns",
        "a.conllu:11: 'stray'",
        "a.conllu:4: UPOS Noun",
        "a.conllu:4: XPOS Nn",
        "a.conllu:6: Its 2 words are those of a.conllu:1",
    ):
        assert wanted in output


def test_check_compares_two_corpora():
    checked = evalkit.check(write("a.txt", "x/PAV y/NN\n"), write("b.txt", "x/PROAV y/NN\nz/NN ./$.\n"))
    assert checked.comparisons.iloc[0, 2:].tolist() == [
        50,
        1,
        "punctuation (1 word); 2 XPOS tags: $. (1) PROAV (1)",
    ]


def test_a_slip_in_a_feature_is_listed_and_a_slip_in_a_tag_is_named_in_training():
    right = [[(f"w{number}", "w", "NOUN", "_", "Case=Acc")] for number in range(200)]
    path = write("a.conllu", conllu(*right, [("x", "x", "NUON", "_", "Case=acc")]))
    assert evalkit.check(path).problems[["line", "problem"]].to_numpy().tolist() == [
        [401, "UPOS NUON (1 in all) is no universal POS tag."],
        [401, "The feature Case=acc (1 in all) differs from Case=Acc only in letter case."],
    ]
    messages = []
    evalkit.train("lookup", train=path, tasks="pos", out="model", progress=messages.append)
    assert f"{path}:401: taken as written, but no universal POS tag: NUON (1)." in messages
