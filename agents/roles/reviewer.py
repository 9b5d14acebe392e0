"""The reviewer judges the real diff. It cannot write, and of the builder's reply it sees only the demo."""

import re
from functools import partial

from msgspec.structs import replace

from agents.model.structured import read_reply, without
from agents.review.diff import read_diff
from agents.review.long_lines import shortened
from agents.runtime.conversation import converse
from agents.runtime.demo import pictures_to_review
from agents.runtime.integrating import as_git_merged
from agents.runtime.prompting import house_rules, make_prompt
from agents.runtime.step import Step
from schemas.calls import Prompt
from schemas.outcomes import Failed, Reviewed
from schemas.replies import Issue, Verdict
from schemas.work import ReviewItem, Stopped
from text.clipping import clip
from text.messages import message
from workspace.git import paths
from workspace.git.draft import Draft
from workspace.git.text_diff import is_named_as_text

_MAX_DIFF_CHARS = 600_000
# Each step's diff has been read whole, so that of a feature may be cut to leave room for reading and trying.
_WHOLE_CHARS = 240_000
_LOCK_CHARS = 20_000


def review(step: Step[ReviewItem]) -> Reviewed:
    draft = Draft(step.store, step.tree)
    diff, clipped = _diff(step)
    verdict = converse(step, partial(_prompt, step, diff, clipped), partial(_read, step), draft, _baseless)
    approved = verdict.approved and all(issue.severity != "critical" for issue in verdict.issues)
    serious = [issue for issue in verdict.issues if issue.severity != "info"] or verdict.issues
    files = tuple(dict.fromkeys(issue.file and issue.file.removeprefix("./") for issue in serious))
    return Reviewed(step.tree, step.save("verdict.json", verdict), approved, files, clipped)


def _read(step: Step[ReviewItem], text: str) -> Verdict:
    """A criterion that is not met is a critical issue, whatever else the reply says."""
    verdict, unmet = read_reply(Verdict, text), []
    for one in verdict.criteria:
        if not one.met:
            said = message("review.unmet", step.item.lang, criterion=one.criterion)
            if one.evidence:
                said += f" ({one.evidence})"
            unmet.append(Issue(said, "critical", None, None))
    return replace(verdict, approved=verdict.approved and not unmet, issues=(*unmet, *verdict.issues))


def _baseless(verdict: Verdict) -> str | None:
    """The builder can do nothing with a rejection that names no fault."""
    if verdict.approved or any(issue.severity != "info" for issue in verdict.issues):
        return None
    return (
        "You did not approve, but named nothing above info. If the change has a real fault, name it as "
        "critical or warning, and say how it fails. If it has none, approve. Give your final reply again."
    )


def _prompt(step: Step[ReviewItem], diff: str, clipped: tuple[str, ...]) -> Prompt:
    if len(diff) > _MAX_DIFF_CHARS:
        raise Stopped(Failed("blocked", f"the diff is too large to review whole ({len(diff):,} characters)"))
    mended = _mended(step)
    for file in step.item.change.files:
        if step.item.is_divided and file.path not in mended:
            continue
        if file.binary and is_named_as_text(file.path) and file.path in step.store.files(step.tree):
            raise Stopped(
                Failed("blocked", f"{file.path} cannot be shown as text, so nobody has reviewed it")
            )
    changed = [file.path for file in step.item.change.files]
    pictures = pictures_to_review(step)
    schema = step.schema(Verdict)
    if not step.item.is_divided:
        schema = without(schema, "criteria")
    prompt = make_prompt(
        step,
        schema,
        diff=diff,
        clipped=clipped,
        mended=mended,
        manifests=[path for path in changed if paths.is_manifest(path) or paths.is_lock(path)],
        rules=house_rules(step, Draft(step.store, step.base_tree)),
        pictures=pictures,
    )
    return replace(prompt, images=prompt.images + pictures)


def _mended(step: Step[ReviewItem]) -> list[str]:
    """The files that were edited after git had merged the work."""
    if not step.item.merged:
        return []
    merged = as_git_merged(step, step.item.merged)
    return [file.path for file in step.store.changes(merged.tree(), step.tree)]


def _start(step: Step[ReviewItem]) -> str:
    """In an integration it is the resolution that is judged, where there is one."""
    merged = step.item.merged
    if merged and merged.change.tree != step.tree and not step.item.is_divided:
        return as_git_merged(step, merged).tree()
    return step.base_tree


def _diff(step: Step[ReviewItem]) -> tuple[str, tuple[str, ...]]:
    """What the reviewer is shown, and the files of which that is only a part."""
    # With renames found, a file that only moved takes three lines.
    patch = step.store.text_diff(_start(step), step.tree, "-M")
    sections = re.split(r"(?m)^(?=diff --git )", shortened(patch))
    shown = list(map(_clipped_if_lock, sections))
    if step.item.is_divided:
        shown = _fitting(shown, _mended(step))
    diff = "".join(shown)
    if limit := step.sizes.diff_chars:
        diff = clip(diff, limit)
    cut = "".join(section for section in sections if section not in diff)
    return diff, tuple(dict.fromkeys(file.path for file in read_diff(cut.encode())))


def _fitting(sections: list[str], unreviewed: list[str]) -> list[str]:
    """Leaves out the longest until the rest fit, but none that nobody has reviewed."""
    kept, size = list(sections), sum(map(len, sections))
    for section in sorted(sections, key=len, reverse=True):
        if size <= _WHOLE_CHARS:
            break
        if not any(file.path in unreviewed for file in read_diff(section.encode())):
            kept.remove(section)
            size -= len(section)
    return kept


def _clipped_if_lock(section: str) -> str:
    """It must be one under its old name too, or renaming a source file would hide the changes in it."""
    if len(section) <= _LOCK_CHARS or not paths.is_lock(section.partition("\n")[0]):
        return section
    for file in read_diff(section.encode()):
        if file.old_path and not paths.is_lock(file.old_path):
            return section
    return clip(section, _LOCK_CHARS)
