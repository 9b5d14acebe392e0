"""Checks a person's answer against where the task stands, and turns it into an entry."""

import re

from msgspec.structs import replace

from agents.gates.prose import plain
from blackboard.text import typed_text
from pizarra.flow.state import Ask, DiffReview, End, Follow, Publish, Wait
from pizarra.supervisor.intake import revisions
from pizarra.supervisor.intake.agreement import reading, reading_to_go_without
from pizarra.supervisor.intake.filled_notice import added_to
from pizarra.supervisor.intake.order import parse_order
from pizarra.supervisor.intake.submission import Arrival
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import dollars
from pizarra.text.escape import one_line
from schemas.errors import Invalid
from schemas.inbox import Answer
from schemas.trail import Accepted, Answered, Asked, Cancelled, Escalated, Told

FromInboxEvent = Answered | Told | Accepted | Cancelled

_CANCEL = "cancel|cancell?ed|abort|cancela(r|l[ao])?|cancelad[ao]|aborta(r)?"
_STOP = "stop|deten(l[ao]|er|erl[ao])?"
_ACCEPT = "accept(ed)?|acepta(r|l[ao])?|acepto|aceptad[ao]"
_COURTESY = (
    "please|just|pizarra|it|this|the|task|work|as|is|thanks|por|favor|la|esta|esto|tarea|tal|cual|gracias"
)


def as_meant(task: TaskRecord, answer: Answer) -> Answer:
    """An answer that only names a command is that command, and not guidance for a model."""
    step = task.state.next
    if answer.command != "answer" or not isinstance(step, Wait) or answer.seq != step.seq:
        return answer
    text = re.sub(rf"(?<=\s){re.escape(task.id)}(\s+--board\s.*)?`?$", "", answer.text)
    said = " ".join(word for word in plain(text).split() if not re.fullmatch(_COURTESY, word))
    questions = " ".join(step.event.questions) if isinstance(step.event, Asked) else ""
    # "Should the button save or cancel?" is answered by one of its words.
    if "?" in text or re.search(rf"\b({_CANCEL}|{_STOP})\b", plain(questions)):
        return answer
    if re.fullmatch(f"(no )?({_CANCEL}|{_STOP})", said) and not re.match(r"no\s", text.lower()):
        return replace(answer, command="cancel")
    if re.fullmatch(_ACCEPT, said) and isinstance(step.event, Escalated):
        return replace(answer, command="accept")
    if re.match(rf"({_CANCEL})( it)?([,;:!\n]|\.\s| [-\u2013\u2014] )", text.lower()):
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
    if isinstance(step, End | Publish):
        late = f"{task.id} is already {step.state if isinstance(step, End) else 'being delivered'}"
        raise Invalid(
            late + "; `pizarra revise` follows it up" * (answer.command == "tell" and bool(state.delivering))
        )
    if answer.command == "cancel":
        return None
    if answer.command == "tell":
        _check_guidance(task, answer)
        return None
    if answer.test is not None and not (isinstance(step, Wait) and isinstance(step.event, Escalated)):
        raise Invalid(f"{task.id} has not escalated, so its test command cannot be changed")
    if isinstance(step, Follow):
        raise Invalid(f"{task.id} was split; answer its part {step.part.id}")
    if answer.command == "answer" and not answer.text and answer.test is None:
        if answer.budget_usd is None:
            raise Invalid("the answer is empty; write it after `text:`, or at the end of the file")
        if not (
            isinstance(step, Wait) and isinstance(step.event, Escalated) and step.event.reason == "budget"
        ):
            return None
    if not isinstance(step, Wait):
        raise Invalid(f"{task.id} is not waiting for anyone; the answer is stale")
    if answer.seq != step.seq and (answer.seq or answer.text or answer.command == "accept"):
        raise Invalid(
            f"the answer is stale: it names entry {answer.seq}, and {task.id} waits at seq {step.seq}"
        )
    is_over_budget = isinstance(step.event, Escalated) and step.event.cap == "task"
    if is_over_budget and answer.budget_usd is not None and dollars(answer.budget_usd) <= state.budget_usd:
        raise Invalid(
            f"${answer.budget_usd:g} does not raise the budget of {task.id}, which is "
            f"${state.budget_usd:.4f}; give a higher one, or cancel the task"
        )
    if answer.command == "accept" and not (isinstance(step.event, Escalated) and state.has_work):
        raise Invalid(f"{task.id} has no escalated work to accept; answer it or cancel it")
    _order(task, step, answer.text)
    return step


def _check_guidance(task: TaskRecord, answer: Answer) -> None:
    if not answer.text:
        raise Invalid("there is nothing to tell; give the guidance as text")
    if isinstance(task.state.kind, DiffReview):
        raise Invalid(f"{task.id} is a review, which takes no guidance once begun; use `review --about`")
    if task.state.delivering:
        raise Invalid(f"{task.id} is already being delivered; `pizarra revise` follows it up")


def to_event(task: TaskRecord, answer: Answer, arrival: Arrival, by: str) -> FromInboxEvent:
    asked = check(task, answer)
    origin = (arrival.ticket, one_line(by)[:200], arrival.save(task.board, task.id))
    if answer.command == "cancel":
        return Cancelled(*origin)
    if answer.command == "tell":
        return Told(*origin, answer.text)
    if answer.command == "accept" and asked:
        return Accepted(*origin, asked.seq)
    budget = None if answer.budget_usd is None else dollars(answer.budget_usd)
    if asked is None:
        return Answered(*origin, None, "", budget, approved=False)
    order = _order(task, asked, answer.text)
    meant = at_approval(asked, answer.text)
    return Answered(
        *origin, asked.seq, answer.text, budget, order, meant == "yes", meant == "unclear", answer.test
    )


def at_approval(asked: Wait, text: str) -> str | None:
    """What the words mean, if it is an approval that is asked for."""
    cause = asked.cause
    if not (isinstance(cause, Ask) and cause.waiting_for == "approval"):
        return None
    return reading_to_go_without(text) if cause.hazard and cause.hazard.kind == "cancelled" else reading(text)


def written_in(task: TaskRecord, answer: Answer, body: str) -> str:
    """What the person added to the text of the `needs-you/` file, or wrote in its place."""
    entries = task.trail.entries
    asked = entries[answer.seq - 1].event if answer.seq and answer.seq <= len(entries) else None
    shown = typed_text(task.text(asked.notice).encode()) if isinstance(asked, Asked | Escalated) else ""
    return added_to(shown, body)


def _order(task: TaskRecord, asked: Wait, text: str) -> tuple[int, ...] | None:
    if not (isinstance(asked.event, Asked) and asked.event.waiting_for == "split"):
        return None
    count = len(task.state.parts)
    order = parse_order(text, count)
    if order is None:
        example = ", ".join(map(str, range(1, count + 1)))
        raise Invalid(
            f'"{text[:60]}" is no order of the {count} parts; give one like "{example}", or "all together"'
        )
    return () if order == "together" else order
