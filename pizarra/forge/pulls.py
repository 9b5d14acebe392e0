"""Pushes delivered work, and opens its pull request or adds to one. Each step can be done twice."""

import logging
from datetime import timedelta

from pizarra.flow.state import BuildState
from pizarra.forge import outgoing
from pizarra.forge.client import Forge
from pizarra.forge.errors import ForgeRefusal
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
    opened = _opened_before(forge, task, work) or _open(forge, remote, settings, task, work)
    if not opened:
        return None
    return OpenedPull(opened.number, opened.html_url, work.branch)


def is_draft(assurance: Assurance) -> bool:
    return assurance.tests == "failed" or assurance.review != "approved" or "findings" in assurance.flaws


def _opened_before(forge: Forge, task: TaskRecord, work: Delivered) -> PullRequest | None:
    """By an attempt that was killed, or by a person."""
    own_mark, home = outgoing.mark(task, 1), f"{forge.address.owner}/{forge.address.name}".lower()
    for pull in forge.pulls_from(work.branch, task.trail.entries[0].at - _SKEW):
        is_here = pull.head.repo and pull.head.repo.full_name.lower() == home
        holds_it = pull.head.ref == work.branch and pull.head.sha == work.commit
        if is_here and (holds_it or own_mark in (pull.body or "")):
            return pull
    return None


def _open(
    forge: Forge, remote: Remote, settings: RepoConfig, task: TaskRecord, work: Delivered
) -> PullRequest | None:
    branches = remote.branches()
    target = _target(remote, branches, settings, task.lineage()[-1])
    if remote.contains(branches.tips[target], work.commit):
        text = say(task, "merged", branch=work.branch, target=target)
        if issue := issue_of(task, forge.address):
            outgoing.comment_once(forge, issue, text, outgoing.mark(task, len(task.trail.entries)))
        log.info("%s: %s", task.id, text)
        return None
    if not (work.branch in branches.tips and remote.contains(branches.tips[work.branch], work.commit)):
        _refuse_private_commits(remote, work.commit, branches.tips[target])
        remote.push(work.commit, work.branch)
    title = task.state.submitted.title
    if isinstance(task.state, BuildState) and task.state.delivering:
        title = task.state.delivering.message.partition("\n")[0]
    closes = "\n".join(f"Closes #{number}" for number in issues_closed_by(task, forge.address))
    body = [_report(task), closes, outgoing.mark(task, 1)]
    draft = is_draft(assurance_of(task))
    return forge.open_pull(work.branch, target, outgoing.inert(title), "\n\n".join(filter(None, body)), draft)


def _add(forge: Forge, remote: Remote, task: TaskRecord, work: Delivered, pull: PullRequest) -> bool:
    branch, own_mark = pull.head.ref, outgoing.mark(task, len(task.trail.entries))
    tip = remote.branches().tips.get(branch)
    if not (tip and remote.contains(tip, work.commit)):
        if tip and not remote.contains(work.commit, tip):
            text = say(task, "diverged", remote_branch=branch, branch=work.branch)
            outgoing.comment_once(forge, pull.number, text, own_mark)
            log.warning("%s: %s", task.id, text)
            return False
        _refuse_private_commits(remote, work.commit, tip or pull.head.sha)
        # Before the push, so that unchecked work is never ready to merge.
        if is_draft(Assurance(own=assurance_of(task).own)) and not pull.draft:
            forge.make_draft(pull)
        remote.push(work.commit, branch)
    outgoing.comment_once(forge, pull.number, _report(task), own_mark)
    return True


def _report(task: TaskRecord) -> str:
    return f"{outgoing.public(task, notices.for_forge(task))}\n\n{say(task, 'revise')}"


def _target(remote: Remote, branches: Branches, settings: RepoConfig, first: TaskRecord) -> str:
    """The forge's branch that the work started from. With none, a push would publish the user's commits."""
    base = first.state.submitted.base
    holding = git(remote.repo, "for-each-ref", "--format=%(refname)", f"--contains={base}", "refs/heads")
    names = (first.target, first.request.base, settings.base, branches.default, *line(holding).splitlines())
    known = list(filter(None, map(branches.named, names)))
    delivered = []
    for name, tip in branches.tips.items():
        if tip == base:
            known.append(name)
        if name.startswith("pizarra/"):
            delivered.append(tip)
    candidates = [name for name in dict.fromkeys(known) if not name.startswith("pizarra/")]
    for name in candidates[:_MAX_TARGETS]:
        remote.fetch(branches.tips[name])
        if not _commits_by_hand(remote, base, branches.tips[name], *delivered):
            return name
    raise ForgeRefusal(
        f"the work starts from {base[:12]}, which no branch of the forge has, so pushing it would publish "
        "commits of yours. Push the branch that it started from, and the pull request will follow"
    )


def _refuse_private_commits(remote: Remote, commit: str, tip: str) -> None:
    """A merge or an integration can bring them in. What a person committed on a delivery is meant for it."""
    published = (tip, "--remotes=origin")
    if by_hand := _commits_by_hand(remote, commit, *published):
        own = git(remote.repo, "rev-list", "--exclude=pizarra/*", "--branches", "--not", *published)
        if private := by_hand & set(line(own).split()):
            raise ForgeRefusal(
                f"the work holds your commit {min(private)[:12]}, which the forge does not have. Push the "
                "branch that it is on, and the pull request will follow"
            )


def _commits_by_hand(remote: Remote, commit: str, *known: str) -> set[str]:
    """Those that `commit` adds to `known`, and that are no task's."""
    shown = ("-z", "--ignore-missing", "--no-show-signature", "--format=%H %(trailers:key=Pizarra-Task)")
    rows = records(git(remote.repo, "log", *shown, commit, "--not", *known, "--"))
    return {row.strip() for row in rows if len(row.split()) == 1}
