"""Reads whole files out of code fences, for models too small to use tools."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import count

from agents.runtime import format1
from agents.runtime.fences import PATH_ALONE, fenced_blocks
from agents.runtime.omissions import omissions
from agents.runtime.prompting import shown_files
from agents.runtime.spacing import changes_only_comments, with_blank_lines
from agents.runtime.step import Step
from blackboard import artifacts
from blackboard.calls import CallFiles, step_files
from schemas.calls import Prompt, StoredReply
from schemas.errors import Invalid
from schemas.outcomes import Failed
from schemas.replies import WorkReport
from schemas.work import Stopped
from text.clipping import clip
from workspace.git.draft import Draft

_ASSERTION = re.compile(r"\bassert|\bexpect\(|^\w*(Error|Exception)\b")
_NOT_CODE = "only comments or spacing changed, and no test can show that this meets the request"
_CONFLICT = re.compile(r"^<{7} .*?^>{7} [^\n]*", re.MULTILINE | re.DOTALL)
_DELETE = "DELETE:"
# Earlier readings had other guards. What they decided is read from the record.
_GUARDED_SINCE = 5


def reader(step: Step, draft: Draft) -> Callable[[str], WorkReport]:
    """Reads a final reply into `draft`."""
    calls = step_files(step.board, step.item.task_id, step.item.step_name)
    stored = calls.read("prompt", Prompt)
    verdicts = []
    if stored and stored.reading < _GUARDED_SINCE:
        verdicts = _sent_back(calls)
    elif step.item.role == "builder":
        _undo_omissions(step, draft)
    shown = shown_files(draft, draft.writable.named, step.profile.files_chars)
    if unseen := [path for path in draft.writable.named if path in draft.files and path not in shown]:
        detail = f"this model rewrites whole files, and cannot take {unseen[0]}: it is too large, or not text"
        raise Stopped(Failed("blocked", detail))
    told = warned = False

    def read(text: str) -> WorkReport:
        nonlocal told, warned
        was_sent_back = verdicts.pop(0) if verdicts else None
        prompt = calls.read("prompt", Prompt)
        assert prompt
        files = fenced_files(text, draft.writable.named, as_released=prompt.reading == 1)
        fault = _no_change(step, shown, files, prompt.reading)
        if fault and not told:
            told = True
            advice = "Add a test of this" if step.item.role == "tester" else "Change it so that this holds"
            raise Invalid(f"{fault}. {advice}: {step.task.task[:600]}")
        if (
            step.profile.only_adds_tests
            and step.item.role == "tester"
            and (lost := _lost_lines(shown, files))
        ):
            if told:
                return WorkReport("", None)
            told = True
            raise Invalid(
                f"it changes existing tests. Keep these lines as they are, and add one test:\n{lost}"
            )
        if was_sent_back:
            raise Invalid("an earlier release sent it back")
        omitted = _omitted(step, shown, files, text) if was_sent_back is None else {}
        # Only the builder's work can be accepted as it is.
        if omitted and not (warned and step.item.role == "builder"):
            warned = True
            raise Invalid(_complaint(step, omitted))
        is_careless, before = prompt.reading >= 4 and step.profile.rewrites_carelessly, draft.tree()
        for path, content in files.items():
            if is_careless and not fault:
                draft.write(path, with_blank_lines(shown.get(path, ""), content, step.asked))
            else:
                draft.write(path, content)
        if omitted:
            detail = f"{_described(omitted)}\nIf that is right, accept the work, which has not been tested"
            raise Stopped(Failed("blocked", detail))
        if is_careless and fault and step.item.role == "builder" and draft.tree() != before:
            raise Stopped(Failed("blocked", _NOT_CODE))
        return WorkReport(", ".join(files), None)

    return read


def _omitted(step: Step, old: dict[str, str], new: dict[str, str], reply: str) -> dict[str, list[list[str]]]:
    """By path, the passages that the reply leaves out without saying so."""
    base = Draft(step.store, step.base_tree)
    omitted: dict[str, list[list[str]]] = {}
    for path, content in new.items():
        others = "\n".join(text for other, text in new.items() if other != path)
        before = _CONFLICT.sub("", old.get(path, ""))
        for passage in omissions(before, content, base=base.text(path), asked=step.asked, elsewhere=others):
            is_confirmed = _deletion(passage) in reply and _deletion(passage) not in content
            if step.profile.rewrites_carelessly or not is_confirmed:
                omitted.setdefault(path, []).append(passage)
    return omitted


def _deletion(passage: list[str]) -> str:
    return f"{_DELETE} {passage[0].strip()[:100]}"


def _described(omitted: dict[str, list[list[str]]]) -> str:
    said = []
    for path, passages in omitted.items():
        lines = "\n".join(line for passage in passages for line in passage)
        said.append(f"it leaves lines out of {path}, among them:\n{clip(lines, 600)}")
    return "\n".join(said)


def _complaint(step: Step, omitted: dict[str, list[list[str]]]) -> str:
    said = f"{_described(omitted)}\nWrite the whole file again, and keep all that need not change"
    # Such a model would copy the offer out, and no reviewer that can be trusted comes after it.
    if step.profile.rewrites_carelessly:
        return said
    deletions = "\n".join(_deletion(passage) for passages in omitted.values() for passage in passages)
    return (
        f"{said}. No remark can stand for text: what you leave out is deleted. If the request needs a "
        f"passage deleted, put its line from this list after the last code fence:\n{deletions}\n"
    )


def _undo_omissions(step: Step, draft: Draft) -> None:
    """Work that was held and not accepted is no start: a copy of it would seem to leave nothing out."""
    item, tree = step.item, step.base_tree
    if step.profile.corrects_from_base and not item.merged:
        return
    if last := item.verified or item.merged:
        tree = last.change.tree
        step.store.restore(item.base, tree, artifacts.read(step.board, last.change.diff))
    sound = Draft(step.store, tree)
    for path in draft.writable.named:
        text = sound.text(path)
        if draft.text(path) != text and omissions(text, draft.text(path), base=text):
            draft.write(path, text)


def _sent_back(calls: CallFiles) -> list[bool]:
    """For each stored reply that was read, whether it was asked for again."""
    verdicts = []
    for turn in count(1):
        stored = calls.read(f"{turn:02}.reply", StoredReply)
        if not stored:
            break
        if stored.reply.stop == "end_turn":
            verdicts.append(calls.path(f"{turn:02}.feedback").exists())
    return verdicts


def _no_change(step: Step, old: dict[str, str], new: dict[str, str], reading: int) -> str:
    """A small model often copies the file out, at most with a new comment. It is told so, once."""
    if all(_code(new[path], path) == _code(old.get(path, ""), path) for path in new):
        return "that is the old code, unchanged"
    only_comments = (changes_only_comments(path, old.get(path, ""), new[path], step.asked) for path in new)
    if reading >= 4 and all(only_comments):
        return "only the comments differ, and the code is unchanged"
    return ""


def _code(text: str, path: str) -> list[str]:
    return [row.rstrip() for row in text.splitlines() if row.strip("#/ ") not in ("", path)]


def _lost_lines(old: dict[str, str], new: dict[str, str]) -> str:
    lost = [Counter(_code(old.get(path, ""), path)) - Counter(_code(new[path], path)) for path in new]
    return "\n".join(row for rows in lost for row in rows)[:600]


def failing(step: Step) -> str:
    """What the last attempt's failing tests assert, without the tracebacks that drown a small model."""
    run = step.item.verified and step.item.verified.run
    if not run or run.outcome != "failed" or step.item.tests.known_failures:
        return ""
    rows = (row.strip() for row in step.text(run.log).splitlines())
    return "\n".join(dict.fromkeys(row[:200] for row in rows if _ASSERTION.search(row)))[:800]


def fenced_files(text: str, writable: tuple[str, ...], *, as_released: bool = False) -> dict[str, str]:
    blocks = format1.fenced_blocks(text) if as_released else fenced_blocks(text, writable)
    files: dict[str, str] = {}
    # With one file, a sentence that names it is no label: it often leads to a quoted line.
    for label, content in (block for block in blocks if len(writable) > 1 or PATH_ALONE.search(block[0])):
        named = [path for path in writable if re.search(rf"(?<![\w/.-]){re.escape(path)}(?![\w/])", label)]
        if len(named) == 1 and len(content) > len(files.get(named[0], "")):
            files[named[0]] = content
    # With one file to write, an unlabelled fence is that file, unless it is labelled as another, or is
    # the prompt's own request written out again.
    others = [
        content
        for label, content in blocks
        if not (PATH_ALONE.search(label) or label.startswith("# Request\n"))
    ]
    if not files and len(writable) == 1 and others:
        files[writable[0]] = max(others, key=len)
    if not files:
        raise Invalid(f"it needs the path of {' or '.join(writable)}, then the whole file in a code fence")
    return {path: content.removeprefix(f"{path}\n") for path, content in files.items()}
