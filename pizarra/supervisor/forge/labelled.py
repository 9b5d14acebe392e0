"""Makes tasks of labelled issues, and asks first about one that an outsider has edited since."""

import logging
import secrets
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from agents.gates.language import detect
from blackboard.board import Board
from blackboard.forge_files import ForgeFiles
from blackboard.inbox import is_arriving
from pizarra.forge import label_trust, outgoing
from pizarra.forge.client import Forge
from pizarra.forge.hosted import Hosted
from pizarra.forge.issue_tasks import approved_key
from pizarra.forge.issues import text_of
from pizarra.forge.payloads import ForgeIssue
from pizarra.forge.remote import Remote
from pizarra.inbox import phrases
from pizarra.inbox.post import post_task
from pizarra.tasks.projection import entry_count
from schemas.base import Lang
from schemas.errors import Invalid
from schemas.forge import CommentCommand, EditedIssue
from schemas.inbox import Task
from text import escape
from text.messages import message

log = logging.getLogger("pizarra")


class LabelledIssues:
    def __init__(self, board: Board, hosted: Hosted, forge: Forge) -> None:
        self._board, self._hosted, self._forge = board, hosted, forge
        self._files = ForgeFiles(board)
        self._label = hosted.settings.watch_label or ""

    def take(self, issue: ForgeIssue) -> bool:
        """False while it waits for an approval."""
        if self._has_task(issue.number):
            return True
        # Only its author and those with rights of their own can edit an issue.
        if not label_trust.is_writer(self._forge, issue.user):
            events = label_trust.since_label(self._forge, issue.number, self._label)
            labelling = events[0].id if events else 0
            asked = self._files.edited(self._key(issue.number))
            if asked and asked.digest == _digest(issue):
                is_approved = labelling > asked.labelling
            elif asked and labelling <= asked.labelling:
                is_approved = False
            else:
                is_approved = not label_trust.may_be_edited(self._forge, issue, events)
            if not is_approved:
                self._ask(issue, labelling)
                return False
        return self._post(issue, f"the label {self._label} on {self._forge.address.url}")

    def waits(self, number: int) -> bool:
        return self._files.edited(self._key(number)) is not None and not self._has_task(number)

    def obey(self, command: CommentCommand) -> bool:
        """For an issue that `waits`. True if it has become a task."""
        if not self._forge.may_write(command.author):
            log.warning(
                "%s may not write, so their command on #%d is ignored", command.author, command.number
            )
            return False
        issue, asked = self._forge.issue(command.number), self._files.edited(self._key(command.number))
        assert asked
        question = outgoing.marked(self._forge.comments(issue.number), asked.mark)
        lang = _language(issue)
        name, _, rest = " ".join(command.text.lower().split()[1:]).partition(" ")
        is_yes = name in ("approve", "answer") and phrases.is_one_of(phrases.APPROVE, rest or name)
        if not is_yes or command.text.startswith(">") or issue.state == "closed":
            why = message("forge.only_approve", lang)
        elif asked.digest != _digest(issue) or not question or question.id > command.id:
            why = message("forge.early", lang)
        else:
            return self._post(issue, command.by)
        text = f"{message('forge.refused', lang)} {why}"
        outgoing.comment_once(self._forge, issue.number, text, outgoing.named_mark(f"re {command.id}"))
        return False

    def _ask(self, issue: ForgeIssue, labelling: int) -> None:
        key = self._key(issue.number)
        asked = self._files.edited(key)
        if not asked or asked.digest != _digest(issue):
            # Nobody can guess this mark, and so pass off a comment of their own as the question.
            asked = EditedIssue(_digest(issue), labelling, outgoing.named_mark(secrets.token_hex(12)))
            self._files.keep_edited(key, asked)
        if not asked.is_posted:
            text = message("forge.edited", _language(issue), label=escape.code(self._label))
            outgoing.comment_once(self._forge, issue.number, text, asked.mark)
            self._files.keep_edited(key, replace(asked, is_posted=True))
            log.warning("%s may have been edited since its label, and waits for approval", issue.html_url)

    def _post(self, issue: ForgeIssue, by: str) -> bool:
        folder, address = self._hosted.folder, self._forge.address
        task = Task(id=address.task_id(issue.number), repo=str(folder), issue=issue.number, by=by)
        try:
            text = text_of(address, issue)
        except Invalid as error:
            said = escape.markdown(error)
            outgoing.comment_once(self._forge, issue.number, said, outgoing.named_mark("too long"))
            return False
        # The intake takes this very text, and not what the issue may say by then.
        self._files.keep_issue(approved_key(folder, task), text)
        post_task(self._board, replace(task, base=self._latest_base(folder)))
        return True

    def _latest_base(self, folder: Path) -> str | None:
        """Nobody pulls in a clone that only serves issues, so the start is the forge's own tip."""
        remote, configured = Remote(folder, self._forge), self._hosted.settings.base
        branches = remote.branches()
        if not (name := branches.named(configured) if configured else branches.default):
            return None
        remote.keep(name, branches.tips[name])
        return branches.tips[name]

    def _has_task(self, number: int) -> bool:
        task_id = self._forge.address.task_id(number)
        return is_arriving(self._board, task_id) or entry_count(self._board, task_id) > 0

    def _key(self, number: int) -> str:
        return f"{self._forge.address.url} {number}"


def _language(issue: ForgeIssue) -> Lang:
    return "es" if detect(f"{issue.title}\n{(issue.body or '')[:2000]}") == "es" else "en"


def _digest(issue: ForgeIssue) -> str:
    return sha256(f"{issue.title}\0{issue.body or ''}".encode(errors="replace")).hexdigest()
