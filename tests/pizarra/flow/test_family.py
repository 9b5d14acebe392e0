"""Where the entries of a family lead."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from pizarra.flow import family
from pizarra.flow.steps import Ask, Conclude, Deliver, Divide, Escalate, Follow, Wait, run
from schemas import outcomes, trail
from schemas.integration import Integrated
from schemas.plan import PlanStep
from tests.pizarra.flow.test_lifecycle import BASELINED, GREEN, PERSON, PLANNED, REF, History, change, judged

STEPS = (PlanStep("a", "A"), PlanStep("b", "B", ("a",)), PlanStep("c", "C", ("b",)))
PARTS = tuple(trail.Part(step.id, step.task, step.after, step.id) for step in STEPS)
DIVIDED = outcomes.Planned(REF, steps=STEPS)
GATHERED = trail.Gathered((Integrated("c", "c" * 40),))
MERGED = outcomes.Merged(change(1), outcomes.Planned(REF), "", ("db/a.py",))


def ended(name, commit=True):
    return trail.PartEnded(name, name * 40 if commit else None, Decimal(0))


@pytest.fixture
def parent():
    history = History()
    assert history.add(BASELINED, DIVIDED) == Divide(steps=STEPS)
    assert history.add(trail.Split(PARTS)) == Follow(PARTS)
    return history


def test_steps_that_may_not_fit_go_on_with_an_approval_or_a_higher_budget_and_words_go_to_the_planner():
    def after(text, **fields):
        history = History()
        history.add(BASELINED, DIVIDED, trail.Asked("approval", (), REF, None, Decimal(9), Decimal(2)))
        return history.add(trail.Answered(*PERSON, 4, text, **fields))

    funded = Divide(steps=STEPS, is_funded=True)
    assert after("", approved=True) == after("", approved=False, budget_usd=Decimal(9)) == funded
    assert after("Leave the export out", approved=False) == run("plan")


def test_a_step_that_changed_nothing_passes_on_the_work_before_it(parent):
    parent.add(ended("a"), ended("b", commit=False))
    assert [one.id for one in family.ended_before(parent.state, ["b"], nearest=True)] == ["a", "b"]
    assert [one.outcome for one in family.results(parent.state, "c")] == ["delivered", "no_change"]


def test_with_no_work_from_any_step_there_is_only_a_report(parent):
    assert parent.add(*(ended(name, commit=False) for name in "abc"), trail.Gathered(())) == Conclude()


def test_a_whole_that_keeps_being_rejected_reaches_a_person_after_the_corrections(parent):
    parent.add(*map(ended, "abc"))
    reached = []
    for name in "def":
        reached.append(parent.add(GATHERED, MERGED, *judged(1, False)[1:]))
        if name != "f":
            parent.add(DIVIDED, trail.Split((trail.Part(name, name),)), ended(name))
    assert reached == [run("plan"), run("plan"), Escalate("cycle_cap")]


def test_the_builder_may_add_files_beside_merged_work_that_fails(parent):
    assert parent.add(*map(ended, "abc"), GATHERED, MERGED, outcomes.Verified(change(1), "failed")) == run(
        "build"
    )
    assert parent.state.planned.files_to_modify == ("db/a.py", "db/")


def test_steps_end_while_the_parent_waits_at_the_cap_and_a_raise_elsewhere_ends_the_wait(parent):
    assert isinstance(parent.add(trail.Escalated("budget", "", REF, "task"), ended("a")), Wait)
    assert parent.add(trail.Shared(Decimal(5), None)) == Follow(PARTS[1:])


def test_accepted_steps_are_merged_and_tested_but_not_reviewed(parent):
    assert parent.add(ended("a"), trail.Accepted(*PERSON, 5)) == Follow(PARTS[1:])
    parent.add(*(replace(ended(name, commit=False), cancelled=True) for name in "bc"), GATHERED, MERGED)
    assert parent.add(outcomes.Verified(change(1), "passed")) == Deliver(accepted=True)
    assert parent.state.left_out == PARTS[1:]


def test_a_corrected_command_ends_only_the_waits_that_were_for_the_tests():
    corrected = trail.Shared(Decimal(2), "pytest")
    broken, rejected = History(kind="step", family="p"), History(kind="step", family="p", max_corrections=0)
    broken.add(outcomes.Baselined("0" * 40, replace(GREEN, outcome="cannot_start")))
    assert broken.add(trail.Escalated("environment", "", REF), corrected) == run("baseline")
    rejected.add(BASELINED, replace(PLANNED, test_files=()), *judged(1, False))
    assert isinstance(rejected.add(trail.Escalated("cycle_cap", "", REF), corrected), Wait)


def test_accepting_the_steps_approves_no_altered_test_that_was_never_shown(parent):
    edits = (outcomes.GuardedEdit("test_a.py", "1" * 40, "it is changed"),)
    parent.add(*map(ended, "abc"), GATHERED, trail.Accepted(*PERSON, 8), MERGED)
    assert parent.add(outcomes.Verified(change(1), "passed", guarded=edits)) == Ask("approval", edits=edits)
    assert parent.answer("", approved=True) == Deliver(accepted=True)
