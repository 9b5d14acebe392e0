"""Finds the edits that alter an existing test, from the diff and from which tests ran."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agents.workspace.git import paths
from agents.workspace.git.draft import Draft
from agents.workspace.testing.additions import alteration
from agents.workspace.testing.checkers import runner_settings
from schemas.errors import Invalid
from schemas.outcomes import GuardedEdit


@dataclass(frozen=True)
class Guard:
    """`edits` need approval. `unexplained` are tests that stopped running with no edit to their own file."""

    edits: tuple[GuardedEdit, ...]
    unexplained: tuple[str, ...]
    changes_a_test: bool


def guard(
    base: Draft,
    changed: Draft,
    missing: Sequence[str],
    command: str,
    allow: Sequence[str],
    approved: Collection[str],
    folder: str,
) -> Guard:
    """`missing` are the tests that ran on the base and not on the change; `approved` are the plan's paths."""
    edited = [
        file.path for file in base.store.changes(base.tree(), changed.tree()) if file.path in base.files
    ]
    settings: dict[str, str] = {}
    altered = {p: why for p in edited if paths.is_test(p) and (why := _alteration(base, changed, p))}
    for path in (file.path for file in base.store.changes(base.tree(), changed.tree())):
        if paths.is_manifest(path):
            was, now = (runner_settings(path, draft.text(path), command) for draft in (base, changed))
            settings |= {path: "it changes how the tests are run"} if was != now else {}
    texts = {path: base.text(path) for path in edited} if missing else {}
    unexplained = []
    for name in missing:
        if homes := _homes(name, texts, base.files, folder):
            for path in homes:
                altered.setdefault(path, f"{name} no longer runs")
        else:
            unexplained.append(name)
    free = {*paths.matching(allow, altered | settings), *approved}
    edits = (
        GuardedEdit(path, changed.files[path].id if path in changed.files else None, why)
        for path, why in (altered | settings).items()
        if path not in free
    )
    return Guard(tuple(edits), tuple(unexplained), bool(altered))


def _alteration(base: Draft, changed: Draft, path: str) -> str | None:
    if path not in changed.files:
        return "it is deleted or moved"
    try:
        return alteration(path, base.read(path), changed.read(path))
    except Invalid:
        return "it is changed, and is not text"


def _homes(name: str, edited: dict[str, str], files: Collection[str], folder: str) -> list[str]:
    """The edited files that the test may be written in. A name that holds a file leaves no doubt."""
    dotted = name.split(".")
    named = [re.split(r"::| - | > ", name)[0], *("/".join(dotted[:n]) + ".py" for n in range(1, len(dotted)))]
    named = [posixpath.join(folder, path) for path in named]
    if home := next((path for path in named if path in files), None):
        return [home] if home in edited else []
    own = re.split(r"::| > | › ", name.partition("[")[0])[-1]  # noqa: RUF001
    # Go names a subtest after its test, and unittest a method after its class.
    spellings = {own, own.partition("/")[0]} if " " in own or "/" in own else {own.rpartition(".")[2]}
    written = re.compile(
        "|".join(rf"(?<!\w){re.escape(spelling)}(?!\w)" for spelling in spellings if spelling)
    )
    # Rust keeps unit tests among its sources.
    tests = [path for path in edited if paths.is_test(path) or "#[test]" in edited[path]]
    return [path for path in tests if written.search(edited[path])]
