"""The planner reads the repository, then plans, asks or answers. It cannot write."""

import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import asdict, replace

from agents.model.structured import read_reply, without
from agents.runtime.consulted import consulted
from agents.runtime.conventions import cut_for
from agents.runtime.conversation import converse
from agents.runtime.division import MAX_STEPS, checked_steps
from agents.runtime.index.overview import overview
from agents.runtime.prompting import house_rules, make_prompt, shown_files
from agents.runtime.step import Step
from schemas.base import Ref
from schemas.calls import Prompt
from schemas.errors import Invalid
from schemas.gates import GateResult
from schemas.inbox import Task
from schemas.outcomes import Planned, TestResults
from schemas.plan import Plan
from schemas.replies import PlanReply, Verdict
from schemas.work import PlanItem
from workspace.git import paths, trees
from workspace.git.collisions import collisions
from workspace.git.draft import Draft, check_place
from workspace.git.history import recent_subjects

PlanStep = Step[PlanItem]
_NAMED_CHARS = 12_000


def plan(step: PlanStep) -> Planned:
    return plan_with(step, index_prompt, read_plan)


def plan_with(
    step: PlanStep, prompt: Callable[[PlanStep, Draft], Prompt], read: Callable[[PlanStep, Draft, str], Plan]
) -> Planned:
    item = step.item
    if item.keeps_plan and item.parent_plan and not item.planned and not item.guidance:
        return _inherited(step, item.parent_plan)
    base = Draft(step.store, _start(step))
    made = converse(step, partial(prompt, step, base), partial(read, step, base), base, _needless_question)
    ref = step.save("plan.json", made)
    if made.questions:
        return Planned(ref, questions=made.questions)
    planned = replace(_routed(step, ref, made), consulted=consulted(step, base))
    if item.blocker and item.planned and not made.steps:
        return _amended(step, item.planned, planned)
    return planned


def _start(step: PlanStep) -> str:
    """A task that was divided is planned further on the work of its steps."""
    if step.item.is_divided:
        return step.tree
    return step.base_tree


def _needless_question(made: Plan) -> str | None:
    """A small model fills every field: it asks what the request says, and often answers itself."""
    if not (made.questions and (made.answer or "").strip()):
        return None
    return (
        "Your questions would stop the work until a person answers. Keep only those that neither the request "
        'nor the code settles. If none is left, give the plan again with "questions": [] and "answer": null.'
    )


def _inherited(step: PlanStep, parent_plan: Ref) -> Planned:
    """A small revision works in the files of the plan that it revises."""
    last, asked = step.load(parent_plan, Plan), (step.task.task,)
    made = Plan(asked, asked, last.files_to_modify, last.test_files)
    return replace(_routed(step, step.save("plan.json", made), made), inherited=True)


def _routed(step: PlanStep, ref: Ref, made: Plan) -> Planned:
    # What is done to a test is judged on the diff, by the verifier. The runner's configuration cannot wait:
    # the agents would run under it.
    runners = [p for p in made.files_to_modify + made.test_files if step.is_check(p)]
    allowed = paths.matching(step.task.allow, runners)
    protected = tuple(path for path in runners if path not in allowed)
    base, limit = Draft(step.store, step.base_tree), step.sizes.conventions_chars
    choice = (made.design_choice or "").strip() or None
    return Planned(
        ref,
        made.files_to_modify,
        made.test_files,
        protected=protected,
        design_choice=choice,
        steps=made.steps,
        cut_conventions=cut_for(base, made.files_to_modify + made.test_files, limit),
    )


def _amended(step: PlanStep, old: Planned, new: Planned) -> Planned:
    """After a blocker, the work on the files that stay planned is kept."""
    files = step.store.files(step.tree)
    sources, tests = step.writable(new.files_to_modify), step.writable(new.test_files)
    changed = [file.path for file in step.store.changes(step.base_tree, step.tree)]
    tree = step.store.edit(step.base_tree, {p: files.get(p) for p in changed if p in sources or p in tests})
    stays = all(path in sources for path in old.files_to_modify) and all(p in tests for p in old.test_files)
    grows = not {*new.files_to_modify, *new.test_files} <= {*old.files_to_modify, *old.test_files}
    return replace(new, kept=step.change(tree), adds_only=stays and grows)


def index_prompt(step: PlanStep, base: Draft, room: int | None = None) -> Prompt:
    """A planner with no tools gets `room` for the likeliest files. Any other finds what is not named."""
    index = overview(step.store, _start(step), all_said(step))
    preloaded = _named_files(base, all_said(step)) if room is None else index.relevant[:4]
    item, run = step.item, step.item.baselined.run
    analysis = on_base = whole_request = parent_plan = verdict = None
    if item.reflected:
        analysis = step.load(item.reflected.result, GateResult)
    if run and run.outcome == "failed":
        on_base = step.load(run.results, TestResults)
    if item.whole_request:
        whole_request = step.load(item.whole_request, Task).task
    if item.parent_plan:
        parent_plan = step.text(item.parent_plan)
    last_plan = None
    if item.planned and not item.planned.questions:
        last_plan = step.text(item.planned.plan)
    if item.is_divided and item.reviewed:
        verdict = step.load(item.reviewed.verdict, Verdict)
    schema = step.schema(PlanReply)
    if not item.may_divide:
        schema = without(schema, "steps")
    return make_prompt(
        step,
        schema,
        index=index.text,
        shown=shown_files(base, preloaded, room or _NAMED_CHARS),
        rules=house_rules(step, Draft(step.store, step.base_tree), preloaded),
        subjects=recent_subjects(step.store.repo, step.item.base),
        analysis=analysis,
        on_base=on_base,
        whole_request=whole_request,
        parent_plan=parent_plan,
        verdict=verdict,
        last_plan=last_plan,
        max_steps=MAX_STEPS,
    )


def _named_files(base: Draft, request: str) -> list[str]:
    """Those named by their path, or by an end of it that no other file has."""
    named = []
    for word in dict.fromkeys(re.findall(r"[\w./@+\[\]-]+", request)):
        name = word.rstrip(".").strip("[]").removeprefix("./").removeprefix("@")
        if name in base.files:
            named.append(name)
        elif "." in name:
            found = [path for path in base.files if path.endswith(f"/{name}") or name.endswith(f"/{path}")]
            if len(found) == 1:
                named += found
    return list(dict.fromkeys(named))


def all_said(step: PlanStep) -> str:
    return "\n".join([step.asked, *step.task.files])


def read_plan(step: PlanStep, base: Draft, text: str, *, allows_folders: bool = True) -> Plan:
    made = Plan(**asdict(read_reply(PlanReply, text)))
    if questions := tuple(question for question in made.questions if question.strip()):
        return replace(made, questions=questions, steps=())
    if made.steps:
        return _divided(step, made)
    made = checked(step, base, made, allows_folders=allows_folders)
    # No file has two authors, and a new test is the tester's wherever the plan lists it.
    sources, tests = made.files_to_modify, made.test_files
    moved = tuple(p for p in sources if step.is_test(p) and (p in tests or p not in base.files))
    sources = tuple(path for path in sources if path not in moved)
    tests = tuple(path for path in dict.fromkeys(tests + moved) if path not in sources)
    return replace(made, files_to_modify=sources, test_files=tests)


def _divided(step: PlanStep, made: Plan) -> Plan:
    if step.item.is_step:
        raise Invalid("this task is a step, and a step cannot be divided again; give files and no steps")
    if not step.item.may_divide:
        raise Invalid("this task cannot be divided; give files and no steps")
    if made.files_to_modify or made.test_files:
        raise Invalid(
            "a plan has either steps or files; with steps, leave files_to_modify and test_files empty"
        )
    steps = checked_steps(made.steps, [one.name for one in step.item.steps])
    return replace(made, acceptance_criteria=_criteria(step, made), steps=steps, questions=(), answer=None)


def _criteria(step: PlanStep, made: Plan) -> tuple[str, ...]:
    return tuple(dict.fromkeys(step.task.acceptance + made.acceptance_criteria))


def checked(step: PlanStep, base: Draft, made: Plan, *, allows_folders: bool) -> Plan:
    planned_path = partial(_planned_path, step, base, allows_folders)
    sources = tuple(dict.fromkeys(map(planned_path, made.files_to_modify)))
    tests = tuple(dict.fromkeys(map(planned_path, made.test_files)))
    if not (sources or tests or (made.answer or "").strip()):
        raise Invalid("a plan needs files_to_modify, test_files, questions or an answer")
    _check_names(base, sources + tests)
    return replace(
        made,
        acceptance_criteria=_criteria(step, made),
        files_to_modify=sources,
        test_files=tests,
        questions=(),
    )


def _check_names(base: Draft, planned: tuple[str, ...]) -> None:
    """A planned file may be renamed away, but the editors could not mend a collision with any other."""
    folders = tuple(name for name in planned if name.endswith("/"))
    old_folders = {f"{folder}/" for folder in trees.folders_above(base.files)}
    staying = [path for path in base.files if path not in planned and not path.startswith(folders)]
    new = [name.rstrip("/") for name in planned if name not in base.files and name not in old_folders]
    for fault in collisions(base.files, staying + new).values():
        raise Invalid(f"{fault}, for which the plan needs both names")


def _planned_path(step: PlanStep, base: Draft, allows_folders: bool, given: str) -> str:
    """A folder keeps its slash. The task's `files` bound it when a file in it is written."""
    path = paths.clean(given)
    if given.endswith("/") and allows_folders:
        check_place(f"{path}/*", base.files)
        return f"{path}/"
    check_place(path, base.files)
    if step.task.files and not paths.matching(step.task.files, [path]):
        raise Invalid(f"the task allows only files that match {', '.join(step.task.files)}, not {path}")
    return path
