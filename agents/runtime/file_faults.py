"""What is wrong with the work whatever the tests say: syntax, names, and how git stores its files."""

import posixpath
from contextlib import suppress

from agents.runtime.step import Step
from schemas.errors import Invalid
from schemas.outcomes import NewFindings
from schemas.work import BuildItem, VerifyItem
from workspace.checks.syntax import broken
from workspace.git.collisions import collisions
from workspace.git.stored_form import as_git_stores

_MAX_NAMED = 30


def normalized(step: Step[BuildItem], tree: str) -> str:
    with suppress(Invalid):  # `findings` reports it.
        return as_git_stores(step.store, step.base_tree, tree)
    return tree


def warning(step: Step[BuildItem], before: str, after: str) -> str:
    """On the files that one tool call wrote. The call stands, since the next may finish what it began."""
    store, base = step.store, step.base_tree
    written = store.written(before, after)
    faults = list(broken(store, base, after, written).values())
    if store.added(before, after):
        colliding = collisions(store.files(base), store.files(after))
        faults += [colliding[path] for path in written if path in colliding]
    if not faults:
        return ""
    heading = "The change is kept, but mend this before you finish, unless a test needs the file invalid:"
    return "\n".join([heading, *faults[:_MAX_NAMED]])


def findings(step: Step[VerifyItem], tree: str) -> list[NewFindings]:
    store, base = step.store, step.base_tree
    written = [path for path in store.written(base, tree) if path not in step.elsewhere]
    unparsed = broken(store, base, tree, written)
    unparsed = {path: why for path, why in unparsed.items() if not _is_fixture(step, tree, path)}
    colliding = collisions(store.files(base), store.files(tree))
    found = []
    for check, faults in (("syntax check", unparsed), ("file name check", colliding)):
        if faults:
            lines = tuple(dict.fromkeys(faults.values()))
            found.append(NewFindings(check, lines[:_MAX_NAMED], tuple(faults)[:_MAX_NAMED]))
    try:
        as_git_stores(store, base, tree)
    except Invalid as error:
        found.append(NewFindings("git add", (str(error),), ()))
    return found


def _is_fixture(step: Step[VerifyItem], tree: str, path: str) -> bool:
    """Test data may be invalid on purpose: if it is new in a folder of tests, or the tests need it so."""
    old = step.store.files(step.base_tree).get(path)
    if old is None and step.is_test(posixpath.join(posixpath.dirname(path), "data")):
        return True
    is_for_tests = step.is_test(path) or path in step.writable(step.item.planned.test_files)
    if not (is_for_tests and step.test_command):
        return False
    with_it = step.suite.run(tree, step.test_command)
    without = step.suite.run(step.store.edit(tree, {path: old}), step.test_command)
    if with_it.ending == "passed":
        return without.ending != "passed"
    return bool(set(without.results.failed) - set(with_it.results.failed))
