"""What is in doubt at the tip of a branch: each task's unproven lines, and a review's critical findings.

A line that a later task changed, or that an integration tried again, is that task's alone.
"""

from dataclasses import dataclass, field

from msgspec.structs import replace

from blackboard import artifacts
from pizarra.tasks.lines import Moves
from pizarra.tasks.record import TaskRecord
from schemas.errors import PizarraError
from schemas.outcomes import Proof, SourceHunk
from schemas.review import Finding


@dataclass
class Doubts:
    """One task's. `holder` is the last task that was built on it, and the lines are numbered as in `commit`.

    That is the holder's own commit, unless a person's commits or a merge came between."""

    holder: str
    commit: str | None
    proof: Proof | None = None
    findings: list[Finding] = field(default_factory=list)
    # How many lines its new files have, for the stretches that are a whole file.
    sizes: dict[str, int] = field(default_factory=dict)

    def follow(self, later: TaskRecord, maker_id: str | None) -> None:
        """`maker_id` is the task whose work `later` starts from."""
        state = later.build
        merged = [one.id for one in state.submitted.integrates] + [step.id for step in later.children]
        if self.holder in merged:
            self.holder = later.id
            if state.verified and state.test_result and state.verified.proof:
                self.proof = Proof(0, (), ())
        elif self.holder == maker_id:
            self.holder = later.id
            if self.commit == _base_of(later):
                self._move(later)

    def _move(self, later: TaskRecord) -> None:
        state, proof = later.build, self.proof
        stretches = proof.unproven + proof.untried if proof else ()
        paths = {stretch.path for stretch in stretches} | {finding.file or "" for finding in self.findings}
        if not (state.change and paths):
            return
        try:
            moves = Moves(artifacts.read(later.board, state.change.diff), paths)
        except (PizarraError, OSError):
            return  # The audit reports the damage, and the lines keep their numbers.
        theirs = state.verified.proof if state.verified else None
        if theirs and theirs.evidence is None and moves.takes_from(self._by_line(stretches, moves)):
            return  # It only lays them out anew, so its own search did not try them.
        self.commit = commit_of(later)
        if proof:
            unproven = moves.stretches(self._by_line(proof.unproven, moves))
            untried = moves.stretches(self._by_line(proof.untried, moves))
            self.proof = replace(proof, unproven=unproven, untried=untried)
        # A change to its line does not mend a finding, unless a reviewer who had the finding approves it.
        is_judged = state.is_approved and state.submitted.findings
        still_open = []
        for finding in self.findings:
            if is_judged and finding.file and moves.touches(finding.file, finding.line):
                continue
            if finding.file and finding.line:
                still_open.append(replace(finding, line=moves.line(finding.file, finding.line)))
            else:
                still_open.append(finding)
        self.findings = still_open

    def _by_line(self, stretches: tuple[SourceHunk, ...], moves: Moves) -> tuple[SourceHunk, ...]:
        found = []
        for stretch in stretches:
            size = self.sizes.get(stretch.path)
            if stretch.first is None and size and moves.touches(stretch.path, None):
                found.append(replace(stretch, first=1, last=size))
            else:
                found.append(stretch)
        return tuple(found)


def of_work(task: TaskRecord) -> Doubts:
    state = task.build
    proof = state.verified.proof if state.verified and state.test_result else None
    files = task.change.files if task.change else ()
    return Doubts(task.id, commit_of(task), proof, sizes={file.path: file.added for file in files})


def _base_of(task: TaskRecord) -> str:
    return task.state.started.base if task.state.started else task.state.submitted.base


def commit_of(task: TaskRecord) -> str | None:
    return task.state.delivered.commit if task.state.delivered else None
