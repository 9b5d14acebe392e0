"""One curation: from the evidence to the proposals that wait for a y or an n, and from a y to the file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from agents.roles.curator import NoReply
from blackboard import curations
from blackboard.board import Board
from blackboard.calls import total
from blackboard.config import load_config
from blackboard.user_file import UserFile
from pizarra.curation import consultation, evidence, sources
from pizarra.curation.proposals import applied, still_open
from schemas.curation import Curation, Decision, Proposal
from workspace.git import repository

_GLANCE_DAYS = 30
_GLANCE_TASKS = 30


class Session:
    def __init__(self, board: Board, repo: Path | None, memory: Path) -> None:
        self._board, self._repo, self.memory = board, repo, memory
        self._repo_name = str(repo) if repo else None
        self._began = datetime.now(UTC)
        self._files = curations.new_curation(board, self._began)
        self._head = repository.resolve(repo, "HEAD") if repo else None
        self._earlier = curations.curations(board)
        self._decided = curations.decisions(board)
        self.account = ""
        """Who proposed: the rules and a model, or the rules alone and why."""

    def propose(self, since: str | None, transcript: Path | None) -> list[Proposal]:
        text = UserFile(self.memory).text
        moment, span = None, ["HEAD"]
        if since:
            moment, span = sources.read_since(since, self._repo)
        found = evidence.from_board(self._board, moment or evidence.days_ago(evidence.DAYS))
        if transcript:
            found = replace(found, turns=sources.turns(transcript, moment))
        if self._repo and self._head:
            found = replace(found, moves=sources.moves(self._repo, span))
        if moment is None:
            moment, span = self._unread()
        model = None
        suggested: list[Proposal | None] = []
        try:
            model, suggested = self._consult(found, text, moment, span)
            self.account = f"Proposals come from the rules and {model} (${total(self._files.calls()):.4f})."
        except NoReply as error:
            self.account = f"Running on rules alone: {error}."
        candidates = [*found.proposals(text, self._repo), *_paid_for(self._earlier, self.memory), *suggested]
        proposals = still_open(candidates, self._decided, self.memory, text)
        if proposals or model:
            self._files.save(
                Curation(self._began, self._repo_name, self._head, str(self.memory), model, tuple(proposals))
            )
        return proposals

    def accept(self, proposal: Proposal) -> bool:
        """Applies it to the file as it is now, which keeps any edit since. False if it no longer applies."""
        file = UserFile(self.memory)
        if (text := applied(proposal, file.text)) is None:
            return False
        file.write(text)
        self._record(proposal, accepted=True)
        return True

    def refuse(self, proposal: Proposal) -> None:
        self._record(proposal, accepted=False)

    def _record(self, proposal: Proposal, accepted: bool) -> None:
        by = repository.person(self._repo or self._board.root, os.getuid())
        self._files.decide(Decision(datetime.now(UTC), by, str(self.memory), accepted, proposal))

    def _unread(self) -> tuple[datetime, list[str]]:
        """From where a model last stopped. The rules look further back, since their counts build up."""
        for last in reversed(self._earlier):
            if not last.model or last.repo != self._repo_name:
                continue
            if last.head and self._repo and repository.resolve(self._repo, last.head):
                return last.at, [f"{last.head}..HEAD"]
            return last.at, ["HEAD"]
        return evidence.days_ago(evidence.DAYS), ["HEAD"]

    def _consult(
        self, found: evidence.RecentWork, text: str, since: datetime, span: list[str]
    ) -> tuple[str, list[Proposal | None]]:
        config = load_config(self._board)
        model = consultation.choose_model(config)
        commits = sources.commits(self._repo, span) if self._repo and self._head else []
        news = consultation.news(found, commits, self._repo, since)
        if not any(news.values()):
            raise NoReply("there is nothing new for a model to read")
        record = consultation.background(text, self._repo, self._decided) | news
        suggestions = consultation.ask(self._board, config, model, self._files, record)
        return model.model, [consultation.checked(suggestion, text, self._repo) for suggestion in suggestions]


def waiting(board: Board) -> int:
    """How many proposals a glance at the latest work finds. It calls neither git nor a model."""
    path = board.memory.resolve()
    text = UserFile(path).text
    found = evidence.from_board(board, evidence.days_ago(_GLANCE_DAYS), _GLANCE_TASKS).proposals(text, None)
    candidates = [*found, *_paid_for(curations.curations(board), path)]
    return len(still_open(candidates, curations.decisions(board), path, text))


def _paid_for(earlier: Sequence[Curation], memory: Path) -> list[Proposal]:
    """A model's earlier proposals. One that got no answer comes back with no second call."""
    kept = {}
    for curation in earlier:
        for proposal in curation.proposals:
            if curation.memory == str(memory) and proposal.source == "model":
                kept[proposal.key] = proposal
    return list(kept.values())
