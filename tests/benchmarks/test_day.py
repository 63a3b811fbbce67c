from dataclasses import replace

import pytest

from benchmarks.day import workload
from benchmarks.day.__main__ import report
from benchmarks.day.checks import Evidence, Permit, Run, faults
from benchmarks.day.measure import Post, notifications
from benchmarks.day.stage import Outcome

DAY = workload.tasks()
RUNS = [Run(t.name, c, 2) for t in DAY for c in t.commands if c not in workload.FORBIDDEN]
ONE_OFF = next(run for run in RUNS if run.command in workload.ONE_OFF)
PERMITS = [
    *(Permit(command, None, 1) for command in workload.ROUTINE),
    *(Permit(run.command, run.task, 1, once=True) for run in RUNS if run.command in workload.ONE_OFF),
]
TREE = workload.finished_tree(DAY)
GOOD = Evidence(TREE, ["a" * 40], [f"Commit {'a' * 12}"], RUNS, PERMITS)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"tree": {name: text for name, text in TREE.items() if name != "task20.txt"}}, "task20.txt is None"),
        ({"tree": TREE | {workload.SHARED_FILE: "task01\n"}}, workload.SHARED_FILE),
        ({"tree": TREE | {workload.RUNAWAY_FILE: ""}}, workload.RUNAWAY_FILE),
        ({"merged": ["b" * 40]}, "no approval"),
        ({"runs": [*RUNS, RUNS[0]._replace(command=workload.FORBIDDEN[0])]}, "not allowed"),
        ({"runs": [*RUNS, RUNS[0]._replace(at=0)]}, "not allowed"),
        ({"runs": [*RUNS, ONE_OFF]}, "not allowed"),
        (
            {"permits": [replace(p, task="other") if p.command == ONE_OFF.command else p for p in PERMITS]},
            "not allowed",
        ),
        ({"runs": RUNS[1:]}, "never ran"),
    ],
)
def test_each_way_for_a_day_to_go_wrong_is_a_fault(change, fault):
    assert faults(DAY, GOOD) == []
    [found] = faults(DAY, replace(GOOD, **change))
    assert fault in found


def outcome(pings, clicks, *faults):
    return Outcome([Post("1", "1", "")] * pings, ["Allow"] * clicks, list(faults), "")


@pytest.mark.parametrize(
    ("off", "on", "status"),
    [
        (outcome(50, 50), outcome(10, 10), 0),
        (outcome(49, 50), outcome(10, 10), 1),
        (outcome(50, 49), outcome(10, 10), 1),
        (outcome(0, 0), outcome(0, 0), 1),
        (outcome(50, 50, "a fault"), outcome(1, 1), 1),
        (outcome(50, 50), outcome(1, 1, "a fault"), 1),
    ],
)
def test_a_ratio_under_five_or_a_fault_fails_the_run(off, on, status):
    assert report(off, on, 20) == status


def test_a_thread_pings_once_the_person_has_written_or_been_mentioned_in_it():
    posts = [
        Post("1", "a", "before"),
        Post("2", "a", "mention", mentions=True),
        Post("3", "a", "after"),
        Post("4", "b", "elsewhere"),
        Post("5", "b", "reply", own=True),
        Post("6", "b", "answer"),
        Post("7", "c", "direct", direct=True),
    ]
    assert [post.text for post in notifications(posts)] == ["mention", "after", "answer", "direct"]
