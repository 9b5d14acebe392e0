"""The repository as the panel reads it: at the head commit, or else the base with the diff applied."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agents.review.diff import FileDiff, read_diff
from agents.review.names import quote
from agents.runtime.prompting import house_rules, make_prompt
from agents.runtime.step import Step
from blackboard import artifacts, atomic
from schemas.base import Message
from schemas.calls import Prompt
from schemas.replies import Analysis
from schemas.review import Brief, DiffPart, Outline
from schemas.work import PanelItem
from workspace.git.command import GitError, line
from workspace.git.draft import Draft
from workspace.git.store import Store
from workspace.runners.detect import detect_test


@dataclass(frozen=True)
class ReviewContext:
    step: Step[PanelItem]

    @property
    def brief(self) -> Brief:
        return self.step.item.brief

    @cached_property
    def outline(self) -> Outline:
        return self.step.load(self.brief.outline, Outline)

    @cached_property
    def part(self) -> DiffPart:
        return self.step.load(self.brief.part, DiffPart)

    @cached_property
    def head_tree(self) -> str | None:
        """None if the diff does not fit the repository."""
        if self.brief.head:
            return self.step.store.copy_commit(self.brief.head)
        # Kept for the other steps: their number grows with the diff, and so does the cost of applying it.
        base, way = self._base_tree, "exact" if self.brief.exact else "loose"
        kept = self.step.store.folder / "applied" / f"{base}-{self.brief.diff.sha256}-{way}"
        if not kept.exists():
            atomic.make_folder(kept.parent)
            atomic.replace(kept, (self._applied(base) or "").encode())
        return kept.read_text() or None

    def _applied(self, base: str) -> str | None:
        store, diff = self.step.store, artifacts.read(self.step.board, self.brief.diff)
        if self.brief.exact:
            with suppress(GitError):  # It has no data for a binary file, or it was saved in another form.
                tree = store.apply(base, diff)
                # With another prefix than `a/` and `b/`, git puts a new file in the wrong place.
                if {file.path for file in self.outline.files} <= {c.path for c in store.changes(base, tree)}:
                    return tree
        return with_change(store, base, read_diff(diff))

    @cached_property
    def test_command(self) -> str | None:
        tests = self.step.item.tests
        if tests.command is None:
            return detect_test(self.draft, tests.folder)
        return tests.command

    @cached_property
    def draft(self) -> Draft:
        return Draft(self.step.store, self.head_tree or self._base_tree)

    def prompt(self, reply: type[Message] | dict[str, Any], **values: object) -> Prompt:
        step, messages, analysis = self.step, "", ""
        if self.brief.messages:
            messages = step.text(self.brief.messages)
        if self.brief.analysis:
            analysis = step.load(self.brief.analysis, Analysis).summary
        changed = [file.path for file in self.outline.files]
        return make_prompt(
            step,
            reply,
            context=self,
            messages=messages,
            analysis=analysis,
            # From the base, so that a change cannot write the rules that it is judged by.
            rules=house_rules(step, Draft(step.store, self._base_tree), changed),
            **values,
        )

    @property
    def _base_tree(self) -> str:
        return self.step.store.copy_commit(self.step.item.base)


def with_change(store: Store, base: str, files: list[FileDiff]) -> str | None:
    patch = "".join(map(_in_git_form, files)).encode(errors="surrogateescape")
    apply = ("apply", "--cached", "--allow-empty", "--ignore-whitespace", "--recount", "--unidiff-zero")
    with tempfile.TemporaryDirectory(prefix="index-", dir=store.folder) as folder:
        index = f"{folder}/index"
        store.run("read-tree", base, GIT_INDEX_FILE=index)
        # First, whether the change is there already, as it is in a checkout of the pull request. A change
        # that only removes lines can always be undone, so for that one the question comes last.
        adds = any(row[0] == "+" for file in files for hunk in file.hunks for row in hunk.rows)
        for way in (("-R", "--check"), ()) if adds else ((), ("-R", "--check")):
            with suppress(GitError):
                store.run(*apply, *way, stdin=patch, GIT_INDEX_FILE=index)
                return line(store.run("write-tree", GIT_INDEX_FILE=index))
    return None


def _in_git_form(file: FileDiff) -> str:
    """One dialect for `git apply`, with only what matters to a reader: names and text."""
    if file.binary or not (file.hunks or file.old_path):
        return ""
    old, new = quote(f"a/{file.old_path or file.path}"), quote(f"b/{file.path}")
    rows = [f"diff --git {old} {new}"]
    if file.created:
        rows.append("new file mode 100644")
        old = "/dev/null"
    elif file.deleted:
        rows.append("deleted file mode 100644")
    if file.deleted:
        new = "/dev/null"
    if file.old_path:
        verb = "copy" if any(note.startswith("copy from") for note in file.notes) else "rename"
        rows += [f"{verb} from {quote(file.old_path)}", f"{verb} to {quote(file.path)}"]
    if file.hunks:
        rows += [f"--- {old}", f"+++ {new}"]
    for hunk in file.hunks:
        rows += [f"@@ -{hunk.old_start} +{hunk.new_start} @@", *hunk.rows]
    return "\n".join(rows) + "\n"
