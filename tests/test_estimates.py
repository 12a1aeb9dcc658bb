"""How long a run is expected to take, and the order of its jobs."""

import pytest
from helpers import NEWS, plan

from evalkit.runner import workers
from evalkit.runner.estimates import seconds_left
from evalkit.runner.execution import shares_of_time
from evalkit.runner.jobs import Jobs, stages

VOTES = {name: {"system": "vote", "of": ["blstm", "tnt", third]} for name, third in (("a", "rdr"), ("b", "tree"))}


def jobs_of(systems, **settings):
    return list(Jobs(plan(**{"corpus": NEWS, "folds": 2, "tasks": "pos", "systems": systems} | settings)))


def test_a_member_is_counted_once_whether_or_not_it_has_a_job_of_its_own():
    def total(systems):
        return sum(job.effort for job in jobs_of(systems, options=VOTES))

    assert total("a,b") == pytest.approx(total("a,b,blstm,tnt"))
    assert total("a,b") < total("a") + total("blstm") / 2


def test_a_network_that_votes_on_several_tasks_is_counted_once():
    options = {"a": {"system": "vote", "of": ["lemmatag", "tnt", "tree"]}}
    voting, alone = (jobs_of(systems, options=options, tasks="pos,joint") for systems in ("a", "lemmatag"))
    assert sum(job.effort for job in voting) == pytest.approx(sum(job.effort for job in alone), rel=0.2)


def test_workers_share_the_time_but_no_job_is_split(monkeypatch):
    monkeypatch.setattr(workers, "cpu_count", lambda: 8)
    jobs = jobs_of("tnt")
    efforts = [job.effort for job in jobs]
    assert sum(shares_of_time(jobs, 1).values()) == pytest.approx(sum(efforts))
    assert sum(shares_of_time(jobs, None).values()) == pytest.approx(max(efforts))


def test_a_slow_start_barely_moves_the_estimate_and_a_slow_machine_does():
    assert seconds_left(done=0, to_do=3600, took=0, since=0) == 3600
    assert seconds_left(done=1, to_do=3600, took=30, since=0) < 3600 * 1.05
    assert seconds_left(done=1800, to_do=1800, took=3600, since=0) == pytest.approx(3600, rel=0.15)
    assert seconds_left(done=0, to_do=60, took=0, since=500) > 0


def test_each_system_starts_early_and_no_vote_before_its_members():
    (stage,) = stages(jobs_of("lookup,tnt,crf,vote"))
    names = [job.spec.adapter.name for job in stage]
    assert names[:3] == ["lookup", "tnt", "crf"] and names[-1] == "vote" and len(names) == 8
