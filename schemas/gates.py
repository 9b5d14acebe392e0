"""What the two gates say about a request."""

from typing import Annotated, Literal

from msgspec import Meta

from schemas.base import Message

Action = Literal["pass", "note", "clarify", "reformulate", "split"]
Category = Literal["architecture", "feature", "bug", "tests", "refactor", "review", "question", "mixed"]
Smell = Literal[
    "magic_words",
    "scope_creep",
    "implicit_context",
    "vague_improvement",
    "whole_system",
    "bug_without_repro",
    "performance_without_metric",
]
Grade = Annotated[int, Meta(ge=1, le=5)]


class Dimensions(Message, frozen=True):
    """How clear a request is, five ways, from 1 to 5."""

    clarity: Grade
    context: Grade
    constraints: Grade
    verifiability: Grade
    scope: Grade


class Question(Message, frozen=True):
    """One thing to ask, with choices where there are some."""

    text: str
    options: tuple[str, ...]

    def __str__(self) -> str:
        return self.text + "".join(f" ({number}) {option}" for number, option in enumerate(self.options, 1))


class ProposedQuestion(Message, frozen=True):
    """A fact that only the requester can supply, as a question."""

    text: str
    options: tuple[str, ...] | None = None


class GateReply(Message, frozen=True):
    """Five grades, with what to ask if the work must stop, or the parts if it is several things."""

    clarity: Grade
    context: Grade
    constraints: Grade
    verifiability: Grade
    scope: Grade
    questions: tuple[ProposedQuestion, ...] | None = None
    parts: tuple[str, ...] | None = None
    reformulation: str | None = None

    @property
    def grades(self) -> Dimensions:
        return Dimensions(self.clarity, self.context, self.constraints, self.verifiability, self.scope)


class GateResult(Message, frozen=True):
    """The judgement of one request. `score`, `dimensions` and `category` are null when it was skipped.

    `model` is the one that decided. If one was wanted and the rules decided, `model_failure` says why."""

    action: Action
    skipped: bool
    lang: Literal["en", "es", "other"]
    score: Annotated[float, Meta(ge=1, le=5)] | None
    context_bonus: Annotated[float, Meta(ge=0, le=1)]
    category: Category | None
    smells: tuple[Smell, ...]
    dimensions: Dimensions | None
    questions: Annotated[tuple[Question, ...], Meta(max_length=3)]
    reformulation: str
    parts: tuple[str, ...]
    confidence: str
    model: str = ""
    model_failure: str = ""
