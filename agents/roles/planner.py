"""The planner reads the repository, then plans, asks or answers. It cannot write."""

import re
from functools import partial
from typing import Any

from msgspec.structs import asdict, replace

from agents.model.structured import read_reply, reply_schema
from agents.runtime.consulted import consulted
from agents.runtime.conversation import converse
from agents.runtime.index.overview import MAX_CHARS, overview
from agents.runtime.prompting import house_rules, make_prompt, shown_files
from agents.runtime.step import Step, present
from schemas.base import Ref
from schemas.calls import Prompt
from schemas.errors import Invalid
from schemas.gates import GateResult
from schemas.inbox import Task
from schemas.outcomes import Planned, TestResults
from schemas.plan import Plan
from schemas.replies import PlanReply, SmallPlan
from workspace.git import paths
from workspace.git.draft import Draft, check_place
from workspace.git.history import recent_subjects

_TEST_FILE_CHARS = 2_500


def plan(step: Step) -> Planned:
    if step.item.keeps_plan and not step.item.planned and not step.item.guidance:
        return _inherited(step)
    base = Draft(step.store, step.base_tree)
    prompt, read = (_choice_prompt, _read_choice) if step.profile.plans_by_choice else (_prompt, _read)
    made = converse(step, partial(prompt, step, base), partial(read, step, base), base, _needless_question)
    ref = step.save("plan.json", made)
    if made.questions:
        return Planned(ref, questions=made.questions)
    planned = replace(_routed(step, ref, made), consulted=consulted(step, base))
    return _amended(step, planned) if step.item.blocker else planned


def _needless_question(made: Plan) -> str | None:
    """A small model fills every field: it asks what the request says, and often answers itself."""
    if not (made.questions and (made.answer or "").strip()):
        return None
    return (
        "Your questions would stop the work until a person answers. Keep only those that neither the request "
        'nor the code settles. If none is left, give the plan again with "questions": [] and "answer": null.'
    )


def _inherited(step: Step) -> Planned:
    """A small revision works in the files of the plan that it revises."""
    last, asked = step.load(present(step.item.parent_plan), Plan), (step.task.task,)
    made = Plan(asked, asked, last.files_to_modify, last.test_files)
    return replace(_routed(step, step.save("plan.json", made), made), inherited=True)


def _routed(step: Step, ref: Ref, made: Plan) -> Planned:
    # What is done to a test is judged on the diff, by the verifier. The runner's configuration cannot wait:
    # the agents would run under it.
    runners = [p for p in made.files_to_modify + made.test_files if step.is_check(p)]
    allowed = paths.matching(step.task.allow, runners)
    protected = tuple(path for path in runners if path not in allowed)
    choice = (made.design_choice or "").strip() or None
    return Planned(ref, made.files_to_modify, made.test_files, protected=protected, design_choice=choice)


def _amended(step: Step, new: Planned) -> Planned:
    """After a blocker, the work on the files that stay planned is kept."""
    old, files = present(step.item.planned), step.store.files(step.tree)
    sources, tests = step.writable(new.files_to_modify), step.writable(new.test_files)
    changed = [file.path for file in step.store.changes(step.base_tree, step.tree)]
    tree = step.store.edit(step.base_tree, {p: files.get(p) for p in changed if p in sources or p in tests})
    stays = all(path in sources for path in old.files_to_modify) and all(p in tests for p in old.test_files)
    grows = not {*new.files_to_modify, *new.test_files} <= {*old.files_to_modify, *old.test_files}
    return replace(new, kept=step.change(tree), adds_only=stays and grows)


def _prompt(step: Step, base: Draft) -> Prompt:
    index = overview(step.store, step.base_tree, _all_said(step))
    # Small files that are shown at once save the dearest model a turn of reading them.
    room = min(4_000, MAX_CHARS - len(index.text)) if step.profile.uses_tools else 12_000
    run = present(step.item.baselined).run
    return make_prompt(
        step,
        PlanReply,
        index=index.text,
        shown=shown_files(base, index.relevant[:4], room),
        rules=house_rules(step, base, index.relevant[:4]),
        subjects=recent_subjects(step.store.repo, step.item.base),
        analysis=step.load(step.item.reflected.result, GateResult) if step.item.reflected else None,
        on_base=step.load(run.results, TestResults) if run and run.outcome == "failed" else None,
        whole_request=step.load(step.item.whole_request, Task).task if step.item.whole_request else None,
        parent_plan=step.text(step.item.parent_plan) if step.item.parent_plan else None,
    )


def _choice_prompt(step: Step, base: Draft) -> Prompt:
    """The embedded model plans well only as a choice among a few files."""
    index = overview(step.store, step.base_tree, _all_said(step), max_chars=1500)
    named = re.findall(r"(?<![\w./-])\w[\w/-]*\.[a-z]{1,4}\b(?![(.]\w)", _all_said(step))
    new = [name for name in named if not any(path.endswith(name) for path in base.files)]
    choices = [*(index.relevant or list(base.files)[:25]), *new]
    choices = [path for path in choices if not (step.is_test(path) or step.is_check(path))]
    choices = paths.matching(step.task.files or ["*"], choices)[:8]
    schema: dict[str, Any] = reply_schema(SmallPlan)
    for name, field in schema["properties"].items():
        # Given room for more, it repeats itself or invents work.
        field |= {"minItems": 1, "maxItems": 1}
        if name == "files_to_modify":
            field["maxItems"] = min(max(len(set(named) & set(choices)), 1), 3)
            field["items"] |= {"enum": list(dict.fromkeys(choices))} if choices else {}
    return make_prompt(step, schema, index=index.text, rules=house_rules(step, base))


def _all_said(step: Step) -> str:
    return "\n".join([step.asked, *step.task.files])


def _read_choice(step: Step, base: Draft, text: str) -> Plan:
    chosen = read_reply(SmallPlan, text)
    tests = _nearest_test(step, base, chosen.files_to_modify) if step.profile.uses_tools else ()
    made = Plan(chosen.subtasks, chosen.acceptance_criteria, chosen.files_to_modify, tests)
    return _checked(step, base, made)


def _nearest_test(step: Step, base: Draft, sources: tuple[str, ...]) -> tuple[str, ...]:
    """The test file that is most about these sources, if the tester can be shown it whole."""
    relevant = overview(step.store, step.base_tree, "\n".join([*sources, _all_said(step)])).relevant
    tests = [path for path in relevant if step.is_test(path) and not step.is_check(path)]
    return tuple(shown_files(base, paths.matching(step.task.files or ["*"], tests)[:1], _TEST_FILE_CHARS))


def _read(step: Step, base: Draft, text: str) -> Plan:
    made = Plan(**asdict(read_reply(PlanReply, text)))
    if questions := tuple(question for question in made.questions if question.strip()):
        return replace(made, questions=questions)
    made = _checked(step, base, made)
    # No file has two authors, and a new test is the tester's wherever the plan lists it.
    sources, tests = made.files_to_modify, made.test_files
    moved = tuple(p for p in sources if step.is_test(p) and (p in tests or p not in base.files))
    sources = tuple(path for path in sources if path not in moved)
    tests = tuple(path for path in dict.fromkeys(tests + moved) if path not in sources)
    return replace(made, files_to_modify=sources, test_files=tests)


def _checked(step: Step, base: Draft, made: Plan) -> Plan:
    sources, tests = (
        tuple(dict.fromkeys(_planned_path(step, base, path) for path in named))
        for named in (made.files_to_modify, made.test_files)
    )
    if not (sources or tests or (made.answer or "").strip()):
        raise Invalid("a plan needs files_to_modify, test_files, questions or an answer")
    criteria = tuple(dict.fromkeys(step.task.acceptance + made.acceptance_criteria))
    return replace(
        made, acceptance_criteria=criteria, files_to_modify=sources, test_files=tests, questions=()
    )


def _planned_path(step: Step, base: Draft, given: str) -> str:
    """A folder keeps its slash. The task's `files` bound it when a file in it is written."""
    path = paths.clean(given)
    if given.endswith("/") and step.profile.uses_tools:
        check_place(f"{path}/*", base.files)
        return f"{path}/"
    check_place(path, base.files)
    if step.task.files and not paths.matching(step.task.files, [path]):
        raise Invalid(f"the task allows only files that match {', '.join(step.task.files)}, not {path}")
    return path
