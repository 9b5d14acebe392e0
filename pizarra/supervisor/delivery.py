"""Turns an approved tree into a commit, a branch, a patch and a report. Each part can be done twice."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from blackboard import artifacts, atomic
from blackboard.config import repo_config
from blackboard.trail import Trail
from pizarra.flow.state import FamilyState, ReviewState
from pizarra.flow.steps import Publish
from pizarra.reports import notices
from pizarra.reports.review import formats
from pizarra.reports.review.report import assemble
from pizarra.supervisor import signing
from pizarra.supervisor.commit_message import commit_message
from pizarra.tasks.assurance import assurance_of
from pizarra.tasks.record import TaskRecord
from schemas.base import Ref
from schemas.calls import Call
from schemas.config import Config
from schemas.errors import Damaged
from schemas.plan import Plan
from schemas.trail import Concluded, Delivered, Delivering, Split
from workspace.git import refs, repository, snapshots
from workspace.git.branches import delete_branch
from workspace.git.command import GitError, git, line
from workspace.git.repository import Identity
from workspace.git.store import Store

TASK_TRAILER, TRAIL_TRAILER = "Pizarra-Task", "Pizarra-Trail"


def fix_commit(task: TaskRecord, accepted: bool, config: Config) -> Delivering:
    state = task.build
    assert state.change and state.planned
    Trail(task.board, task.id)  # Raises if the trail was damaged since it was read.
    signoff = signs_off(task, config)
    author, committer = _author_and_committer(task.repo)
    planned = state.division if isinstance(state, FamilyState) else state.planned
    now = datetime.now().astimezone()
    return Delivering(
        base=state.submitted.base,
        tree=state.change.tree,
        branch=f"pizarra/{task.id}",
        author=author.name,
        email=author.email,
        date=f"{int(now.timestamp())} {now:%z}",
        message=commit_message(
            state.submitted.title, task.read(planned.plan, Plan), accepted, assurance_of(task)
        ),
        tested=state.is_tested,
        reviewed=state.is_approved,
        accepted=accepted,
        committer=(committer.name, committer.email),
        merges=tuple(
            merged.commit
            for merged in state.submitted.integrates
            if not refs.is_ancestor(task.repo, merged.commit, state.submitted.base)
        ),
        signoff=signoff,
        catches_up=state.submitted.catches_up,
    )


def signs_off(task: TaskRecord, config: Config) -> bool:
    """Raises GitError if its commit must be signed off, and cannot be."""
    if isinstance(task.state, ReviewState):
        return False
    is_wanted = repo_config(config, task.repo, task.state.tests.folder).signoff
    if is_wanted:
        check_signoff(task.repo)
    return is_wanted


def check_signoff(repo: Path) -> str:
    """A sign-off is a person's statement, so no name is made up for it."""
    given, _ = repository.identities(repo)
    if not (given.name and given.email):
        raise GitError(
            f"`signoff` needs your name and e-mail, and git lacks one in {repo}. Set them there with "
            "`git config user.name NAME` and `git config user.email ADDRESS`, or turn `signoff` off"
        )
    return f"{given.name} <{given.email}>"


def _author_and_committer(repo: Path) -> tuple[Identity, Identity]:
    given, as_committer = repository.identities(repo)
    author = Identity(given.name or "Pizarra", given.email or "pizarra@localhost")
    author = repository.as_git_writes(repo, author)
    if as_committer == given:
        return author, author
    committer = Identity(as_committer.name or author.name, as_committer.email or author.email)
    return author, repository.as_git_writes(repo, committer)


def commit_text(task_id: str, fixed: Delivering, entry_hash: str) -> bytes:
    who = f"{fixed.author} <{fixed.email}> {fixed.date}"
    committer = "{} <{}> {}".format(*fixed.committed_by, fixed.date)
    trailers = f"{TASK_TRAILER}: {task_id}\n{TRAIL_TRAILER}: {entry_hash}\n"
    if fixed.signoff:
        trailers += f"Signed-off-by: {fixed.author} <{fixed.email}>\n"
    parents = "".join(f"parent {commit}\n" for commit in fixed.parents)
    header = f"tree {fixed.tree}\n{parents}author {who}\ncommitter {committer}\n"
    return f"{header}\n{fixed.message}\n{trailers}".encode()


def publish(task: TaskRecord, order: Publish, calls: list[Call], config: Config) -> Delivered:
    fixed, state = order.event, task.build
    assert state.change and state.baselined
    patch = artifacts.read(task.board, state.change.diff)
    store = Store(task.board.work, task.repo)
    store.restore(fixed.base, fixed.tree, patch)
    text = commit_text(task.id, fixed, task.trail.hashes[order.seq - 1])
    commit = store.send(text, fixed.tree, fixed.base)
    signed = _signed(task, order, text, commit, repo_config(config, task.repo, state.tests.folder).sign)
    if signed:
        commit = repository.write_commit(task.repo, artifacts.read(task.board, signed))
    patch_id = line(store.run("patch-id", "--stable", stdin=patch)).partition(" ")[0]
    from_snapshot = None
    if snapshot := _keep(task.repo, fixed.branch, commit):
        patch = store.diff(store.copy_commit(snapshot), fixed.tree)
        from_snapshot = task.save("from-snapshot.patch", patch)
    if isinstance(state, FamilyState):
        _remove_inner_branches(task, commit)
    if not state.is_inner:
        atomic.replace(task.board.outbox / f"{task.id}.patch", patch)
    report = _post(task, notices.report(task, calls, commit, snapshot).encode())
    return Delivered(fixed.branch, commit, patch_id, report, signed, from_snapshot)


def _keep(repo: Path, branch: str, commit: str) -> str | None:
    """On a branch, unless it holds a snapshot of uncommitted work, which is then returned."""
    if snapshot := snapshots.snapshot_under(repo, commit):
        snapshots.keep(repo, branch, commit)
    else:
        repository.create_branch(repo, branch, commit)
    return snapshot


def merged_so_far(task: TaskRecord, config: Config) -> str:
    """A commit of the steps' work, with the builder's mending, for more steps to start from."""
    state, entry_hash = task.build, task.trail.hashes[-1]
    assert state.change
    branch, leaves = _branch_so_far(task, entry_hash), state.submitted.integrates
    if made := repository.resolve(task.repo, f"refs/heads/{branch}"):
        return made  # A kill came before the entry.
    if (
        len(leaves) == 1
        and line(git(task.repo, "rev-parse", f"{leaves[0].commit}^{{tree}}")) == state.change.tree
    ):
        return leaves[0].commit
    fixed = replace(fix_commit(task, False, config), message=f"Merge the steps of {task.id} so far\n")
    store = Store(task.board.work, task.repo)
    store.restore(fixed.base, fixed.tree, artifacts.read(task.board, state.change.diff))
    text = commit_text(task.id, fixed, entry_hash)
    commit = store.send(text, fixed.tree, fixed.base)
    if repo_config(config, task.repo, state.tests.folder).sign:
        signed = signing.sign(task.repo, fixed, text, task.board.work / "checkouts")
        commit = repository.write_commit(task.repo, signed)
    _keep(task.repo, branch, commit)
    return commit


def _branch_so_far(task: TaskRecord, entry_hash: str) -> str:
    return f"pizarra/base-of-{task.id[:60]}-{entry_hash[:8]}"


def _remove_inner_branches(task: TaskRecord, commit: str) -> None:
    """Those that `commit` holds. One that a person has moved or checked out stays."""
    tips = {made.branch: made.commit for one in task.members() if (made := one.state.delivered)}
    for entry in task.trail.entries:
        if isinstance(entry.event, Split) and entry.event.base and entry.prev:
            tips[_branch_so_far(task, entry.prev)] = entry.event.base
    held = line(git(task.repo, "rev-list", commit, f"^{task.state.submitted.base}", "--")).split()
    for branch, tip in tips.items():
        if tip in held:
            with suppress(GitError):
                delete_branch(task.repo, branch, tip)


def _signed(task: TaskRecord, order: Publish, text: bytes, unsigned: str, wanted: bool) -> Ref | None:
    """A signature differs each time, so the first is kept. What a kill left outranks the config."""
    path = task.board.artifacts(task.id) / f"signed-commit-{order.seq:04}.txt"
    if not path.exists():
        if not wanted or repository.resolve(task.repo, f"refs/heads/{order.event.branch}") == unsigned:
            return None
        atomic.create(path, signing.sign(task.repo, order.event, text, task.board.work / "checkouts"))
    signed = path.read_bytes()
    if signing.without_signature(signed) != text:
        raise Damaged(f"{path}: this is not the commit that the trail fixes; delete it to sign again")
    return artifacts.reference(task.board, path, signed)


def conclude(task: TaskRecord, calls: list[Call]) -> Concluded:
    state = task.state
    if not isinstance(state, ReviewState):
        return Concluded(_post(task, notices.conclusion(task, calls).encode()))
    diff = artifacts.read(task.board, state.subject.diff)
    written = formats.written(assemble(task, state), state.submitted.lang, diff)
    # The Markdown last: whoever waits for it finds the others there.
    exports = tuple(_post(task, written[suffix], suffix) for suffix in ("json", "sarif"))
    return Concluded(_post(task, written["md"]), exports)


def _post(task: TaskRecord, report: bytes, suffix: str = "md") -> Ref:
    if not task.state.is_inner:
        atomic.replace(task.board.outbox / f"{task.id}.{suffix}", report)
    return task.save(f"report.{suffix}", report)
