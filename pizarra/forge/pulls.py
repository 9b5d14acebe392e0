"""Pushes delivered work, and opens its pull request or adds to one. Each step can be done twice."""

import logging
from datetime import timedelta

from pizarra.flow.state import BuildState
from pizarra.forge import outgoing
from pizarra.forge.client import Forge
from pizarra.forge.errors import ForgeRefusal, PushHeld
from pizarra.forge.lineage import issue_of, issues_closed_by, pull_of
from pizarra.forge.payloads import PullRequest
from pizarra.forge.remote import Branches, Remote
from pizarra.forge.wording import say
from pizarra.reports import notices
from pizarra.tasks.assurance import Assurance, assurance_of
from pizarra.tasks.record import TaskRecord
from schemas.config import RepoConfig
from schemas.forge import OpenedPull
from schemas.trail import Delivered
from workspace.git.command import git, line, records

log = logging.getLogger("pizarra")

# How far the forge's clock may be behind ours.
_SKEW = timedelta(days=1)
_MAX_TARGETS = 6


def publish(forge: Forge, settings: RepoConfig, task: TaskRecord, work: Delivered) -> OpenedPull | None:
    """None if the work is merged already, or could not be added without force; a comment then says so."""
    remote = Remote(task.repo, forge)
    if earlier := pull_of(task):
        pull = forge.pull(earlier.number)
        if pull.state == "open":
            return earlier if _add(forge, remote, task, work, pull) else None
        # It may have been merged between our push and a kill.
        if pull.head.sha == work.commit:
            return earlier
        # Of what following started, only a reviewer's wishes outlive a merge.
        if (feedback := task.request.feedback) and not (pull.merged and feedback.kind == "review"):
            text = say(task, "not_reopened", branch=work.branch)
            outgoing.comment_once(forge, pull.number, text, outgoing.mark(task, len(task.trail.entries)))
            return None
    return _opened_before(forge, task, work) or _open(forge, remote, settings, task, work)


def is_draft(assurance: Assurance) -> bool:
    return assurance.tests == "failed" or assurance.review != "approved" or "findings" in assurance.flaws


def _branch_names(task: TaskRecord, work: Delivered) -> tuple[str, str]:
    """The second is for when an earlier task with this id, of any board, has left a branch on the forge."""
    return work.branch, f"{work.branch}-{task.trail.hashes[0][:6]}"


def _opened_before(forge: Forge, task: TaskRecord, work: Delivered) -> OpenedPull | None:
    """By an attempt that was killed, or by a person."""
    own_mark, home = outgoing.mark(task, 1), f"{forge.address.home.owner}/{forge.address.home.name}".lower()
    for branch in _branch_names(task, work):
        for pull in forge.pulls_from(branch, task.trail.entries[0].at - _SKEW):
            if not (pull.head.repo and pull.head.repo.full_name.lower() == home):
                continue
            body = pull.body or ""
            if own_mark in body:
                # Gitea lists those of every branch.
                is_named = pull.head.ref in _branch_names(task, work)
                return OpenedPull(pull.number, pull.html_url, pull.head.ref if is_named else branch)
            # On Gitea, a closed one shows the tip of whichever branch has that name now.
            is_old = pull.state != "open" and pull.created_at < task.trail.entries[0].at
            holds_it = (pull.head.ref, pull.head.sha) == (branch, work.commit)
            if holds_it and not is_old and outgoing.MARK_START not in body:
                return OpenedPull(pull.number, pull.html_url, branch)
    return None


def _open(
    forge: Forge, remote: Remote, settings: RepoConfig, task: TaskRecord, work: Delivered
) -> OpenedPull | None:
    branches = remote.branches()
    pushed = remote.home.branches() if forge.address.fork else branches
    target = _target(remote, branches, pushed, settings, task.lineage()[-1])
    if remote.contains(branches.tips[target], work.commit):
        text = say(task, "merged", branch=work.branch, target=target)
        if issue := issue_of(task, forge.address):
            outgoing.comment_once(forge, issue, text, outgoing.mark(task, len(task.trail.entries)))
        log.info("%s: %s", task.id, text)
        return None
    branch, spare = _branch_names(task, work)
    tip = pushed.tips.get(branch)
    if spare in pushed.tips or (tip and not remote.home.contains(tip, work.commit)):
        branch, tip = spare, pushed.tips.get(spare)
    if not (tip and remote.home.contains(tip, work.commit)):
        _refuse_private_commits(remote, work.commit, branches.tips[target])
        remote.push(work.commit, branch)
    pull = _propose(forge, task, branch, target)
    return OpenedPull(pull.number, pull.html_url, branch)


def _propose(forge: Forge, task: TaskRecord, branch: str, target: str) -> PullRequest:
    title = task.state.submitted.title
    if isinstance(task.state, BuildState) and task.state.delivering:
        title = task.state.delivering.message.partition("\n")[0]
    title = outgoing.inert(title)
    closed = issues_closed_by(task, forge.address)
    rows = [f"Closes #{number}" for number in closed]
    if (issue := issue_of(task, forge.address)) and issue not in closed:
        rows.append(f"{say(task, 'partial')} (#{issue}).")
    body = "\n\n".join(filter(None, [_report(task), "\n".join(rows), outgoing.mark(task, 1)]))
    draft = is_draft(assurance_of(task))
    try:
        return forge.open_pull(branch, target, title, body, draft)
    except ForgeRefusal as refusal:
        # Some of GitHub's plans have no drafts.
        if not (draft and refusal.status == 422 and "draft" in str(refusal).lower()):
            raise
    return forge.open_pull(branch, target, title, f"{say(task, 'not_ready')}\n\n{body}", False)


def _add(forge: Forge, remote: Remote, task: TaskRecord, work: Delivered, pull: PullRequest) -> bool:
    branch, own_mark = pull.head.ref, outgoing.mark(task, len(task.trail.entries))
    tip = remote.home.branches().tips.get(branch)
    if not (tip and remote.home.contains(tip, work.commit)):
        if tip and not remote.contains(work.commit, tip):
            text = say(task, "diverged", remote_branch=branch, branch=work.branch)
            outgoing.comment_once(forge, pull.number, text, own_mark)
            log.warning("%s: %s", task.id, text)
            return False
        published = [tip or pull.head.sha]
        if task.state.submitted.catches_up and (target := remote.branches().tips.get(pull.base.ref)):
            remote.fetch(target)
            published.append(target)
        _refuse_private_commits(remote, work.commit, *published)
        # Before the push, so that unchecked work is never ready to merge.
        if is_draft(Assurance(own=assurance_of(task).own)) and not pull.draft:
            _mark_not_ready(forge, task, pull)
        remote.push(work.commit, branch)
    outgoing.comment_once(forge, pull.number, _report(task), own_mark)
    return True


def _mark_not_ready(forge: Forge, task: TaskRecord, pull: PullRequest) -> None:
    try:
        forge.make_draft(pull)
    except ForgeRefusal as refusal:
        log.warning("%s: %s", task.id, refusal)
        outgoing.comment_once(forge, pull.number, say(task, "not_ready"), outgoing.mark(task, 1, "draft"))


def _report(task: TaskRecord) -> str:
    return f"{outgoing.public(task, notices.for_forge(task))}\n\n{say(task, 'revise')}"


def _target(
    remote: Remote, branches: Branches, pushed: Branches, settings: RepoConfig, first: TaskRecord
) -> str:
    """The forge's branch that the work started from. With none, a push would publish the user's commits."""
    base = first.state.submitted.base
    holding = git(remote.repo, "for-each-ref", "--format=%(refname)", f"--contains={base}", "refs/heads")
    names = (first.target, first.request.base, settings.base, branches.default, *line(holding).splitlines())
    known = list(filter(None, map(branches.named, names)))
    known += [name for name, tip in branches.tips.items() if tip == base]
    delivered = [tip for name, tip in pushed.tips.items() if name.startswith("pizarra/")]
    candidates = [name for name in dict.fromkeys(known) if not name.startswith("pizarra/")]
    for name in candidates[:_MAX_TARGETS]:
        remote.fetch(branches.tips[name])
        if not _commits_by_hand(remote, base, branches.tips[name], *delivered):
            return name
    raise PushHeld(
        f"the work starts from {base[:12]}, which no branch of {remote.address.url} has, so pushing it would "
        "publish commits of yours. Push the branch that it started from, and the pull request will follow"
    )


def _refuse_private_commits(remote: Remote, commit: str, *tips: str) -> None:
    """A merge or an integration can bring them in. What a person committed on a delivery is meant for it."""
    published = (*tips, f"--remotes={remote.address.remote}")
    if by_hand := _commits_by_hand(remote, commit, *published):
        own = git(remote.repo, "rev-list", "--exclude=pizarra/*", "--branches", "--not", *published)
        if private := by_hand & set(line(own).split()):
            raise PushHeld(
                f"the work holds your commit {min(private)[:12]}, which {remote.address.url} does not have. "
                "Push the branch that it is on, and the pull request will follow"
            )


def _commits_by_hand(remote: Remote, commit: str, *known: str) -> set[str]:
    """Those that `commit` adds to `known`, and that are no task's."""
    shown = ("-z", "--ignore-missing", "--no-show-signature", "--format=%H %(trailers:key=Pizarra-Task)")
    rows = records(git(remote.repo, "log", *shown, commit, "--not", *known, "--"))
    return {row.strip() for row in rows if len(row.split()) == 1}
