"""Writes what people read, in the request's language: questions, escalations and reports."""

import re
import shlex
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from blackboard.calls import task_calls
from pizarra.flow.state import BuildState, ChangeState, FamilyState, IntegrationState, State
from pizarra.flow.steps import Ask, Escalate, Wait
from pizarra.tasks import demos, members
from pizarra.tasks.amount import Amount
from pizarra.tasks.assurance import Assurance, assurance_of
from pizarra.tasks.criteria import criteria_of
from pizarra.tasks.decision import gate_result
from pizarra.tasks.findings import standing_findings
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.remarks import remarks_of
from pizarra.tasks.summary import members_of
from schemas.base import Lang
from schemas.calls import Call
from schemas.outcomes import MAX_NAMES
from schemas.plan import Plan
from schemas.replies import Issue, Verdict
from schemas.review import Finding
from schemas.trail import Fault
from text import escape
from text.clipping import clip
from text.messages import message
from text.secrets import without_tokens
from workspace.git import paths


def question(task: TaskRecord, step: Ask) -> str:
    return _needs_you(task, _question(task, step, commands=True))


def escalation(task: TaskRecord, step: Escalate, calls: list[Call]) -> str:
    return _needs_you(task, _escalation(task, step, calls, commands=True))


def body(task: TaskRecord, wait: Wait, *, commands: bool) -> str:
    """A notice for the screen. With `commands`, it also says how to answer from a shell."""
    if isinstance(wait.cause, Ask):
        return _question(task, wait.cause, commands)
    return _escalation(task, wait.cause, list(task.listed_calls().values()), commands)


def explanation(state: State, step: Ask | Escalate, lang: Lang) -> str:
    return _render("explanation.txt", lang, state=state, step=step, hazard=step.hazard).strip()


def report(task: TaskRecord, calls: list[Call], commit: str, snapshot: str | None = None) -> str:
    return _about(task, "report.md", calls, commit=commit, snapshot=snapshot)


def conclusion(task: TaskRecord, calls: list[Call]) -> str:
    return _about(task, "conclusion.md", calls)


def for_forge(task: TaskRecord) -> str:
    """A finished task's report, without the commands that work only on this machine."""
    calls, delivered = list(task.listed_calls().values()), task.state.delivered
    if delivered:
        return _about(task, "report.md", calls, on_forge=True, commit=delivered.commit, snapshot=None)
    return _about(task, "conclusion.md", calls, on_forge=True)


def evidence(task: TaskRecord) -> str:
    """What a report opens with, for the work as it stands."""
    return _about(task, "evidence.md", [])


def progress(task: TaskRecord) -> str:
    """The plan, and what the agents have said that no report holds yet. Empty if there is no plan to tell."""
    if not isinstance(task.state, BuildState) or not task.state.planned:
        return ""
    if task.state.planned.files_to_modify or task.state.planned.test_files:
        return _about(task, "progress.md", [])
    return ""


def halted(task_id: str, fault: Fault) -> str:
    return _render("halted.md", "en", task_id=task_id, cause=fault.cause)


def paused(cause: str, *, is_outage: bool = False) -> str:
    return _render("outage.md" if is_outage else "paused.md", "en", cause=cause)


def _needs_you(task: TaskRecord, text: str) -> str:
    """The file that a person can fill in and move to the inbox."""
    return _render("needs_you.md", task.state.submitted.lang, task=task, body=text)


def _question(task: TaskRecord, step: Ask, commands: bool) -> str:
    if step.hazard:
        return _about(task, "hazard.md", [], step=step, commands=commands)
    gate = None if task.build.baselined else gate_result(task)
    return _about(task, "question.md", [], step=step, gate=gate, commands=commands, diff=_diff(task, step))


def _diff(task: TaskRecord, step: Ask) -> str:
    """The altered tests come first, so that a long change cannot push them out of the notice."""
    if not (step.edits and task.change):
        return ""
    files = re.split(r"(?m)^(?=diff --git )", task.text(task.change.readable))
    files.sort(key=lambda text: not any(edit.path in text.partition("\n")[0] for edit in step.edits))
    return "".join(files)


def _escalation(task: TaskRecord, step: Escalate, calls: list[Call], commands: bool) -> str:
    if step.hazard:
        return _about(task, "hazard.md", calls, step=step, commands=commands)
    why = explanation(task.state, step, task.state.submitted.lang)
    return _about(task, "escalation.md", calls, step=step, why=why, commands=commands)


def _about(task: TaskRecord, name: str, calls: list[Call], on_forge: bool = False, **values: object) -> str:
    state, assurance = task.state, assurance_of(task)
    family = state if isinstance(state, FamilyState) else None
    if family and calls:
        calls = calls + members.members_calls(task)
    costs: dict[tuple[str, str], Amount] = defaultdict(Amount)
    for call in calls:
        costs[call.role, call.model] += Amount.of([call])
    on_board = ""
    if not on_forge and task.board.root != (Path.home() / ".pizarra").resolve():
        on_board = f" --board {shlex.quote(str(task.board.root))}"

    def criteria(task_id: str) -> object:
        if task_id == task.id:
            return criteria_of(task)
        return criteria_of(TaskRecord.load(task.board, task_id))

    return _render(
        name,
        state.submitted.lang,
        task=task,
        state=state,
        build=state if isinstance(state, BuildState) else None,
        integration=state if isinstance(state, IntegrationState) else None,
        family=family,
        members=partial(members_of, task),
        patch_file=members.patch_of(task),
        division=lambda: family and task.read(family.division.plan, Plan),
        proposed_steps=members.proposed_steps(task),
        can_be_accepted=members.can_be_accepted(task),
        probed=state.probed if isinstance(state, ChangeState) else None,
        plan=task.plan(),
        verdict_of=lambda reviewed: task.read(reviewed.verdict, Verdict),
        assurance=assurance,
        reviewers_warnings=partial(_reviewers_warnings, task, assurance),
        remarks=remarks_of(task),
        demos=demos.demos_of(assurance),
        demo_ending=demos.ending,
        criteria_of=criteria,
        max_names=MAX_NAMES,
        costs=costs,
        spent=Amount.of(calls),
        spent_by=lambda task_id: Amount.of(task_calls(task.board, task_id)),
        on_forge=on_forge,
        on_board=on_board,
        **values,
    )


def _reviewers_warnings(task: TaskRecord, assurance: Assurance) -> list[tuple[str, Issue | Finding]]:
    """Each with the task that it comes from."""
    found: list[tuple[str, Issue | Finding]] = list(assurance.open_findings)
    for work in assurance.own:
        if "unreadable" not in work.flaws:
            maker = task if work.task_id == task.id else TaskRecord.load(task.board, work.task_id)
            found += [(maker.id, issue) for issue in standing_findings(maker) if issue.severity != "info"]
    return sorted(found, key=lambda pair: pair[1].severity != "critical")


def _render(name: str, lang: Lang, **values: object) -> str:
    def say(name: str, /, **values: object) -> str:
        return message(name, lang, **values)

    text = _templates().get_template(f"{name}.j2").render(say=say, lang=lang, **values)
    return without_tokens(text).rstrip("\n") + "\n"


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    templates = Environment(
        loader=loader,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(md=escape.markdown, code=escape.code, block=escape.block, clip=clip)
    templates.filters.update(usd=lambda amount: f"${amount:.4f}", sh=lambda word: shlex.quote(str(word)))
    templates.tests.update(manifest=lambda path: paths.is_manifest(path) or paths.is_lock(path))
    return templates
