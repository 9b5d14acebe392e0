"""What a role is given."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from agents.model.interface import Client
from agents.model.providers import connect
from agents.model.sizes import Sizes
from agents.model.structured import reply_schema
from blackboard import artifacts
from blackboard.board import Board
from schemas import codec
from schemas.base import Message, Ref
from schemas.inbox import Task
from schemas.outcomes import Change, TestResults
from schemas.plan import Plan
from schemas.roles import ROLES
from schemas.work import BuildItem, EditItem, ModelAccess, PanelItem, ReviewItem, Unwanted, WorkItem
from workspace.checks.protected_files import files_with_tests, named_by
from workspace.git import paths
from workspace.git.authority import Writable
from workspace.git.draft import Draft
from workspace.git.store import Store
from workspace.runners.layout import ProjectLayout
from workspace.runners.suite import Suite
from workspace.sandbox.checkout import Sandbox

PROMPTS = Path(__file__).parents[1] / "roles" / "prompts"
Item = TypeVar("Item", bound=WorkItem, covariant=True)


@dataclass(frozen=True)
class Step(Generic[Item]):
    """A method that needs more than every work item has says so in the type of its `self`.

    In a project other than the task's, `home` is the step that it came from. `elsewhere` are the changed
    files that another project answers for."""

    board: Board
    item: Item
    wanted: Callable[[], bool]
    connect: Callable[[ModelAccess], Client] = connect
    home: "Step[WorkItem] | None" = None
    elsewhere: frozenset[str] = frozenset()
    # By folder, for the guessed projects that have been tried.
    passes_on_base: dict[str, bool] = field(default_factory=dict)

    @cached_property
    def layout(self) -> ProjectLayout:
        if self.home:
            return self.home.layout
        return ProjectLayout(Draft(self.store, self.store.copy_commit(self.item.base)), self.item.tests)

    @property
    def is_visiting(self) -> bool:
        return self.home is not None

    def within(self, folder: str) -> "Step[Item]":
        """This step, with the settings of the project in `folder`."""
        if folder == self.item.tests.folder:
            return self
        item = replace(self.item, tests=self.layout.policy(folder))
        if isinstance(item, BuildItem):
            item = replace(item, baselined=replace(item.baselined, run=None))
        return dataclasses.replace(self, item=item, home=self.home or self)

    @cached_property
    def task(self) -> Task:
        return self.load(self.item.request, Task)

    @cached_property
    def store(self) -> Store:
        """With the trees of the earlier steps, which another host may have made."""
        store, item = Store(self.board.work, Path(self.item.repo)), self.item
        if not isinstance(item, BuildItem):
            return store
        if item.change:
            store.restore(item.base, item.change.tree, artifacts.read(self.board, item.change.diff))
        else:
            store.copy_commit(item.base)
        return store

    @cached_property
    def plan(self: "Step[EditItem | ReviewItem]") -> Plan:
        return self.load(self.item.planned.plan, Plan)

    @property
    def asked(self) -> str:
        """The request, and what a person has said since."""
        return "\n".join([self.task.task, *(said.text for said in self.item.guidance)])

    @property
    def tools(self) -> tuple[str, ...]:
        return ROLES[self.item.role].tools

    @property
    def sizes(self) -> Sizes:
        return Sizes()

    @property
    def prompt_file(self) -> Path:
        return PROMPTS / f"{self.item.role}.j2"

    def schema(self, reply: type[Message]) -> dict[str, Any]:
        """What the model's final reply is held to."""
        return reply_schema(reply)

    @property
    def base_tree(self: "Step[BuildItem]") -> str:
        return self.item.baselined.tree

    @property
    def tree(self: "Step[BuildItem]") -> str:
        """The work so far."""
        if self.item.change:
            return self.item.change.tree
        return self.base_tree

    @property
    def test_command(self) -> str | None:
        """As the baseline found it."""
        if isinstance(self.item, BuildItem) and self.item.baselined.run:
            return self.item.baselined.run.command
        return None

    @property
    def sandbox(self) -> Sandbox:
        item = self.item
        sandbox = Sandbox(self.board, self.store, item.base, item.tests, item.key, self.check_wanted)
        if isinstance(item, PanelItem):
            return sandbox.for_strangers()
        return sandbox

    @property
    def suite(self) -> Suite:
        return Suite(self.sandbox)

    def writable(self: "Step[BuildItem]", named: tuple[str, ...], others: tuple[str, ...] = ()) -> Writable:
        return Writable(named, others, self.task.files, self.is_check, self.is_test)

    def is_test(self: "Step[BuildItem]", path: str) -> bool:
        """By its name, by the setting `protect`, or because the runner reports a test in it on the base."""
        if paths.is_test(path, self.item.tests.protect) or path in self._reported:
            return True
        other = self._other_project(path)
        return other is not None and other.is_test(path)

    def is_not_its_source(self: "Step[BuildItem]", path: str) -> bool:
        return path in self.elsewhere or self.is_test(path)

    def _other_project(self: "Step[BuildItem]", path: str) -> "Step[BuildItem] | None":
        """The one with settings that holds `path`, if it is not this one."""
        if not self.item.tests.others:
            return None
        return self._neighbours.get(self.layout.declared_around(path))

    @cached_property
    def _neighbours(self: "Step[BuildItem]") -> "dict[str, Step[BuildItem]]":
        own = self.item.tests.folder
        return {folder: self.within(folder) for folder in self.layout.declared if folder != own}

    @cached_property
    def _reported(self: "Step[BuildItem]") -> set[str]:
        run = self.item.baselined.run
        if run is None:
            return set()
        base = Draft(self.store, self.base_tree)
        return files_with_tests(self.load(run.results, TestResults), base, self.item.tests.folder)

    def is_check(self: "Step[BuildItem]", path: str) -> bool:
        """Runner or CI configuration, or a file that the test command or a check runs."""
        if paths.is_runner(path, self.item.tests.folder) or path in self._checkers:
            return True
        other = self._other_project(path)
        return other is not None and other.is_check(path)

    @cached_property
    def _checkers(self: "Step[BuildItem]") -> set[str]:
        commands = "\n".join([self.test_command or self.item.tests.command or "", *self.item.tests.checks])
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

    def change(self: "Step[BuildItem]", tree: str) -> Change:
        patch, files = self.store.diff(self.base_tree, tree), self.store.changes(self.base_tree, tree)
        diff = self.save("change.diff", patch)
        if b"\nGIT binary patch\n" not in patch:
            return Change(tree, diff, files)
        text = self.store.text_diff(self.base_tree, tree)
        return Change(tree, diff, self.store.recounted(files, text), self.save("change-as-text.diff", text))


AnyStep = Step[WorkItem]
