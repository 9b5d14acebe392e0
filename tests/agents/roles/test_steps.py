"""What the agents are told, and may answer, when a request is done in steps."""

import pytest
from msgspec.structs import replace

from agents import jobs
from agents.model.access import model_access
from agents.roles import reviewer
from agents.runtime.family import ended_steps
from agents.runtime.step import Step
from blackboard import artifacts
from schemas.base import Work
from schemas.config import Config
from schemas.family import StepResult
from schemas.inbox import Task
from schemas.outcomes import Baselined, Merged, NewFindings, Planned, Reviewed, Verified
from schemas.plan import Plan, PlanStep
from schemas.replies import Issue, Verdict
from schemas.work import BuildItem, EditItem, PlanItem, ReviewItem
from tests.support import script
from tests.support.api import final

STEPS = (PlanStep("store", "Keep the notes."), PlanStep("cli", "List them."), PlanStep("web", "Serve them."))
DONE = StepResult("store", "Keep the notes.", "delivered", "Added Store.", ("store.py",))
MORE = [{"id": "sort", "task": "Sort them.", "after": ["store"]}]


class Feature:
    def __init__(self, bench, api):
        self.bench, self.api = bench, api
        self.whole = self.save("task.json", Task(task="Build the notes feature."))
        self.division = self.save("plan.json", Plan(acceptance_criteria=("Notes are sorted",), steps=STEPS))
        self.planned = Planned(self.save("own.json", Plan(files_to_modify=("calc.py",))), ("calc.py",))
        self.shared = {
            "task_id": "notes",
            "step": 1,
            "attempt": 1,
            "repo": str(bench.world.repo),
            "base": bench.world.git("rev-parse", "HEAD"),
            "lang": "en",
            "request": self.whole,
            "tests": bench.policy(),
            "baselined": Baselined(bench.base, None),
            "change": None,
        }

    def save(self, name, content):
        return artifacts.save(self.bench.board, "notes", name, content)

    def change(self, files):
        item = BuildItem(**self.shared, work=Work("merge"))
        return Step(self.bench.board, item, lambda: True).change(self.bench.edited(files))

    def run(self, kind, job, reply, profile="full", **fields):
        model = replace(model_access(Config(), "builder", ""), profile=profile)
        given = {"attachments": (), "findings": None, "parent_plan": None, "planned": None, "grant_usd": 9}
        item = kind(**self.shared | given | fields, work=Work(job), model=model)
        self.api.roles[item.role] = reply
        outcome = jobs.perform(Step(self.bench.board, item, lambda: True))
        return outcome, self.api.of(item.role)

    def plan(self, reply, **fields):
        return self.run(PlanItem, "plan", reply, keeps_plan=False, reflected=None, blocker=None, **fields)

    def review(self, reply, change, merged=None, **fields):
        fields |= {"planned": self.planned, "probed": None, "verified": Verified(change, "untested")}
        return self.run(ReviewItem, "review", reply, change=change, merged=merged, **fields)

    def review_whole(self, reply, files, mended=()):
        merged = Merged(self.change(files), replace(self.planned, files_to_modify=()), "", ())
        return self.review(
            reply, self.change(files | dict(mended)), merged, division=self.division, steps=(DONE,)
        )

    def as_step(self):
        own = self.save("step.json", Task(task="List them."))
        fields = {"whole_request": self.whole, "division": self.division, "steps": (DONE,)}
        return fields | {"request": own, "is_step": True}


@pytest.fixture
def feature(bench, api):
    return Feature(bench, api)


def in_steps(steps, **changes):
    return script.plan(**{"files_to_modify": [], "steps": steps} | changes)


def asked_for(request):
    return request.body["output_config"]["format"]["schema"]["properties"]


def test_steps_with_files_go_back_and_good_ones_are_kept(feature):
    steps = [{"id": "b", "task": "Two.", "after": ["a"]}, {"id": "a", "task": "One.", "after": None}]
    planned, seen = feature.plan(script.turns(script.plan(steps=steps), in_steps(steps)))
    assert planned.steps == (PlanStep("a", "One."), PlanStep("b", "Two.", ("a",)))
    assert "steps" in asked_for(seen[0])
    assert "either steps or files" in seen[1].text


@pytest.mark.parametrize("nothing", [None, False, ""])
def test_an_empty_value_is_no_steps(feature, nothing):
    planned, seen = feature.plan(script.plan(steps=nothing))
    assert (planned.files_to_modify, planned.steps, len(seen)) == (("calc.py",), (), 1)


@pytest.mark.parametrize("who", ["step", "part", "small"])
def test_who_may_not_divide_is_not_told_of_steps_and_is_refused_them(feature, who):
    fields = {"step": feature.as_step(), "part": {"whole_request": feature.whole}}.get(who, {})
    fields |= {"profile": "whole_files"} if who == "small" else {"may_divide": False}
    planned, seen = feature.plan(script.turns(in_steps(MORE), script.plan()), **fields)
    assert "steps" not in asked_for(seen[0])
    assert "Divide the work" not in seen[0].text
    assert "cannot be divided" in seen[1].text
    assert planned.files_to_modify == ("calc.py",)


def test_a_steps_reviewer_knows_the_whole_and_judges_the_step(feature):
    _, (seen,) = feature.review(script.APPROVE, feature.change({"a.py": "a = 1\n"}), **feature.as_step())
    for said in ("Build the notes feature.", "Added Store.", "web: Serve them.", "Judge only the step"):
        assert said in seen.prompt
    assert seen.prompt.count("List them.") == 1
    assert "criteria" not in asked_for(seen)


def test_fifty_long_steps_are_all_named_in_little_room():
    long = replace(DONE, text="word " * 5000, summary="word " * 5000, files=("a.py",) * 5000)
    text = ended_steps([replace(long, name=f"s{number}") for number in range(50)])
    assert len(text) < 25_000
    assert "s49 (done)" in text


def test_an_unmet_criterion_is_never_an_approval(feature):
    criteria = [{"criterion": "Notes are sorted", "met": False, "evidence": "list() keeps their order"}]
    reviewed, (seen,) = feature.review_whole(
        final(approved=True, issues=[], criteria=criteria), {"a.py": "1\n"}
    )
    assert not reviewed.approved
    (issue,) = artifacts.load(feature.bench.board, reviewed.verdict, Verdict).issues
    assert issue.description == "Not met: Notes are sorted (list() keeps their order)"
    assert "- Notes are sorted" in seen.prompt
    assert "criteria" in asked_for(seen)


def test_a_whole_that_is_too_large_loses_only_what_was_reviewed_before(feature, monkeypatch):
    monkeypatch.setattr(reviewer, "_WHOLE_CHARS", 3000)
    files = {"small.py": "small = 1\n", "big.py": "big = 1\n" * 200, "mended.py": "x = 1\n"}
    reviewed, (seen,) = feature.review_whole(script.APPROVE, files, {"mended.py": "mended = 1\n" * 200})
    assert (reviewed.approved, reviewed.clipped) == (True, ("big.py",))
    assert "+small = 1" in seen.prompt and "+mended = 1" in seen.prompt
    assert "+big = 1" not in seen.prompt and "too large to show whole" in seen.prompt


def test_the_second_plan_sees_the_verdict_and_the_merged_work(feature):
    change = feature.change({"notes.py": "def keep_notes():\n    pass\n"})
    verdict = feature.save("verdict.json", Verdict(False, (Issue("Nothing sorts.", "critical", None, None),)))
    fields = {"change": change, "reviewed": Reviewed(change.tree, verdict, False), "steps": (DONE,)}
    planned, (seen,) = feature.plan(in_steps(MORE), division=feature.division, **fields)
    assert planned.steps == (PlanStep("sort", "Sort them.", ("store",)),)
    for said in ("Nothing sorts.", "store (done)", "keep_notes"):
        assert said in seen.prompt


def test_the_builder_of_a_clean_merge_is_told_that_it_fails_and_of_no_conflict(feature):
    change = feature.change({"calc.py": script.FIXED})
    found = NewFindings("alembic heads", ("two heads",), ())
    fields = {"verified": Verified(change, "untested", findings=(found,)), "reviewed": None, "blocker": None}
    fields |= {"merged": Merged(change, Planned(feature.planned.plan), "", ()), "planned": feature.planned}
    _, seen = feature.run(EditItem, "build", script.writes(script.fresh_fix), change=change, **fields)
    for said in ("Git found no conflict.", "The merged work fails", "two heads"):
        assert said in seen[0].prompt
    assert "marker" not in seen[0].prompt
