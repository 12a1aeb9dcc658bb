import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from helpers import NEWS, PROSE, ROOT, conllu, demo, load, notes, run, write

import evalkit
from evalkit import InputError
from evalkit.adapters.ensemble.vote import Vote
from evalkit.adapters.lookup import Lookup
from evalkit.corpora.tags import categories_in
from evalkit.scenario.plan import make_plan
from evalkit.scenario.schema import Scenario
from evalkit.training import registry

SCORES = ["system", "task", "train", "test", "fold", "words", "accuracy", "oov_words", "oov_accuracy"]


def test_scores_follow_their_definitions():
    write(
        "a.conllu",
        conllu(
            [
                ("a", "a", "X", "_", "A=1|B=1"),
                ("b", "b", "Y", "_", "A=2|B=1"),
                ("é", "e", "X", "_", "A=1|B=2"),
            ]
        ),
    )
    write("b.conllu", conllu(
        [("a", "a", "X", "_", "B=1|A=1"), ("b", "c", "Y", "_", "A=1|B=1"), ("e\u0301", "_", "Y", "_", "A=1|B=2")],
        [("q", "q", "X", "_", "_"), ("z", "y", "_", "_", "A=1")],
    ))  # fmt: skip
    finished = run(train="a.conllu", test="b.conllu", tasks=["pos", "joint", "pipeline", "lemma"])
    rows = finished.results.set_index("task")[["words", "accuracy", "oov_words", "oov_accuracy"]]
    assert rows.T.to_dict("list") == {
        "pos": [4, 75, 1, 100],
        "joint": [4, 25, 1, 0],
        "pipeline": [4, 25, 1, 0],
        "lemma": [4, 50, 2, 50],
    }
    categories = finished.categories[finished.categories["task"] == "joint"]
    assert dict(zip(categories["category"], categories["accuracy"], strict=True)) == {
        "POS": 75,
        "A": 50,
        "B": 75,
    }
    assert finished.combined["accuracy"].round().tolist() == [67, 33]
    assert "with lemmas, and so not scored: 1 test word." in notes(finished)


def test_predictions_keep_the_source_lines_and_blank_the_other_layers():
    text = "# c\n1-2\tab" + "\t_" * 8 + "\n1\ta\tl\tX\tx\tA=1\t0\troot\t_\tM\n2\tb\tl\tY\tx\t_\t1\tdep\t_\t_"
    write("a.conllu", text), write("b.conllu", text)
    finished = run(train="a.conllu", test="b.conllu", tasks="pos")
    (written,) = Path("out/predictions").rglob("*.conllu")
    assert written.read_text() == text.replace("l\tX\tx\tA=1", "_\tX\t_\t_").replace("l\tY\tx", "_\tY\t_") + "\n\n"
    assert "also has 1 test sentence (100.00%" in notes(finished)


def test_documents_are_held_out_whole_where_there_are_ten():
    def documents(**settings):
        evaluation = make_plan(Scenario.load(corpus=NEWS, **settings)).evaluations[0]
        return [set(evaluation.reading.document_of[fold.sentences]) for fold in evaluation.folds]

    assert [len(held) for held in documents()] == [1, 1, 1]
    assert documents(seed=1) != documents() == documents()
    assert min(map(len, documents(split="random", folds=2))) > 5


def test_a_corpus_with_its_own_split_uses_it_and_extra_data_joins_every_fold():
    write("c/train.conllu", NEWS.read_bytes()), write("c/test.conllu", PROSE.read_bytes())
    assert run(corpus="c", tasks="pos").results["words"].tolist() == [len(demo("prose"))]
    assert len(run(corpus="c", folds=2, tasks="pos").results) == 2
    folds = run(corpus=NEWS, train=PROSE, split="kfold").manifest.evaluations[0].folds
    assert {fold.train_words + fold.test_words for fold in folds} == {len(demo()) + len(demo("prose"))}
    assert sum(fold.test_words for fold in folds) == len(demo())


def test_no_file_is_on_both_sides():
    Path("link.conllu").symlink_to(NEWS)
    for settings in ({"train": NEWS.parent, "test": "link.conllu"}, {"corpus": NEWS, "train": "link.conllu"}):
        with pytest.raises(InputError, match="both training and test data"):
            run(**settings)


def test_a_category_that_one_side_lacks_is_left_out_of_the_score():
    write("b.conllu", re.sub(r"Gender=\w+\|", "", PROSE.read_text()))
    finished = run(train=NEWS, test="b.conllu", tasks="joint")
    assert "Left out of the score" in notes(finished) and "Gender" in notes(finished)
    others = [name for name in categories_in(demo()["joint"].vocabulary) if name != "Gender"]
    assert set(finished.categories["category"]) <= {"POS", *others}
    with_gender = run(train=NEWS, test="b.conllu", tasks="joint", features=[*others, "gender"])
    assert with_gender.results["accuracy"][0] < finished.results["accuracy"][0] - 5


def test_features_are_not_scored_when_a_word_class_lacks_them_on_one_side():
    write("b.conllu", re.sub(r"(\tNOUN\t\w+\t)\S+", r"\1_", PROSE.read_text()))
    finished = run(train=NEWS, test="b.conllu")
    assert finished.results["task"].tolist() == ["pos", "lemma"]
    assert "NOUN has features on 100.0%" in notes(finished)


def test_unrelated_tagsets_need_a_map_which_may_apply_before_training_or_when_scoring():
    write("a.txt", "x/NN x/NE x/VVFIN x/VVFIN x/NN x/NE x/VVFIN\n"), write("b.txt", "x/n x/n x/odd\n")
    write("own.toml", '[pos]\nNN = "N"\nNE = "N"\nn = "N"\nVVFIN = "V"')
    with pytest.raises(InputError, match="unrelated XPOS tagsets"):
        run(train="a.txt", test="b.txt")
    mapped = run(train="a.txt", test="b.txt", map="own.toml")
    assert mapped.results["accuracy"].round().tolist() == [67]
    assert "own leaves the tags of 1 word in b as they are: odd (1)" in notes(mapped)
    assert run(train="a.txt", test="b.txt", score_map="own.toml").results["accuracy"].tolist() == [0]


def test_maps_rename_features_and_the_built_in_ones_choose_xpos():
    write(
        "s.toml",
        f"""corpus = '{NEWS}'\nmap = ["sSTTS", "own"]\nsystems = "lookup"\n[maps.own]\nkeep = ["Kasus", "Form"]
        features = {{ Case = "Kasus" }}\nvalues = {{ "VerbForm=Fin|Tense=Pres" = "Form=Präsens" }}""",
    )
    tags = make_plan(Scenario.load("s.toml")).evaluations[0].folds[0].train["joint"].vocabulary
    assert {"N\tKasus=Nom", "V\tForm=Präsens", "$.\t_"} <= set(tags)
    assert not any("Number" in tag for tag in tags)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("task = ['pos']", "Did you mean 'tasks'"),
        ("tasks = ['lema']", "Did you mean 'lemma'"),
        ("systems = ['tnnt']", "Did you mean 'tnt'"),
        ("[options.tnt]\nbeem = 3", "Did you mean 'beam'"),
        ("[options.tnt]\nbeam = 'wide'", "beam = 'wide'"),
        ("[options.mine]\nsystem = 'vote'\nof = ['tnt', 'mine']", "its own member"),
        ("[options.lat]\ntagger = 'lemmagen'", "lemmagen is no tagger"),
        ("[[evaluations]]\nfold = 3", "Did you mean 'folds'"),
        ("map = 'sSTS'", "Did you mean 'sSTTS'"),
        ("features = ['Kase']", "Did you mean 'Case'"),
        ("folds = 0", "folds: "),
        ("folds =", "not valid TOML"),
    ],
)
def test_a_wrong_scenario_is_refused_before_any_training(cli, toml, message):
    write("s.toml", f"corpus = '{NEWS}'\n{toml}")
    assert message in cli("run", "--scenario", "s.toml", code=1).stderr
    assert not Path("home").exists() and not Path("runs").exists()


def test_usage_errors_exit_with_2(cli):
    assert "--scenario" in cli("run", "--train", NEWS, code=2).stderr


def test_the_command_line_overrides_a_scenario():
    write("sub/a.conllu", NEWS.read_bytes())
    write("sub/s.toml", "systems = ['tnt']\n[[evaluations]]\ncorpus = 'a.conllu'\ntasks = ['joint']\nfolds = 4")
    results = run("sub/s.toml", systems="lookup", tasks="pos", folds=2).results
    assert results[["system", "task", "fold"]].to_numpy().tolist() == [
        ["lookup", "pos", 1],
        ["lookup", "pos", 2],
    ]


def test_results_do_not_depend_on_jobs_and_a_repeated_run_trains_nothing(monkeypatch, tmp_path):
    settings = {"corpus": NEWS, "systems": ["tnt", "crf", "lat", "vote"], "folds": 2}
    parallel = run(jobs=2, **settings).results
    monkeypatch.setenv("EVALKIT_HOME", str(tmp_path / "other"))
    alone = run(jobs=1, **settings).results
    pd.testing.assert_frame_equal(parallel[SCORES], alone[SCORES])
    monkeypatch.setattr("evalkit.training.trainer.StoreTrainer.fit", None)
    pd.testing.assert_frame_equal(run("out/scenario.toml").results, alone)


def test_the_key_follows_content_options_and_seed_but_not_paths(trainer):
    key = trainer.fit(Lookup(), "pos", demo())
    assert key == trainer.fit(Lookup(), "pos", demo().with_columns(lemma=demo().forms))
    assert key != trainer.fit(Lookup(guess=True), "pos", demo())
    assert key != trainer.fit(Lookup(), "pos", demo().with_columns(pos=demo()["pos"].map(str.lower)))
    trainer.seed = 1
    assert key != trainer.fit(Lookup(), "pos", demo())


def test_a_composite_pays_for_members_that_came_from_the_store(trainer):
    members = tuple(map(registry.build, ("tnt", "lookup")))
    tnt, lookup, vote = (
        trainer.record(trainer.fit(one, "pos", demo())).costs.train for one in (*members, Vote(members))
    )
    assert (tnt | lookup).items() < vote.items() and min(vote.values()) > 0


def test_files_that_evalkit_did_not_write_are_never_replaced():
    write("out/scenario.toml", "mine")
    with pytest.raises(InputError, match="evalkit did not write it"):
        run(corpus=NEWS)
    Path("out/scenario.toml").rename("out/notes.txt")
    run(corpus=NEWS)
    own = [write(f"out/{name}", "mine") for name in ("predictions/news/own.conllu", "models/lemma/own", "data/own")]
    run(corpus=NEWS, tasks="pos", folds=1)
    assert [path.read_text() for path in (*own, Path("out/notes.txt"))] == ["mine"] * 4
    assert sorted(path.name for path in Path("out/predictions/news").iterdir()) == [
        "lookup.pos.1.conllu",
        "own.conllu",
    ]


PLUGINS = """
import os, pathlib, time, evalkit

class Failing(evalkit.SimpleTagger):
    name = "failing"
    def train(self, sentences, tags): raise RuntimeError("out of ideas")
    def tag(self, learned, words): return words[1:]

class Dying(Failing):
    name = "dying"
    def train(self, sentences, tags): os._exit(9)

class Lossy(Failing):
    name = "lossy"
    def train(self, sentences, tags): return None

class Waiting(Failing):
    name = "waiting"
    def train(self, sentences, tags):
        pathlib.Path("started").touch()
        while not pathlib.Path("go").exists(): time.sleep(0.05)
    def tag(self, learned, words): return ["NOUN"] * len(words)
"""


@pytest.mark.parametrize("cores", [1, 2])
def test_one_failing_system_does_not_end_the_run(cli, monkeypatch, cores):
    monkeypatch.setattr("evalkit.runner.workers.cpu_count", lambda: cores)
    write("p.py", PLUGINS)
    arguments = "--plugin p.py --systems failing,dying,lossy,lookup --tasks pos --folds 1 --out out".split()
    cli("run", "--corpus", NEWS, *arguments, code=1)
    assert pd.read_csv("out/results.csv")["system"].tolist() == ["lookup"]
    report = Path("out/report.html").read_text()
    assert all(
        text in report for text in ("failing failed on pos: RuntimeError: out of ideas", "dying failed", "lossy failed")
    )


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes(monkeypatch, tmp_path, how):
    write("p.py", PLUGINS)
    arguments = [
        "run",
        "--corpus",
        NEWS,
        *"--plugin p.py --systems lookup,waiting --tasks pos --out out --jobs 2".split(),
    ]
    process = subprocess.Popen(
        [sys.executable, "-m", "evalkit", *arguments],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while not Path("started").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(how)
    assert process.wait(60) != 0
    Path("go").touch()
    settings = {"corpus": NEWS, "plugins": "p.py", "systems": ["lookup", "waiting"], "tasks": "pos"}
    resumed = run(**settings).results
    monkeypatch.setenv("EVALKIT_HOME", str(tmp_path / "other"))
    pd.testing.assert_frame_equal(resumed[SCORES], run(out="whole", **settings).results[SCORES])


def test_the_report_is_written_before_the_slow_jobs_too():
    @evalkit.register
    @dataclass(frozen=True)
    class Slow(Lookup):
        name = "slow"
        pace = 1e9

    seen = []
    run(
        corpus=NEWS,
        systems=["slow", "lookup"],
        draw=lambda finished: seen.append(set(finished.results["system"])),
    )
    assert seen == [{"lookup"}, {"lookup", "slow"}]
    assert len(evalkit.run(corpus=NEWS, systems=["slow", "lookup"], tasks="pos", folds=1, seed=1, jobs=1).results) == 2


def test_the_best_model_of_a_run_tags_as_it_did_there_and_can_be_trained_again(cli, monkeypatch):
    finished = run(train=NEWS, test=PROSE, systems=["lookup", "tnt"], tasks="pos", pos="xpos")
    assert finished.best["pos"].system == "tnt"
    cli("train", "tnt", "--scenario", "out/train-pos.toml", "--out", "again")
    monkeypatch.setenv("EVALKIT_HOME", "empty")
    for model in ("out/models/pos", "again"):
        cli("tag", model, PROSE, "-o", "tagged.conllu")
        assert (
            load("tagged.conllu")["xpos"].digest
            == load("out/predictions/news-to-prose/tnt.pos.1.conllu")["xpos"].digest
        )


def test_help_imports_nothing_heavy():
    code = "import sys, evalkit.cli; print({'torch', 'pandas', 'numba', 'numpy'} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(ROOT)}).strip()
        == b"set()"
    )


def test_gsd_to_lit_leaves_features_out_and_llct_to_proiel_is_refused(real):
    finished = run(train=real / "de-gsd", test=real / "de-lit", pos="xpos")
    assert finished.results["task"].tolist() == ["pos", "lemma"]
    assert "PROAV" in notes(finished)
    with pytest.raises(InputError, match="unrelated XPOS"):
        run(train=real / "la-llct", test=real / "la-proiel", pos="xpos")


def test_a_run_inside_its_corpus_does_not_read_its_own_output():
    write("a.conllu", NEWS.read_bytes())
    sizes = [run(corpus=".", out=out, systems="rdr", tasks="pos", folds=1).manifest.corpora[0].words for out in "a.b"]
    assert sizes == [len(demo())] * 3
