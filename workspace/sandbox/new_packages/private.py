"""Builds the private environment, under the rules of a `setup` on a model's work."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from schemas.config import TestPolicy
from workspace.git import paths
from workspace.git.store import Store
from workspace.sandbox import dependencies, environment
from workspace.sandbox.new_packages import node, python
from workspace.sandbox.new_packages.installs import Edit, Install, is_plain


@dataclass(frozen=True)
class Private:
    """`policy` has the command that built `folder` as its `setup`. It `replaces` those borrowed folders."""

    folder: Path
    policy: TestPolicy
    replaces: frozenset[str]


def built(
    store: Store, own: str, tree: str, policy: TestPolicy, board: Path, check: Callable[[], None]
) -> Private | None:
    """None if `tree` has the dependencies of `own`, the user's own tree. It may raise SetupFailed."""
    written = [path for path in store.written(own, tree) if _may_list_packages(path)]
    if not written:
        return None
    borrowed = dependencies.borrowed(store.repo, store.select(tree, dependencies.is_landmark), policy.folder)
    edit = Edit(store, store.files(own), store.files(tree), written, borrowed, policy.folder)
    installs = python.installs(edit) + node.installs(edit)
    if not installs:
        return None
    replaces = frozenset(name for install in installs for name in install.replaces)
    # The copy is made again when the user installs something, or when any list of packages changes.
    stamp = (own, dependencies.contents({name: borrowed[name] for name in replaces}))
    lists = [edit.after[path].id for path in written]
    commands = " && ".join(install.command_from(policy.folder) for install in installs)
    policy = replace(policy, setup=f"{commands} # {environment.digest((stamp, lists))}")
    folder = environment.seeded(store, own, tree, policy, board, check, lambda at: _seed(edit, installs, at))
    return Private(folder, policy, replaces)


def _may_list_packages(path: str) -> bool:
    return is_plain(path) and (paths.is_manifest(path) or ("requirements" in path and path.endswith(".txt")))


def _seed(edit: Edit, installs: list[Install], checkout: Path) -> dict[str, Path]:
    lent: dict[str, Path] = {}
    for install in installs:
        for name in (install.folder, *install.replaces):
            # The copy is made outside the sandbox, and would follow a link that the change has put there.
            if any(above in edit.after for above in paths.upwards(name)):
                raise NotADirectoryError(f"{name} is no longer a folder")
        lent |= install.seed(checkout)
    return lent
