"""What the user's ignore rules and attributes say of the paths that a change writes.

For `ignored` and `filtered`, git is asked in the user's checkout, where all of their settings apply. It is
asked again with the rules in the change's own trees, since the checkout may be on another branch."""

import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from schemas.errors import Invalid
from workspace.git import paths
from workspace.git.command import NO_SETTINGS, git, object_format, records
from workspace.git.draft import Draft
from workspace.git.repository import git_path
from workspace.git.store import SUBMODULE, SYMLINK, Blob, Store

Question = tuple[str, ...]
# Stands for the files of a named folder, whose names are not known yet.
_ANY_FILE = "any-file"


def ignored(store: Store, trees: Sequence[str], names: Sequence[str]) -> list[str]:
    """Those that git ignores and does not track in the checkout. A merge replaces them without a word."""
    probes = {name: _before_a_link(store.repo, _probe(name)) for name in names}
    question = ("check-ignore", "--no-index", "-z", "--stdin")
    matched: set[str] = set()
    for answer in _answers(store, trees, names, ".gitignore", question, _listed(probes)):
        matched.update(records(answer))
    found = [name for name in names if f"./{probes[name]}" in matched or _buries(store.repo, name)]
    return [name for name in found if not _is_tracked(store.repo, name)]


def filtered(store: Store, trees: Sequence[str], names: Sequence[str]) -> list[str]:
    """Those that have a `filter` attribute, whether or not its program is set up on this machine.

    `trees` run from the base to the latest work."""
    probes = {name: _probe(name) for name in names}
    matched: set[str] = set()
    question = ("check-attr", "-z", "--stdin", "filter")
    for answer in _answers(store, trees, names, ".gitattributes", question, _listed(probes)):
        rows = records(answer)
        values = zip(rows[::3], rows[2::3], strict=True)
        matched.update(path for path, value in values if value not in ("unspecified", "unset", "set", ""))
    return [name for name in names if f"./{probes[name]}" in matched and not _is_plain(store, trees, name)]


def attributes_set(
    repo: Path, commit: str, names: Collection[str], attributes: Collection[str]
) -> list[tuple[str, str]]:
    """Each name and attribute that the commit's own `.gitattributes` files set, or set to true."""
    probes = {}
    for name in names:
        with suppress(Invalid):  # A diff may name a file outside the repository.
            probes[name] = paths.clean(name)
    objects = str(git_path(repo, "objects").absolute())
    # In a repository of its own, where neither the checkout nor this machine's attributes have a say.
    with tempfile.TemporaryDirectory(prefix="pizarra-attributes-") as scratch:
        algorithm = object_format(commit)
        git(Path(scratch), "init", "-q", "--template=", f"--object-format={algorithm}", env=NO_SETTINGS)
        alone = {"GIT_OBJECT_DIRECTORY": objects, "GIT_ATTR_NOSYSTEM": "1", "XDG_CONFIG_HOME": os.devnull}
        run_git = partial(git, Path(scratch), env=NO_SETTINGS | alone)
        run_git("read-tree", commit)
        rows = records(run_git("check-attr", "--cached", "-z", "--stdin", *attributes, stdin=_listed(probes)))
    answers = zip(rows[::3], rows[1::3], rows[2::3], strict=True)
    return [(path[2:], attribute) for path, attribute, value in answers if value in ("set", "true")]


def _is_plain(store: Store, trees: Sequence[str], name: str) -> bool:
    """Whether git already stores this file as the user sees it, and the work is an edit of that text."""
    base, seen = Draft(store, trees[0]), store.repo / name
    kept = set(base.text(name).splitlines()) & set(Draft(store, trees[-1]).text(name).splitlines())
    if not any(map(str.strip, kept)):
        return False
    if not seen.is_file() or seen.stat().st_size != base.files[name].size:
        return False
    return seen.read_bytes() == store.read(base.files[name])


def _answers(
    store: Store, trees: Sequence[str], names: Sequence[str], rule_file: str, question: Question, asked: bytes
) -> Iterator[bytes]:
    yield git(store.repo, *question, stdin=asked, ok=1)
    folders = {folder for name in names for folder in paths.upwards(name.rpartition("/")[0])}
    wanted = sorted(str(Path(folder, rule_file)) for folder in folders)
    for tree in trees:
        if tree != trees[0] and store.differences(trees[0], tree).keys().isdisjoint(wanted):
            continue  # It has the base's rules.
        if version := tuple(store.some_files(tree, wanted).items()):
            yield _answer_under(store, version, question, asked)


@lru_cache(maxsize=64)
def _answer_under(
    store: Store, rules: tuple[tuple[str, Blob], ...], question: Question, asked: bytes
) -> bytes:
    """These rules cannot change, unlike the checkout's."""
    with tempfile.TemporaryDirectory(prefix="index-", dir=store.folder) as scratch:
        for path, blob in rules:
            if blob.mode not in (SYMLINK, SUBMODULE):
                Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, path).write_bytes(store.read(blob))
        return store.run(*question, stdin=asked, ok=1, GIT_WORK_TREE=scratch)


def _probe(name: str) -> str:
    if name.endswith("/"):
        return name + _ANY_FILE
    return name


def _listed(probes: dict[str, str]) -> bytes:
    """With `./`, so that a name that starts with a colon is not read as pathspec magic."""
    return "".join(f"./{probe}\0" for probe in probes.values()).encode()


def _before_a_link(repo: Path, path: str) -> str:
    """Git answers for nothing behind a link, and it is the link that a merge would replace."""
    for part in reversed(paths.upwards(path)[:-1]):
        if (repo / part).is_symlink():
            return part
    return path


def _buries(repo: Path, name: str) -> bool:
    """Whether a file would take the place of a folder that holds ignored files."""
    if name.endswith("/") or not (repo / name).is_dir():
        return False
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    return bool(git(repo, "ls-files", *options, "--", f":(literal){name}"))


def _is_tracked(repo: Path, name: str) -> bool:
    tracked = records(git(repo, "ls-files", "-z", "--", f":(literal){name}"))
    if name.endswith("/"):
        return bool(tracked)
    return name in tracked
