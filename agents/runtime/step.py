"""What a role is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agents.model.interface import Client
from agents.model.profiles import PROFILES, Profile
from agents.model.providers import connect
from blackboard import artifacts
from blackboard.board import Board
from schemas import codec
from schemas.base import Message, Ref
from schemas.errors import Invalid
from schemas.inbox import Task
from schemas.outcomes import Change, TestResults
from schemas.plan import Plan
from schemas.roles import ROLES
from schemas.work import ModelAccess, Unwanted, WorkItem
from workspace.checks.protected_files import files_with_tests, named_by
from workspace.git import paths
from workspace.git.authority import Writable
from workspace.git.draft import Draft
from workspace.git.store import Store
from workspace.runners.suite import Suite
from workspace.sandbox.checkout import Sandbox


@dataclass(frozen=True)
class Step:
    board: Board
    item: WorkItem
    wanted: Callable[[], bool]
    connect: Callable[[ModelAccess], Client] = connect

    @cached_property
    def task(self) -> Task:
        return self.load(self.item.request, Task)

    @cached_property
    def store(self) -> Store:
        """With the trees of the earlier steps, which another host may have made."""
        store, item = Store(self.board.work, Path(self.item.repo)), self.item
        if item.change:
            store.restore(item.base, item.change.tree, artifacts.read(self.board, item.change.diff))
        elif item.baselined:
            store.copy_commit(item.base)
        return store

    @cached_property
    def plan(self) -> Plan:
        return self.load(present(self.item.planned).plan, Plan)

    @property
    def model(self) -> ModelAccess:
        return present(self.item.model)

    @property
    def profile(self) -> Profile:
        return PROFILES[self.model.profile]

    @property
    def asked(self) -> str:
        """The request, and what a person has said since."""
        return "\n".join([self.task.task, *(said.text for said in self.item.guidance)])

    @property
    def tools(self) -> tuple[str, ...]:
        """Those of the role's row that this model can put to use."""
        own, only = ROLES[self.item.role].tools, self.profile.builder_tools
        if only is None:
            return own if self.profile.uses_tools else ()
        if self.item.role != "builder":
            return ()
        files = self.store.files(self.base_tree)
        size = sum(files[path].size for path in present(self.item.planned).files_to_modify if path in files)
        return tuple(name for name in own if name in only) if size > self.profile.rewritten_bytes else ()

    @property
    def base_tree(self) -> str:
        return present(self.item.baselined).tree

    @property
    def tree(self) -> str:
        """The work so far."""
        return self.item.change.tree if self.item.change else self.base_tree

    @property
    def test_command(self) -> str | None:
        run = present(self.item.baselined).run
        return run.command if run else None

    @property
    def sandbox(self) -> Sandbox:
        item = self.item
        sandbox = Sandbox(self.board, self.store, item.base, item.tests, item.key, self.check_wanted)
        return sandbox.for_strangers() if item.brief else sandbox

    @property
    def suite(self) -> Suite:
        return Suite(self.sandbox)

    def writable(self, named: tuple[str, ...], others: tuple[str, ...] = ()) -> Writable:
        return Writable(named, others, self.task.files, self.is_check, self.is_test)

    def is_test(self, path: str) -> bool:
        """By its name, by the setting `protect`, or because the runner reports a test in it on the base."""
        return paths.is_test(path, self.item.tests.protect) or path in self._reported

    @cached_property
    def _reported(self) -> set[str]:
        run = present(self.item.baselined).run
        if run is None:
            return set()
        base = Draft(self.store, self.base_tree)
        return files_with_tests(self.load(run.results, TestResults), base, self.item.tests.folder)

    def is_check(self, path: str) -> bool:
        """Runner or CI configuration, or a file that the test command or a check runs."""
        return paths.is_runner(path, self.item.tests.folder) or path in self._checkers

    @cached_property
    def _checkers(self) -> set[str]:
        commands = "\n".join([self.test_command or "", *self.item.tests.checks])
        return named_by(commands, Draft(self.store, self.base_tree).text, self.item.tests.folder)

    def check_wanted(self) -> None:
        if not self.wanted():
            raise Unwanted

    def save(self, name: str, content: bytes | Message) -> Ref:
        return artifacts.save(self.board, self.item.task_id, f"{self.item.step:04}-{name}", content)

    def load(self, ref: Ref, kind: type[codec.M]) -> codec.M:
        return artifacts.load(self.board, ref, kind)

    def text(self, ref: Ref) -> str:
        return artifacts.read_text(self.board, ref)

    def change(self, tree: str) -> Change:
        patch, files = self.store.diff(self.base_tree, tree), self.store.changes(self.base_tree, tree)
        diff = self.save("change.diff", patch)
        if b"\nGIT binary patch\n" not in patch:
            return Change(tree, diff, files)
        text = self.store.text_diff(self.base_tree, tree)
        return Change(tree, diff, self.store.recounted(files, text), self.save("change-as-text.diff", text))


def present(part: codec.M | None) -> codec.M:
    """A part of the work item that this job cannot do without."""
    if part is None:
        raise Invalid("the work item lacks a part that its job needs")
    return part
