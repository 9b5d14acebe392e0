"""The flow, with no process and no file."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pizarra.flow import lifecycle
from pizarra.flow.change import MAX_AMENDMENTS
from pizarra.flow.steps import Ask, Conclude, Deliver, End, Escalate, Publish, Run, Wait
from schemas import config, outcomes, trail
from schemas.base import Reason, Ref
from schemas.gates import Question

REF = Ref("tasks/t/artifacts/a", "0" * 64, 0)
PERSON = ("ticket", "someone", REF)


class Walk:
    """Plays the supervisor, with results that Hypothesis chooses."""

    def __init__(self, choose):
        self.choose = choose
        self.cap, self.tests_decide = choose([2, 0, 1, 3]), choose([False, False, True])
        self.has_tests = choose([True, True, False])
        models = config.ModelPolicy("anthropic", {}, False, self.tests_decide)
        tests = config.TestPolicy("test", None, (), None, False, None, (), 60, "off")
        about = ("t.md", "Title", "en", REF, "/repo", "0" * 40, None, choose([True, False]))
        self.entries = []
        first = trail.Submitted(*PERSON, *about, Decimal(2), Decimal(20), self.cap, models, tests)
        self.add(replace(first, flow=lifecycle.FLOW, kind="change"))

    def add(self, event, work=None):
        seq = len(self.entries) + 1
        entry = trail.Entry(seq, datetime.now(UTC), "actor", trail.kind_of(event), None, "t", event, work)
        self.entries.append(entry)
        self.state = lifecycle.advance(self.state, entry) if seq > 1 else lifecycle.state_of(self.entries)

    def until_rest(self):
        """The kinds of the entries written before the task ends or waits."""
        start = len(self.entries)
        while not isinstance(step := self.state.next, End | Wait):
            assert len(self.entries) - start < 40 * (self.cap + 2), "the flow does not end"
            if isinstance(step, Run) and self.choose([False] * 30 + [True]):
                tests = replace(self.state.tests, timeout_s=self.state.tests.timeout_s + 1)
                self.add(trail.Reconfigured(self.state.models, tests))
                assert set(self.state.crashes) <= set(self.state.next.works)
            elif isinstance(step, Run):
                self.add(self.result(step.works[0].job), step.works[0])
            else:
                self.add(self.own(step))
        return [entry.kind for entry in self.entries[start:]]

    def own(self, step):
        match step:
            case Ask():
                return trail.Asked(step.waiting_for, (), REF)
            case Escalate():
                return trail.Escalated(step.reason, "", REF)
            case Deliver():
                flags = (self.state.is_tested, self.state.is_approved, step.accepted)
                return trail.Delivering("0" * 40, self.state.change.tree, "b", "a", "e", "d", "m", *flags)
            case Publish():
                return trail.Delivered("b", "0" * 40, "", REF)
            case Conclude():
                return trail.Concluded(REF)
        raise AssertionError(step)

    def result(self, job):
        choose, change = self.choose, self.state.change
        match choose([""] * 20 + ["crash", "crash", "fail"]):
            case "crash":
                return trail.Crashed("killed")
            case "fail":
                return outcomes.Failed(choose(get_args(Reason)), "")
        match job:
            case "reflect":
                asks = choose([(), (Question("What?", ()),)])
                return outcomes.Reflected(REF, "note", choose(["bug", "architecture"]), asks=asks)
            case "scope":
                return outcomes.Scoped(choose([(), (), ("a", "b")]))
            case "baseline":
                return outcomes.Baselined("0" * 40, self.run(choose(["passed"] * 8 + ["failed", "timeout"])))
            case "plan":
                files = (choose([("a.py",)] * 5 + [()]), choose([(), ("test_a.py",)]))
                return outcomes.Planned(
                    REF,
                    *files,
                    choose([()] * 9 + [("Why?",)]),
                    choose([()] * 9 + [("c",)]),
                    kept=change if self.state.blocker else None,
                    adds_only=bool(self.state.blocker) and choose([True, False]),
                )
            case "write_tests" | "build":
                tree = choose("123450")
                made = outcomes.Change(tree * 40, REF, (outcomes.FileChange("a.py", 1, 1),) * (tree != "0"))
                kind = outcomes.Built if job == "build" else outcomes.TestsWritten
                return kind(made, "", choose([None] * 7 + ["blocked"]))
            case "pin":
                made = choose([change, replace(change, tree="6" * 40)])
                return outcomes.TestsWritten(made, "", extra=True)
            case "probe":
                return outcomes.Probed(self.run("failed"), True)
            case "verify":
                result = choose(["passed", "failed"]) if self.has_tests else "untested"
                gutted = outcomes.GuardedEdit("test_a.py", change.tree, "")
                gap = outcomes.Proof(choose([0, 1]), (outcomes.SourceHunk("a.py", 1, 1),), ())
                proof = choose([None, gap]) if result == "passed" else None
                return outcomes.Verified(change, result, guarded=choose([(), (), (gutted,)]), proof=proof)
        return outcomes.Reviewed(
            change.tree, REF, choose([False, True]), choose([("a.py",), ("test_a.py",), ()])
        )

    def run(self, outcome):
        return outcomes.TestRun("test", outcome, 1, 0, True, REF, REF) if self.has_tests else None

    def decide(self):
        waiting = self.state.next
        answers = [
            trail.Answered(*PERSON, waiting.seq, text, order=(), approved=text == "yes")
            for text in ("yes", "try another way")
        ]
        can_accept = isinstance(waiting.event, trail.Escalated) and self.state.has_work
        accepts = [trail.Accepted(*PERSON, waiting.seq)] * can_accept
        self.add(self.choose([*answers, *answers, *accepts, trail.Cancelled(*PERSON)]))


def assert_delivery_was_earned(walk):
    events = [entry.event for entry in walk.entries]
    delivering = next(event for event in events if isinstance(event, trail.Delivering))
    edits = [n for n, event in enumerate(events) if isinstance(event, outcomes.Edited)]
    # The extra round alone may come to nothing.
    was_kept = walk.state.extra_round != "undone"
    last_edit = edits[0]
    for n in edits:
        is_extra = getattr(events[n], "extra", False)
        if not is_extra or (was_kept and events[n].change != events[last_edit].change):
            last_edit = n
    assert delivering.tree == events[last_edit].change.tree != "0" * 40
    since = {trail.kind_of(event): event for event in events[last_edit:]}
    assert delivering.accepted == ("accepted" in since)
    if not delivering.accepted:
        assert since["verified"].result == ("passed" if walk.has_tests else "untested")
        assert walk.has_tests if walk.tests_decide else since["reviewed"].approved
        assert since["verified"].change.tree == delivering.tree
        if walk.tests_decide and since["verified"].proof:
            assert since["verified"].proof.evidence != "none"
        assert set(since["verified"].guarded) <= set(walk.state.approved_edits)
    assert not (delivering.reviewed and walk.tests_decide)


@settings(max_examples=1500)
@given(st.randoms(use_true_random=True))
def test_any_results_end_within_the_caps_and_deliver_only_approved_work(dice):
    walk = Walk(dice.choice)
    for _ in range(6):
        kinds = walk.until_rest()
        rounds = walk.cap + 1 + MAX_AMENDMENTS
        assert kinds.count("built") <= rounds and kinds.count("planned") <= rounds + 1
        assert "crashed " * 4 not in " ".join(kinds)
        if isinstance(walk.state.next, End):
            break
        walk.decide()
    assert sum(getattr(entry.event, "extra", False) for entry in walk.entries) <= 1
    if walk.state.delivering:
        assert_delivery_was_earned(walk)
