"""Checks a person's answer against where the task stands, and turns it into an entry."""

import re

from msgspec.structs import replace

from pizarra.flow.state import FamilyState, ReviewState
from pizarra.flow.steps import Ask, End, Follow, Publish, Wait
from pizarra.inbox import phrases, revisions
from pizarra.inbox.filled_notice import added_to
from pizarra.inbox.follow_ups import is_answered
from pizarra.inbox.split_order import parse_order
from pizarra.inbox.submission import Arrival
from pizarra.tasks.findings import panel_report
from pizarra.tasks.members import has_finished_steps, patch_of
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import dollars
from schemas.errors import Invalid
from schemas.inbox import Answer
from schemas.trail import Accepted, Answered, Asked, Cancelled, Escalated, Told
from text.decoding import typed_text
from text.escape import one_line

FromInboxEvent = Answered | Told | Accepted | Cancelled

# A shorter answer, such as "no" or "not sure", does not say what a new plan should change.
_WORDS_OF_A_CHANGE = 3


def as_meant(task: TaskRecord, answer: Answer) -> Answer:
    """An answer that is wholly a command, or a phrase that stands for one, is that command."""
    step = task.state.next
    if answer.command != "answer" or answer.verbatim or not isinstance(step, Wait) or answer.seq != step.seq:
        return answer
    text = answer.text
    if copied := re.fullmatch(rf"`?pizarra (\w+) {re.escape(task.id)}( --board \S+)?`?", text):
        text = copied[1]
    if _asks_for_approval(step) and phrases.is_one_of(phrases.APPROVE, text):
        return replace(answer, command="approve", text=text)
    if isinstance(step.event, Escalated) and phrases.is_one_of(phrases.ACCEPT, text):
        return replace(answer, command="accept")
    # "Should the button save or cancel?" is answered by one of its words.
    if isinstance(step.event, Asked) and phrases.mentions(phrases.CANCEL, " ".join(step.event.questions)):
        return answer
    if phrases.is_one_of(phrases.CANCEL, text):
        return replace(answer, command="cancel")
    if phrases.opens_with(phrases.CANCEL, text):
        raise Invalid(
            f'the answer opens with "cancel" and then goes on. To stop {task.id}, answer only "cancel"; '
            "to guide it, begin with other words"
        )
    return answer


def check(task: TaskRecord, answer: Answer) -> Wait | None:
    """The question that `answer` answers, if any. Raises Invalid if it does not fit the task."""
    state, step = task.state, task.state.next
    if answer.command == "revise":
        revisions.check(task)
        if not answer.text:
            raise Invalid("a revision needs text that says what to change")
        return None
    if answer.command == "dismiss":
        report = panel_report(task)
        is_critical = report and any(issue.severity == "critical" for issue in report.issues)
        if not (is_critical or (isinstance(step, End) and patch_of(task))):
            raise Invalid(
                f"{task.id} has no critical finding of a review, or patch, so there is none to dismiss"
            )
        return None
    if isinstance(step, End | Publish):
        late = f"{task.id} is already {step.state if isinstance(step, End) else 'being delivered'}"
        if answer.command in ("answer", "tell") and (task.is_delivering or is_answered(task)):
            late += "; `pizarra revise` follows it up"
        raise Invalid(late)
    if answer.command == "cancel":
        return None
    if answer.command == "tell":
        _check_guidance(task, answer)
        return None
    if answer.command == "accept" and isinstance(state, FamilyState):
        if not has_finished_steps(task):
            raise Invalid(
                f"no step of {task.id} is finished, so there is nothing to accept; wait, or cancel it"
            )
        if answer.seq is None or not isinstance(step, Wait) or answer.seq == step.seq:
            return step if isinstance(step, Wait) else None
    if isinstance(step, Follow):
        if (
            answer.command == "answer"
            and not answer.text
            and (answer.budget_usd, answer.test) != (None, None)
        ):
            return None
        if isinstance(state, FamilyState):
            raise Invalid(
                f"{task.id} asks nothing while its steps work; answer the step that asks, or use tell"
            )
        raise Invalid(f"{task.id} was split; answer its part {step.part.id}")
    if answer.test is not None and not (isinstance(step, Wait) and isinstance(step.event, Escalated)):
        raise Invalid(f"{task.id} has not escalated, so its test command cannot be changed")
    if answer.command == "answer" and not answer.text and answer.test is None:
        if answer.budget_usd is None:
            raise Invalid("the answer is empty; write it after `text:`, or at the end of the file")
        if not (isinstance(step, Wait) and _is_about_money(step)):
            return None
    if not isinstance(step, Wait):
        raise Invalid(f"{task.id} is not waiting for anyone; the answer is stale")
    if answer.seq != step.seq and (answer.seq or answer.text or answer.command != "answer"):
        if answer.seq is None:
            raise Invalid(f"the answer names no question, so it may be stale; add `seq: {step.seq}` to it")
        raise Invalid(
            f"the answer is stale: it names entry {answer.seq}, and {task.id} waits at seq {step.seq}"
        )
    is_over_budget = isinstance(step.event, Escalated) and step.event.cap == "task"
    is_over_budget |= _is_estimate(step) and answer.command == "answer" and not answer.text
    if is_over_budget and answer.budget_usd is not None and dollars(answer.budget_usd) <= state.budget_usd:
        raise Invalid(
            f"${answer.budget_usd:g} does not raise the budget of {task.id}, which is "
            f"${state.budget_usd:.4f}; give a higher one, or cancel the task"
        )
    if answer.command == "accept" and not (isinstance(step.event, Escalated) and state.has_work):
        raise Invalid(f"{task.id} has no escalated work to accept; answer it or cancel it")
    if answer.command == "approve":
        _check_approval(task, step, answer)
    _order(task, step, answer.text)
    return step


def _is_about_money(asked: Wait) -> bool:
    return _is_estimate(asked) or (isinstance(asked.event, Escalated) and asked.event.reason == "budget")


def _is_estimate(asked: Wait) -> bool:
    return isinstance(asked.event, Asked) and asked.event.estimate_usd is not None


def _check_approval(task: TaskRecord, asked: Wait, answer: Answer) -> None:
    if isinstance(asked.event, Escalated):
        raise Invalid(f"{task.id} has escalated, and waits for no approval; answer, accept or cancel it")
    if not _asks_for_approval(asked):
        raise Invalid(f"{task.id} waits for an answer, and not for an approval; answer it or cancel it")
    if answer.text and not phrases.is_one_of(phrases.APPROVE, answer.text):
        raise Invalid("approve takes no text, since no agent would read it; to ask for a change, use answer")


def _check_guidance(task: TaskRecord, answer: Answer) -> None:
    if not answer.text:
        raise Invalid("there is nothing to tell; give the guidance as text")
    if isinstance(task.state, ReviewState):
        raise Invalid(f"{task.id} is a review, which takes no guidance once begun; use `review --about`")
    if task.is_delivering:
        raise Invalid(f"{task.id} is already being delivered; `pizarra revise` follows it up")


def to_event(task: TaskRecord, answer: Answer, arrival: Arrival, by: str) -> FromInboxEvent:
    asked = check(task, answer)
    origin = (arrival.ticket, one_line(by)[:200], arrival.save(task.board, task.id))
    if answer.command == "cancel":
        return Cancelled(*origin)
    if answer.command == "tell":
        return Told(*origin, answer.text)
    if answer.command == "accept":
        return Accepted(*origin, asked.seq if asked else len(task.trail.entries))
    budget = None if answer.budget_usd is None else dollars(answer.budget_usd)
    if asked is None:
        return Answered(*origin, None, "", budget, approved=False, test=answer.test)
    order = _order(task, asked, answer.text)
    is_approved, unclear = answer.command == "approve", is_unclear(asked, answer)
    return Answered(*origin, asked.seq, answer.text, budget, order, is_approved, unclear, answer.test)


def is_unclear(asked: Wait, answer: Answer) -> bool:
    """Words that do not approve either go to the planner or are asked about again, which costs nothing."""
    if answer.command != "answer" or not _asks_for_approval(asked):
        return False
    if _is_estimate(asked) and not answer.text:
        return False  # It raises the budget.
    if asked.cause.hazard and asked.cause.hazard.kind == "cancelled":
        return True  # There is no plan to change: the task goes on without that work, or it does not.
    if answer.verbatim:
        return False
    if phrases.opens_with(phrases.APPROVE, answer.text):
        return not phrases.mentions(("but", "pero"), answer.text)
    return len(answer.text.split()) < _WORDS_OF_A_CHANGE


def _asks_for_approval(asked: Wait) -> bool:
    return isinstance(asked.cause, Ask) and asked.cause.waiting_for == "approval"


def written_in(task: TaskRecord, answer: Answer, body: str) -> str:
    """What the person added to the text of the `needs-you/` file, or wrote in its place."""
    entries = task.trail.entries
    shown = ""
    if answer.seq and answer.seq <= len(entries):
        asked = entries[answer.seq - 1].event
        if isinstance(asked, Asked | Escalated):
            shown = typed_text(task.text(asked.notice).encode())
    return added_to(shown, body)


def _order(task: TaskRecord, asked: Wait, text: str) -> tuple[int, ...] | None:
    if not (isinstance(asked.event, Asked) and asked.event.waiting_for == "split"):
        return None
    count = len(task.proposed_parts)
    order = parse_order(text, count)
    if order is None:
        example = ", ".join(map(str, range(1, count + 1)))
        raise Invalid(
            f'"{text[:60]}" is no order of the {count} parts; give one like "{example}", or "all together"'
        )
    return () if order == "together" else order
