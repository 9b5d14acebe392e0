"""A plan as the board keeps it. It differs from the planner's reply in that old ones must always load."""

from schemas.base import Message


class PlanStep(Message, frozen=True):
    """One task out of a large request."""

    id: str
    task: str
    after: tuple[str, ...] = ()


class Plan(Message, frozen=True):
    """What will be done, in which files; or questions; or a plain answer. A new field needs a default."""

    subtasks: tuple[str, ...] = ()
    acceptance_criteria: tuple[str, ...] = ()
    files_to_modify: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    answer: str | None = None
    commit_message: str | None = None
    cause: str | None = None
    follow_ups: tuple[str, ...] = ()
    design_choice: str | None = None
    steps: tuple[PlanStep, ...] = ()
