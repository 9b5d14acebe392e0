"""The user's repository. It is only read, apart from new objects, and a new branch or private ref."""

import hashlib
import os
import pwd
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from schemas.errors import Invalid
from workspace.git.command import NO_SETTINGS, GitError, git, line, records


class Identity(NamedTuple):
    """Either part may be empty."""

    name: str
    email: str


def find_root(folder: Path) -> Path:
    if not folder.is_dir():
        raise Invalid(f"the repository {folder} does not exist")
    try:
        return Path(line(git(folder, "rev-parse", "--show-toplevel"))).resolve()
    except GitError as error:
        if "not a git repository" in str(error):
            raise Invalid(f"{folder} is not a git repository; run `git init` there and commit") from None
        raise Invalid(str(error)) from None


def git_path(repo: Path, name: str) -> Path:
    """Where git keeps `name`, such as `objects`. A linked worktree keeps it in another folder."""
    return repo / os.fsdecode(git(repo, "rev-parse", "--git-path", name)).removesuffix("\n")


def resolve(repo: Path, revision: str) -> str | None:
    if "\0" in revision:
        return None
    try:
        return line(git(repo, "rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}"))
    except GitError:
        return None


def resolve_base(repo: Path, revision: str) -> str:
    if commit := resolve(repo, revision):
        return commit
    if revision == "HEAD":
        raise Invalid(
            f"{repo} has no commits yet; make a first commit, so that there is a base to start from"
        )
    raise Invalid(f'{repo} has no commit or branch "{revision}"')


def create(folder: Path) -> None:
    """A new repository with one empty commit."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "--template=", "-b", "main")
    if not resolve(folder, "HEAD"):
        _commit_all(folder, {})


def stand_in(folder: Path, repo: Path) -> None:
    """Makes an export a repository of one commit with `repo`'s last tag: builds read their version there."""
    git(folder, "init", "-q", "--template=", "-b", "main", env=NO_SETTINGS)
    _commit_all(folder, NO_SETTINGS, "-c", "core.fsync=none")
    if tag := line(git(repo, "describe", "--tags", "--abbrev=0", "--match=*[0-9]*", ok=128)):
        git(folder, "update-ref", f"refs/tags/{tag}", "HEAD", env=NO_SETTINGS)


def _commit_all(folder: Path, env: dict[str, str], *options: str) -> None:
    git(folder, *options, "add", "-A", env=env)
    who = {f"GIT_{part}_NAME": "Pizarra" for part in ("AUTHOR", "COMMITTER")}
    who |= {f"GIT_{part}_EMAIL": "pizarra@localhost" for part in ("AUTHOR", "COMMITTER")}
    git(folder, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Start", env=env | who)


def identities(folder: Path) -> tuple[Identity, Identity]:
    """The user as an author and as a committer, looked for in git's own order."""
    listing = git(folder, "config", "-z", "--get-regexp", r"^(user|author|committer)\.(name|email)$", ok=1)
    settings = dict(record.partition("\n")[::2] for record in records(listing))

    def given(capacity: str, part: str) -> str:
        sources = [_variable(f"GIT_{capacity}_{part}".upper())]
        sources += [settings.get(f"{capacity}.{part}", ""), settings.get(f"user.{part}", "")]
        if part == "email":
            sources.append(_variable("EMAIL"))
        first = next(filter(None, sources), "")
        return re.sub("[<>\n]", "", first).strip()

    author = Identity(given("author", "name"), given("author", "email"))
    return author, Identity(given("committer", "name"), given("committer", "email"))


def _variable(name: str) -> str:
    return line(os.environb.get(name.encode(), b""))


def as_git_writes(repo: Path, who: Identity) -> Identity:
    """Git trims punctuation from both. A commit that kept it could not be made by git, and so not signed."""
    env = {"GIT_AUTHOR_NAME": who.name, "GIT_AUTHOR_EMAIL": who.email}
    name, _, rest = line(git(repo, "var", "GIT_AUTHOR_IDENT", env=env)).partition(" <")
    return Identity(name, rest.partition(">")[0])


def person(folder: Path, uid: int) -> str:
    """An OS user, and the git e-mail that applies in `folder`."""
    try:
        user = pwd.getpwuid(uid).pw_name
    except KeyError:
        user = str(uid)
    author, _ = identities(folder)
    return f"{user} <{author.email}>" if author.email else user


def tracked_files(repo: Path, commit: str) -> list[str]:
    return records(git(repo, "ls-tree", "-r", "-z", "--name-only", commit))


def filter_settings(repo: Path) -> list[str]:
    return records(git(repo, "config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=1))


def is_dirty(repo: Path) -> bool:
    # `status` would run the user's clean filters, which are programs, on each file that was touched.
    off = [f"--config-env={name}=NO_FILTER" for name in filter_settings(repo)]
    status = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
    for entry in records(git(repo, *off, *status, env={"NO_FILTER": ""})):
        if not entry.startswith(" M ") or not _is_its_lfs_content(repo, entry[3:]):
            return True
    return False


def _is_its_lfs_content(repo: Path, path: str) -> bool:
    """Without its filter, git compares such a file with the pointer that stands for it."""
    if records(git(repo, "check-attr", "-z", "filter", "--", path))[2:] != ["lfs"]:
        return False
    try:
        if not (repo / path).is_file():
            return False
        with (repo / path).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return False
    return f"oid sha256:{digest}".encode() in git(repo, "cat-file", "blob", f":0:{path}")


def write_commit(repo: Path, text: bytes) -> str:
    return line(git(repo, "hash-object", "-t", "commit", "-w", "--stdin", stdin=text))


def create_branch(repo: Path, branch: str, commit: str) -> None:
    """Creates the branch and never moves one. Finding it already at `commit` is success."""
    ref = f"refs/heads/{branch}"
    create = ("update-ref", "-m", "pizarra: delivered", ref, commit, "")
    with suppress(GitError):
        git(repo, *create)
        return
    lock = git_path(repo, f"{ref}.lock")
    if lock.exists():
        # Only Pizarra writes this ref, so a lock that outlasts a moment was left by a kill.
        time.sleep(0.5)
        lock.unlink(missing_ok=True)
    try:
        git(repo, *create)
    except GitError:
        if resolve(repo, ref) != commit:
            raise
