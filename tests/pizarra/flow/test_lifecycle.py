"""Where each entry leads, for each kind of task."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from pizarra.flow import lifecycle
from pizarra.flow.steps import Ask, Conclude, Deliver, Divide, End, Escalate, Follow, Run, run
from schemas import config, outcomes, trail
from schemas.base import Ref, Work
from schemas.errors import Damaged
from schemas.gates import Question
from schemas.hazards import Hazard
from schemas.review import Subject

REF = Ref("tasks/t/artifacts/a", "0" * 64, 0)
PERSON = ("ticket", "someone", REF)
GREEN = outcomes.TestRun("test", "passed", 1, 0, True, REF, REF)
BASELINED = outcomes.Baselined("0" * 40, GREEN)
PLANNED = outcomes.Planned(REF, ("a.py",), ("test_a.py",))


class History:
    def __init__(self, **fields):
        models = config.ModelPolicy("anthropic", {}, False, False)
        tests = config.TestPolicy("test", None, (), None, False, None, (), 60, "off")
        about = ("t.md", "Title", "en", REF, "/repo", "0" * 40, None, True)
        first = trail.Submitted(*PERSON, *about, Decimal(2), Decimal(20), 2, models, tests)
        self.entries = []
        self.add(replace(first, **{"flow": lifecycle.FLOW, "kind": "change"} | fields))

    def add(self, *events, work=None):
        """What comes next after `events`."""
        for event in events:
            seq, kind = len(self.entries) + 1, trail.kind_of(event)
            self.entries.append(trail.Entry(seq, datetime.now(UTC), "actor", kind, None, "t", event, work))
        self.state = lifecycle.state_of(self.entries)
        return self.state.next

    def answer(self, text, **fields):
        step = self.state.next
        asked = trail.Asked(step.waiting_for, (), REF) if isinstance(step, Ask) else None
        waiting = self.add(asked or trail.Escalated(step.reason, "", REF))
        return self.add(trail.Answered(*PERSON, waiting.seq, text, **fields))


def change(digit):
    return outcomes.Change(str(digit) * 40, REF, (outcomes.FileChange("a.py", 1, 1),))


def judged(digit, approved, *files):
    made = change(digit)
    reviewed = outcomes.Reviewed(made.tree, REF, approved, files)
    return outcomes.Built(made, ""), outcomes.Verified(made, "passed"), reviewed


@pytest.fixture
def building():
    history = History()
    history.add(BASELINED, PLANNED, outcomes.TestsWritten(change(1), ""), outcomes.Probed(GREEN, True))
    return history


def test_a_change_goes_through_every_step_in_order():
    history = History(skip_gates=False)
    events = [outcomes.Reflected(REF, "pass", "bug"), outcomes.Scoped(), BASELINED, PLANNED]
    events += [outcomes.TestsWritten(change(1), ""), outcomes.Probed(GREEN, True), *judged(2, True)]
    jobs = ["scope", "baseline", "plan", "write_tests", "probe", "build", "verify", "review"]
    assert history.state.next == run("reflect")
    assert [history.add(event) for event in events] == [*map(run, jobs), Deliver()]


def test_two_corrections_then_a_person_who_grants_two_more(building):
    assert [building.add(*judged(n, False)) for n in (2, 3, 4)] == [run("build")] * 2 + [
        Escalate("cycle_cap")
    ]
    assert (building.answer("Try harder"), building.state.corrections) == (run("build"), 3)
    assert [building.add(*judged(n, False)) for n in (5, 6)] == [run("build"), Escalate("cycle_cap")]


def test_an_approval_of_another_tree_delivers_nothing(building):
    built, verified, _ = judged(2, True)
    assert building.add(built, verified, judged(3, True)[2]) == run("build")


def test_a_fault_in_a_test_goes_to_the_tester_and_no_change_escalates(building):
    assert building.add(*judged(2, False, "test_a.py")) == run("write_tests")
    assert building.add(outcomes.TestsWritten(change(2), ""), outcomes.Probed(GREEN, True)) == Escalate(
        "no_progress"
    )


def test_the_third_crash_escalates(building):
    steps = [building.add(trail.Crashed("killed"), work=Work("build")) for _ in range(3)]
    assert steps == [run("build"), run("build"), Escalate("crash", "killed")]


def test_a_raised_cap_goes_on_with_the_same_conversation(building):
    step = building.state.step
    waiting = building.add(trail.Escalated("budget", "Over the cap.", REF, "task", Decimal(1)))
    assert waiting.cause == Escalate("budget", "", "task", Decimal(1))
    assert building.add(trail.Answered(*PERSON, waiting.seq, "", Decimal(5))) == run("build")
    assert (building.state.step, building.state.budget_usd) == (step, 5)


def test_the_gate_asks_twice_at_most():
    history, asks = History(skip_gates=False), (Question("Which?", ("a", "b")),)
    vague = outcomes.Reflected(REF, "clarify", "bug", asks=asks)
    for _ in range(2):
        assert history.add(vague) == Ask("clarification", asks)
        assert history.answer("No idea") == run("reflect")
    assert history.add(vague) == run("scope")


def test_a_split_follows_its_parts_in_the_order_given():
    history = History(skip_gates=False)
    assert history.add(outcomes.Reflected(REF, "split", "mixed"), outcomes.Scoped(("a", "b", "c"))) == Ask(
        "split"
    )
    assert history.answer("3, 1", order=(3, 1)) == Divide(("c", "a"))
    parts = (trail.Part("one", "c"), trail.Part("two", "a"))
    chain = (parts[0], replace(parts[1], after=("one",)))
    assert history.add(trail.Split(parts)) == Follow(chain)
    ends = [history.add(trail.PartEnded(part.id, None, Decimal(0))) for part in parts]
    assert ends == [Follow(chain[1:]), Conclude()]
    assert history.add(trail.Concluded(REF)) == End("done")


@pytest.mark.parametrize("failing", [(), ("security",), ("security", "quality")])
def test_a_review_runs_both_reviewers_on_each_part_and_outlives_failures(failing):
    history = History(kind="review", review=Subject(REF, None, REF, (REF, REF)))
    works = tuple(Work(job, part) for part in (1, 2) for job in ("security", "quality"))
    assert history.state.next == run("analyze")
    assert history.add(outcomes.Analyzed(REF), work=Work("analyze")) == Run(works)
    for work in works:
        assert work in history.state.next.works
        ended = (
            outcomes.Failed("model_error", "") if work.job in failing else outcomes.Inspected(REF, 0, True)
        )
        history.add(ended, work=work)
    if len(failing) < 2:
        assert history.state.next == run("synthesize")
        history.add(outcomes.Synthesized(REF, 0), work=Work("synthesize"))
    assert history.state.next == Conclude()


@pytest.mark.parametrize(
    ("flow", "text", "approved", "job"),
    [
        (lifecycle.FLOW, "any words", True, "write_tests"),
        (lifecycle.FLOW, "yes", False, "plan"),
        (1, "¡Sí!", None, "write_tests"),
        (1, "dale", None, "plan"),
        (1, "dale", True, "write_tests"),
    ],
)
def test_a_stored_decision_stands_and_an_old_answer_is_read_by_the_old_words(flow, text, approved, job):
    history = History(flow=flow)
    assert history.add(BASELINED, replace(PLANNED, protected=("test_a.py",))) == Ask("approval")
    assert history.answer(text, approved=approved) == run(job)


def test_an_old_question_gets_its_options_back():
    history = History(flow=1, kind=None, skip_gates=False)
    asked = history.add(outcomes.Reflected(REF, "clarify", "bug", ("Where? (1) a.py (2) b.py", "Why?")))
    assert asked.questions == (Question("Where?", ("a.py", "b.py")), Question("Why?", ()))


@pytest.mark.parametrize(("flow", "following"), [(1, run("review")), (lifecycle.FLOW, Deliver())])
def test_where_tests_decide_only_an_old_trail_has_a_review(flow, following):
    history = History(flow=flow, models=config.ModelPolicy("local", {}, True, True))
    built, verified, _ = judged(1, False)
    assert history.add(BASELINED, outcomes.Planned(REF, ("a.py",)), built, verified) == following


GUTTED = (outcomes.GuardedEdit("test_a.py", "1" * 40, "it removes a word"),)


def test_altered_tests_wait_after_the_review_and_for_that_content_alone(building):
    built, verified, reviewed = judged(2, True)
    assert building.add(built, replace(verified, guarded=GUTTED)) == run("review")
    assert building.add(reviewed) == Ask("approval", edits=GUTTED)
    assert building.answer("", approved=True) == Deliver()

    other = (replace(GUTTED[0], blob="2" * 40),)
    built, verified, reviewed = judged(3, True)
    building.add(trail.Told(*PERSON, "Rename it"), judged(2, False)[2])
    assert building.add(built, replace(verified, guarded=other), reviewed) == Ask("approval", edits=other)


def test_a_released_flow_asks_about_altered_tests_before_the_review():
    history, (built, verified, reviewed) = History(flow=3), judged(2, True)
    assert history.add(BASELINED, PLANNED, built, replace(verified, guarded=GUTTED)).edits == GUTTED
    assert (history.answer("yes", approved=True), history.add(reviewed)) == (run("review"), Deliver())


@pytest.mark.parametrize(
    ("flow", "choice", "waits"),
    [(3, None, True), (lifecycle.FLOW, None, False), (lifecycle.FLOW, "SQL", True)],
)
def test_a_design_waits_on_the_planners_word_and_not_the_gates(flow, choice, waits):
    history = History(flow=flow, skip_gates=False)
    history.add(outcomes.Reflected(REF, "pass", "architecture"), outcomes.Scoped(), BASELINED)
    assert (history.add(replace(PLANNED, design_choice=choice)) == Ask("approval")) == waits


def test_a_trail_of_a_later_flow_is_refused():
    with pytest.raises(Damaged, match="newer Pizarra"):
        History(flow=lifecycle.FLOW + 1)


@pytest.mark.parametrize("runs", [(), (outcomes.Verified(change(2), "failed"),)])
def test_accepted_work_that_guidance_takes_back_is_tested_before_its_review(building, runs):
    stopped = building.add(outcomes.Built(change(2), ""), *runs, trail.Escalated("budget", "", REF, "task"))
    hazard = trail.Asked("approval", (), REF, Hazard("ignored", ("a.py",)))
    asked = building.add(trail.Accepted(*PERSON, stopped.seq), hazard, trail.Told(*PERSON, "Be brief"))
    assert building.add(trail.Answered(*PERSON, asked.seq, "", approved=True)) == run("verify")
