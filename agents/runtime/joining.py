"""Joins what each project says of the work into the one outcome that the flow reads."""

from dataclasses import dataclass

from msgspec.structs import replace

from agents.runtime.step import Step
from schemas.outcomes import MAX_NAMES, GuardedEdit, ProjectResult, Proof, SourceHunk, Verified
from schemas.work import VerifyItem
from workspace.checks.proof.hunks import source_paths

_WORST_FIRST = ("failed", "untested", "passed")
_LEAST_KNOWN_FIRST = ("exit_code", "count", "names", None)


@dataclass(frozen=True)
class ProjectVerdict:
    step: Step[VerifyItem]
    verified: Verified

    @property
    def holds_nothing(self) -> bool:
        return all(file.path in self.step.elsewhere for file in self.verified.change.files)


def joined(parts: list[ProjectVerdict]) -> Verified:
    """The run and its details are those of the first project that failed, or else of the first that ran."""
    if len(parts) == 1 and not parts[0].step.is_visiting:
        return parts[0].verified
    verdicts = [part.verified for part in parts]
    # One that only lent its checks leaves no file untested.
    judges = [part for part in parts if part.verified.result != "untested" or not part.holds_nothing] or parts
    lead = min(judges, key=lambda part: (part.verified.result != "failed", not part.verified.run)).verified
    guarded: dict[str, GuardedEdit] = {}
    for one in verdicts:
        guarded |= {edit.path: edit for edit in one.guarded}
    projects = []
    for part in judges:
        item = part.step.item
        result = ProjectResult(item.tests.folder, part.verified.result, part.verified.run, item.baselined.run)
        projects.append(result)
    whole = replace(
        lead,
        result=min((project.result for project in projects), key=_WORST_FIRST.index),
        projects=tuple(projects),
        findings=tuple(dict.fromkeys(found for one in verdicts for found in one.findings)),
        guarded=tuple(guarded.values()),
        excused=tuple(name for one in verdicts for name in one.excused)[:MAX_NAMES],
        flake=next((one.flake for one in verdicts if one.flake), None),
        flaky=tuple(name for one in verdicts for name in one.flaky)[:MAX_NAMES],
        turned_green=tuple(name for one in verdicts for name in one.turned_green)[:MAX_NAMES],
        evidence=min((part.verified.evidence for part in judges), key=_LEAST_KNOWN_FIRST.index),
        proof=None,
    )
    if whole.result == "failed" or whole.findings or not any(one.proof for one in verdicts):
        return whole
    proofs = [part.verified.proof or _unsearched(part) for part in parts]
    proof = Proof(
        proven=sum(one.proven for one in proofs),
        unproven=tuple(hunk for one in proofs for hunk in one.unproven),
        untried=tuple(hunk for one in proofs for hunk in one.untried),
        noticed=sum(one.noticed for one in proofs),
    )
    return replace(whole, proof=proof)


def _unsearched(part: ProjectVerdict) -> Proof:
    """So that one project's proof does not speak for another's source."""
    step = part.step
    sources = source_paths(step.store, step.base_tree, part.verified.change.tree, step.is_not_its_source)
    files = tuple(SourceHunk(path, None, None) for path in sources)
    if part.verified.result == "untested":
        return Proof(0, unproven=files, untried=())
    return Proof(0, unproven=(), untried=files)
