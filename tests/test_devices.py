"""The choice of a device, with a made-up `torch.cuda`."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from helpers import NEWS, ROOT, TINY_NETWORK, plan, write

import evalkit
from evalkit import InputError
from evalkit.lemmatag import hardware
from evalkit.runner import workers
from evalkit.runner.jobs import Jobs
from evalkit.support import devices
from evalkit.training.store import Store

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
GTX_1080, RTX_4090, H100 = (6, 1), (8, 9), (9, 0)
CPU = torch.device("cpu")


@pytest.fixture
def cards(monkeypatch):
    def install(*capabilities, built_for=CUDA_13):
        answers = {
            "is_available": lambda: bool(capabilities),
            "device_count": lambda: len(capabilities),
            "current_device": lambda: 0,
            "set_device": lambda device: None,
            "empty_cache": lambda: None,
            "get_arch_list": lambda: built_for,
            "get_device_capability": capabilities.__getitem__,
            "get_device_name": lambda index: "Made-up Card",
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, answer)
        monkeypatch.setattr(devices, "has_driver", lambda: bool(capabilities))

    return install


@pytest.mark.parametrize(
    ("card", "built_for", "is_usable"),
    [
        (GTX_1080, CUDA_13, False),
        (GTX_1080, ["sm_60"], True),
        (RTX_4090, CUDA_13, True),
        ((8, 0), ["sm_86"], False),
        ((13, 0), CUDA_13, True),
        ((12, 0), ["sm_80", "sm_90"], False),
        (H100, ["sm_90a"], True),
        ((10, 0), ["compute_90a"], False),
        ((10, 3), ["sm_100f"], True),
        ((9, 4), ["gfx90a", "gfx942"], True),
    ],
)
def test_auto_takes_a_card_only_if_torch_has_kernels_for_it(cards, card, built_for, is_usable):
    cards(card, built_for=built_for)
    wanted = torch.device("cuda", 0) if is_usable else CPU
    assert hardware.device_for("auto") == hardware.inference_device("cuda") == wanted


def test_cuda_says_why_it_cannot_be_had(cards):
    cards()
    with pytest.raises(InputError, match="finds no CUDA GPU"):
        hardware.device_for("cuda")
    cards(GTX_1080)
    with pytest.raises(InputError, match=r"no kernels for the Made-up Card \(sm_61\), only for sm_75"):
        hardware.device_for("cuda")


def test_an_old_card_is_passed_over_and_a_job_takes_the_one_it_was_given(cards):
    cards(GTX_1080, H100, H100)
    assert hardware.device_for("cuda").index == 1
    with devices.on_gpu(2):
        assert hardware.device_for("auto").index == hardware.inference_device("auto").index == 2
        assert hardware.device_for("cpu") == CPU
    assert hardware.device_for("auto").index == 1


def test_the_device_for_tagging_overrules_that_of_training(cards):
    cards(H100)
    assert hardware.inference_device("cpu") == CPU
    with devices.tagging_on("cuda"):
        assert hardware.inference_device("cpu").type == "cuda"
    with devices.tagging_on("cpu"):
        assert hardware.inference_device("cuda") == CPU


def test_tag_takes_a_device(cards, cli):
    cards()
    options = "".join(f"{name} = {value}\n" for name, value in (TINY_NETWORK | {"epochs": 1}).items())
    scenario = write("s.toml", f"[options.blstm]\n{options}")
    before = evalkit.train("blstm", scenario=scenario, train=NEWS, out="m").tag([["Der", "Zug"]])
    assert "finds no CUDA GPU" in cli("tag", "m", "--device", "cuda", stdin="Der Zug", code=1).stderr
    with pytest.raises(InputError, match="unknown device 'gpu'"):
        evalkit.SavedModel.open("m", device="gpu")
    cards(H100)  # anything that went to this card would fail
    assert evalkit.SavedModel.open("m", device="cpu").tag([["Der", "Zug"]]).equals(before)
    assert "\tZug\t" in cli("tag", "m", "--device", "cpu", "--jobs", 2, stdin="Der Zug").stdout
    assert evalkit.tag("m", write("in.txt", "Der Zug"), "out.conllu", device="cpu").words == 2


@pytest.mark.parametrize(
    ("installed", "most", "pools"),
    [
        ([], None, [({False, True}, 16, [])]),
        ([GTX_1080], None, [({False, True}, 16, [])]),
        ([H100], None, [({False}, 16, []), ({True}, 1, [0])]),
        ([H100, GTX_1080, H100], None, [({False}, 16, []), ({True}, 2, [0, 2])]),
        ([H100] * 4, 3, [({False}, 3, []), ({True}, 3, [0, 1, 2, 3])]),
    ],
)
def test_jobs_for_a_gpu_are_shared_out_by_cards(cards, monkeypatch, installed, most, pools):
    def record(self, jobs, count, gpus):
        started.append(({job.wants_gpu for job in jobs}, count, gpus))
        return [(job, None) for job in jobs]

    started = []
    jobs = list(Jobs(plan(corpus=NEWS, systems="tnt,blstm", tasks="pos", folds=2, options={"blstm": {"threads": 1}})))
    cards(*installed)
    monkeypatch.setattr(workers, "cpu_count", lambda: 16)
    monkeypatch.setattr(workers.Processes, "_run", record)
    assert len(list(workers.Processes(Store.default(), print, [], most).run(jobs))) == len(jobs)
    assert started == pools


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_a_composite_wants_a_gpu_if_a_member_does(device):
    jobs = Jobs(plan(corpus=NEWS, systems="tnt,blstm,vote", tasks="pos", options={"blstm": {"device": device}}))
    wanting = {job.results[0].system for job in jobs if job.wants_gpu}
    assert wanting == ({"blstm", "vote"} if device == "auto" else set())


def test_workers_that_run_at_once_have_different_cards(cards):
    def work(_):
        with workers._free_gpu([0, 2], Path.cwd()):
            together.wait(timeout=60)
            return hardware.device_for("auto").index

    cards(H100, GTX_1080, H100)
    together = threading.Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):  # the cards are given back
            assert sorted(pool.map(work, range(2))) == [0, 2]


def test_jobs_for_gpus_run_in_worker_processes(cards):
    """The workers have the real `torch.cuda`."""
    options = {"blstm": TINY_NETWORK | {"epochs": 1}}
    jobs = list(Jobs(plan(corpus=NEWS, systems="blstm", tasks="pos", folds=2, options=options)))
    cards(H100, H100)
    assert [error for _, error in workers.Processes(Store.default(), print, [], None).run(jobs)] == [None, None]


def test_planning_does_not_import_torch():
    code = (
        "import sys, helpers; from evalkit.runner.execution import preview; "
        "preview(helpers.plan(corpus=helpers.NEWS, systems='tnt,lemmatag,vote'), None); print('torch' in sys.modules)"
    )
    path = os.pathsep.join([str(ROOT), str(ROOT / "tests")])
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": path}).strip() == b"False"
    )
