"""Reads a reply's code into a draft: spliced in, or as whole files, with a guard against what those lose."""

import re
from collections import Counter
from itertools import count

from agents.roles.builder import EditStep
from agents.runtime.prompting import shown_files
from agents.small.definitions import has_definitions
from agents.small.fences import fenced_files
from agents.small.omissions import omissions
from agents.small.profiles import profile_of
from agents.small.spacing import changes_only_comments, with_blank_lines
from agents.small.splice import spliced
from blackboard import artifacts
from blackboard.calls import CallFiles, step_files
from schemas.calls import Prompt, StoredReply
from schemas.errors import Invalid
from schemas.outcomes import Failed
from schemas.replies import WorkReport
from schemas.work import Stopped
from text.clipping import clip
from workspace.git.draft import Draft

_NOT_CODE = "only comments or spacing changed, and no test can show that this meets the request"
_CONFLICT = re.compile(r"^<{7} .*?^>{7} [^\n]*", re.MULTILINE | re.DOTALL)
_DELETE = "DELETE:"
# Earlier readings had other guards. What they decided is read from the record.
_GUARDED_SINCE = 5


class Reader:
    """Reads final replies into `draft`. A reply with a fault is sent back, once for each kind of fault."""

    def __init__(self, step: EditStep, draft: Draft) -> None:
        self._step, self._draft = step, draft
        self._is_builder = step.item.role == "builder"
        self._told_of_no_change = step.item.work.job == "pin"  # That round may have nothing to add.
        self._told_of_omissions = False
        calls = step_files(step.board, step.item.task_id, step.item.step_name)
        stored = calls.read("prompt", Prompt)
        self._as_released = stored is not None and stored.is_from_first_release
        self._verdicts = []
        if stored and stored.reading < _GUARDED_SINCE:
            self._verdicts = _sent_back(calls)
        elif self._is_builder:
            _undo_omissions(step, draft)
        self._spliced = {}
        if not stored or stored.reading >= _GUARDED_SINCE:
            self._spliced = files_to_splice(step, draft)
        whole = [path for path in draft.writable.named if path not in self._spliced]
        self._shown = shown_files(draft, whole, step.sizes.files_chars) | self._spliced
        for path in draft.writable.named:
            if path in draft.files and path not in self._shown:
                detail = (
                    f"this model rewrites whole files, and cannot take {path}: it is too large, or not text"
                )
                raise Stopped(Failed("blocked", detail))

    def read(self, text: str) -> WorkReport:
        step = self._step
        was_sent_back = self._verdicts.pop(0) if self._verdicts else None
        files = self._files(text)
        fault = self._no_change(files)
        if fault and not self._told_of_no_change:
            self._told_of_no_change = True
            advice = "Change it so that this holds" if self._is_builder else "Add a test of this"
            raise Invalid(f"{fault}. {advice}: {step.task.task[:600]}")
        # It rewords the tests that it copies out, and each such task would wait for a person's approval.
        if profile_of(step).has_tester and not self._is_builder and (lost := _lost_lines(self._shown, files)):
            if self._told_of_no_change:
                return WorkReport("", None)
            self._told_of_no_change = True
            raise Invalid(
                f"it changes existing tests. Keep these lines as they are, and add one test:\n{lost}"
            )
        if was_sent_back:
            raise Invalid("an earlier release sent it back")
        omitted = {}
        if was_sent_back is None:
            whole = {path: files[path] for path in files if path not in self._spliced}
            omitted = _omitted(step, self._shown, whole, text)
        # Only the builder's work can be accepted as it is.
        if omitted and not (self._told_of_omissions and self._is_builder):
            self._told_of_omissions = True
            raise Invalid(_complaint(step, omitted))

        # The embedded model drops blank lines, or changes only a comment. The tests may pass all the same.
        is_careless = profile_of(step).is_embedded and not self._as_released
        before = self._draft.tree()
        for path, content in files.items():
            if is_careless and not fault:
                self._draft.write(path, with_blank_lines(self._shown.get(path, ""), content, step.asked))
            else:
                self._draft.write(path, content)
        if omitted:
            detail = f"{_described(omitted)}\nIf that is right, accept the work, which has not been tested"
            raise Stopped(Failed("blocked", detail))
        if is_careless and fault and self._is_builder and self._draft.tree() != before:
            raise Stopped(Failed("blocked", _NOT_CODE))
        return WorkReport(", ".join(files), None)

    def _files(self, text: str) -> dict[str, str]:
        """The new content of each file that the reply changes."""
        deleted = tuple(re.findall(rf"(?m)^\W*{_DELETE}\W*(?:\w+[. ])?(\w+)", text))
        if deleted and self._spliced and "```" not in text:
            files = dict.fromkeys(self._spliced, "")
        else:
            files = fenced_files(text, self._draft.writable.named, as_released=self._as_released)
        for path in files.keys() & self._spliced.keys():
            code = re.sub(rf"(?m)^{_DELETE}.*", "", files[path])
            files[path] = spliced(path, self._spliced[path], code, self._step.asked, deleted)
        return files

    def _no_change(self, new: dict[str, str]) -> str:
        """A small model often copies the file out, at most with a new comment."""
        old = {path: self._shown.get(path, "") for path in new}
        if all(_code(new[path], path) == _code(old[path], path) for path in new):
            return "that is the old code, unchanged"
        if self._as_released:
            return ""
        if all(changes_only_comments(path, old[path], new[path], self._step.asked) for path in new):
            return "only the comments differ, and the code is unchanged"
        return ""


def files_to_splice(step: EditStep, draft: Draft) -> dict[str, str]:
    """The text of each file of which the model gives back only definitions. A conflict has no syntax tree."""
    if not profile_of(step).is_embedded or step.item.role != "builder" or step.tools:
        return {}
    texts = {path: draft.text(path) for path in draft.writable.named}
    return {
        path: text
        for path, text in texts.items()
        if has_definitions(path, text) and not _CONFLICT.search(text)
    }


def _omitted(
    step: EditStep, old: dict[str, str], new: dict[str, str], reply: str
) -> dict[str, list[list[str]]]:
    """By path, the passages that the reply leaves out without saying so."""
    base = Draft(step.store, step.base_tree)
    omitted: dict[str, list[list[str]]] = {}
    for path, content in new.items():
        others = "\n".join(text for other, text in new.items() if other != path)
        before = _CONFLICT.sub("", old.get(path, ""))
        for passage in omissions(before, content, base=base.text(path), asked=step.asked, elsewhere=others):
            is_confirmed = _deletion(passage) in reply and _deletion(passage) not in content
            if profile_of(step).is_embedded or not is_confirmed:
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


def _complaint(step: EditStep, omitted: dict[str, list[list[str]]]) -> str:
    said = f"{_described(omitted)}\nWrite the whole file again, and keep all that need not change"
    # Such a model would copy the offer out, and no reviewer that can be trusted comes after it.
    if profile_of(step).is_embedded:
        return said
    deletions = "\n".join(_deletion(passage) for passages in omitted.values() for passage in passages)
    return (
        f"{said}. No remark can stand for text: what you leave out is deleted. If the request needs a "
        f"passage deleted, put its line from this list after the last code fence:\n{deletions}\n"
    )


def _undo_omissions(step: EditStep, draft: Draft) -> None:
    """Work that was held and not accepted is no start: a copy of it would seem to leave nothing out."""
    item, tree = step.item, step.base_tree
    if profile_of(step).is_embedded and not item.merged:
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


def _code(text: str, path: str) -> list[str]:
    return [row.rstrip() for row in text.splitlines() if row.strip("#/ ") not in ("", path)]


def _lost_lines(old: dict[str, str], new: dict[str, str]) -> str:
    lost = [Counter(_code(old.get(path, ""), path)) - Counter(_code(new[path], path)) for path in new]
    return "\n".join(row for rows in lost for row in rows)[:600]
