"""The history of a base commit, and the `.git` through which a checkout sees it.

It is a copy of what the base reaches and no more: the user's other branches and stash stay out of sight.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from workspace.git.command import GitError, git, line
from workspace.git.store import Store

_CONFIG = """\
[core]
repositoryformatversion = {version}
[extensions]
{extensions}
[user]
name = Pizarra
email = pizarra@localhost
"""


def copied(store: Store, base: str) -> Path:
    """A folder with the `objects`, `packed-refs` and `shallow` of a repository whose `main` is `base`."""
    folder = store.folder / "histories" / base
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with FileLock(store.folder / "history.lock"):
            if not folder.exists():
                fresh = folder.with_name(".fresh")
                try:
                    _copy_history(store, base, _emptied(fresh))
                except GitError:  # A partial clone lacks it, or the user has pruned it.
                    _copy_base_alone(store, base, _emptied(fresh))
                fresh.rename(folder)
    return folder


def attach(store: Store, base: str, new: list[str], checkout: Path, index: Path, seen_at: Path) -> None:
    """Makes an export a repository at `base`, in which the work so far is uncommitted.

    `index` is that of `base`, which lacks the files `new`. Commands will find the history at `seen_at`."""
    history, git_dir = copied(store, base), checkout / ".git"
    for name in ("objects/info", "refs/heads"):
        (git_dir / name).mkdir(parents=True)
    sha256 = len(base) == 64
    config = _CONFIG.format(version=int(sha256), extensions="objectformat = sha256" if sha256 else "")
    (git_dir / "config").write_text(config)
    (git_dir / "HEAD").write_text("ref: refs/heads/main\n")
    (git_dir / "objects/info/alternates").write_text(f"{seen_at}\n")
    for source in (history / "packed-refs", history / "shallow", index):
        with suppress(FileNotFoundError):
            shutil.copy2(source, git_dir / source.name)
    if new:  # Marked to be added, so that `git diff` and `git ls-files` know them.
        here = {"GIT_INDEX_FILE": str(git_dir / "index"), "GIT_WORK_TREE": str(checkout)}
        add = ("add", "-N", "-f", "--pathspec-from-file=-", "--pathspec-file-nul")
        store.run(*add, stdin=os.fsencode("\0".join(new)), ok=0, GIT_LITERAL_PATHSPECS="1", **here)


def recent_subjects(repo: Path, base: str) -> list[str]:
    options = ("--max-count=12", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%s")
    try:
        listing = git(repo, "log", *options, base, "--")
    except GitError:  # The user has pruned the base; the work goes on from our copy, which has no history.
        return []
    return [subject[:120] for subject in listing.decode(errors="replace").splitlines()]


def _copy_history(store: Store, base: str, folder: Path) -> None:
    repo = store.repo
    tags = line(
        git(repo, "for-each-ref", f"--merged={base}", "--format=%(objectname) %(refname)", "refs/tags")
    )
    wanted = [base, *(row.split()[0] for row in tags.splitlines())]
    shallow = repo / line(git(repo, "rev-parse", "--git-path", "shallow"))
    if shallow.exists():
        shutil.copy(shallow, folder / "shallow")
    elif earlier := _copied_ancestor(store, base):
        # Only what is new since an earlier base is packed, so a task on a large repository starts quickly.
        for pack in (earlier / "objects" / "pack").iterdir():
            (folder / "objects" / "pack" / pack.name).hardlink_to(pack)
        wanted.append(f"^{earlier.name}")
    # Without --missing, a partial clone would go to the network for each file that it lacks.
    options = ("--revs", "--stdout", "--delta-base-offset", "--missing=allow-any")
    _keep(store, git(repo, "pack-objects", *options, stdin="\n".join([*wanted, ""]).encode()), folder)
    (folder / "packed-refs").write_text("\n".join([f"{base} refs/heads/main", *tags.splitlines(), ""]))


def _copy_base_alone(store: Store, base: str, folder: Path) -> None:
    objects = store.run("rev-list", "--objects", "--no-object-names", store.copy_commit(base))
    _keep(store, store.run("pack-objects", "--stdout", stdin=f"{base}\n".encode() + objects), folder)
    (folder / "packed-refs").write_text(f"{base} refs/heads/main\n")
    (folder / "shallow").write_text(f"{base}\n")


def _copied_ancestor(store: Store, base: str) -> Path | None:
    whole = {
        path.name: path for path in (store.folder / "histories").iterdir() if not (path / "shallow").exists()
    }
    ancestors = line(git(store.repo, "rev-list", "--max-count=5000", base)).split() if len(whole) > 1 else []
    return next((whole[commit] for commit in ancestors if commit in whole), None)


def _keep(store: Store, pack: bytes, folder: Path) -> None:
    store.run("index-pack", "--stdin", stdin=pack, GIT_OBJECT_DIRECTORY=str(folder / "objects"))


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "objects" / "pack").mkdir(parents=True)
    return folder
