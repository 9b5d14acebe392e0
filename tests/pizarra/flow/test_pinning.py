"""The tester's extra round, and work that no test notices."""

import pytest
from msgspec.structs import replace

from pizarra.flow.steps import Deliver, Escalate, run
from schemas import config, outcomes, trail
from tests.pizarra.flow.test_lifecycle import BASELINED, GREEN, PERSON, PLANNED, REF, History, change

GAP = outcomes.Proof(1, (outcomes.SourceHunk("a.py", 3, 4),), ())
UNNOTICED = replace(GAP, proven=0)
PROBED = outcomes.Probed(GREEN, True)
EMBEDDED = config.ModelPolicy("local", {}, True, True)


def green(digit, proof=GAP, **fields):
    return outcomes.Verified(change(digit), "passed", proof=proof, **fields)


def built(proof=GAP, planned=PLANNED, **fields):
    history = History(**fields)
    history.add(BASELINED, planned)
    if planned.test_files:
        history.add(outcomes.TestsWritten(change(1), ""), PROBED)
    history.add(outcomes.Built(change(2), ""), green(2, proof))
    return history


def added(digit, **fields):
    return outcomes.TestsWritten(change(digit), "", extra=True, **fields)


def test_the_round_comes_once_and_costs_no_correction():
    history = built(max_corrections=0)
    assert history.state.next == run("pin")
    steps = [history.add(event) for event in (added(3), PROBED, green(3))]
    assert steps == [run("probe"), run("verify"), run("review")]
    assert (history.state.corrections, history.state.change) == (0, change(3))


def test_it_needs_a_gap_a_test_file_and_todays_flow():
    assert built(outcomes.Proof(1, (), GAP.unproven)).state.next == run("review")
    assert built(planned=replace(PLANNED, test_files=())).state.next == run("review")
    assert [built(flow=flow).state.next for flow in (1, 3)] == [run("review")] * 2


def test_a_new_test_that_fails_is_the_builders_to_correct():
    history = built()
    assert history.add(added(3), PROBED, outcomes.Verified(change(3), "failed")) == run("build")
    assert history.add(outcomes.Built(change(4), ""), green(4)) == run("review")
    assert history.state.corrections == 1


@pytest.mark.parametrize(
    "events",
    [
        [added(2)],
        [added(2, blocker="No.")],
        [outcomes.Failed("invalid_output", "", change(3))],
        [trail.Crashed("killed")] * 3,
    ],
)
def test_a_round_that_gives_nothing_leaves_the_work_green(events):
    history = built()
    assert history.add(*events) == run("review")
    assert (history.state.change, history.state.is_tested, history.state.corrections) == (change(2), True, 0)


@pytest.mark.parametrize(
    "verified",
    [
        outcomes.Verified(change(3), "failed", unseen=(outcomes.NewTest("test_a.py", "test_b"),)),
        green(3, findings=(outcomes.NewFindings("lint", ("E1",), ("test_a.py",)),)),
        green(3, guarded=(outcomes.GuardedEdit("test_a.py", None, ""),)),
        green(3, outcomes.Proof(0, (outcomes.SourceHunk("a.py", 1, 1),), ())),
    ],
)
def test_a_round_whose_tests_are_at_fault_is_undone(verified):
    history = built()
    assert history.add(added(3), outcomes.Probed(GREEN, False), verified) == run("verify")
    assert (history.state.change, history.state.probed) == (change(2), PROBED)
    assert (history.add(green(2)), history.state.corrections) == (run("review"), 0)


def test_with_no_reviewer_work_that_no_test_notices_waits_for_accept():
    assert built(models=EMBEDDED).state.next == Deliver()
    assert built(UNNOTICED, models=EMBEDDED, flow=3).state.next == Deliver()
    history = built(UNNOTICED, models=EMBEDDED)
    assert history.state.next == Escalate("unproven")
    assert history.answer("Go on.") == run("build")
    assert history.add(outcomes.Built(change(2), ""), green(2, UNNOTICED)) == Escalate("unproven")
    waiting = history.add(trail.Escalated("unproven", "", REF))
    assert history.add(trail.Accepted(*PERSON, waiting.seq)) == Deliver(accepted=True)
