"""The reviewer judges the real diff. It cannot write, and of the builder's reply it sees only the demo."""

import re
from functools import partial

from msgspec.structs import replace

from agents.model.structured import read_reply
from agents.review.diff import read_diff
from agents.review.long_lines import shortened
from agents.runtime.conversation import converse
from agents.runtime.demo import pictures_to_review
from agents.runtime.integrating import as_git_merged
from agents.runtime.prompting import house_rules, make_prompt
from agents.runtime.step import Step
from schemas.calls import Prompt
from schemas.outcomes import Failed, Reviewed
from schemas.replies import Verdict
from schemas.work import ReviewItem, Stopped
from text.clipping import clip
from workspace.git import paths
from workspace.git.draft import Draft
from workspace.git.text_diff import is_named_as_text

_MAX_DIFF_CHARS = 600_000
_LOCK_CHARS = 20_000


def review(step: Step[ReviewItem]) -> Reviewed:
    draft = Draft(step.store, step.tree)
    diff, clipped = _diff(step)
    verdict = converse(step, partial(_prompt, step, diff), partial(read_reply, Verdict), draft, _baseless)
    approved = verdict.approved and all(issue.severity != "critical" for issue in verdict.issues)
    serious = [issue for issue in verdict.issues if issue.severity != "info"] or verdict.issues
    files = tuple(dict.fromkeys(issue.file and issue.file.removeprefix("./") for issue in serious))
    return Reviewed(step.tree, step.save("verdict.json", verdict), approved, files, clipped)


def _baseless(verdict: Verdict) -> str | None:
    """The builder can do nothing with a rejection that names no fault."""
    if verdict.approved or any(issue.severity != "info" for issue in verdict.issues):
        return None
    return (
        "You did not approve, but named nothing above info. If the change has a real fault, name it as "
        "critical or warning, and say how it fails. If it has none, approve. Give your final reply again."
    )


def _prompt(step: Step[ReviewItem], diff: str) -> Prompt:
    if len(diff) > _MAX_DIFF_CHARS:
        raise Stopped(Failed("blocked", f"the diff is too large to review whole ({len(diff):,} characters)"))
    for file in step.item.change.files:
        if file.binary and is_named_as_text(file.path) and file.path in step.store.files(step.tree):
            raise Stopped(
                Failed("blocked", f"{file.path} cannot be shown as text, so nobody has reviewed it")
            )
    changed = [file.path for file in step.item.change.files]
    pictures = pictures_to_review(step)
    prompt = make_prompt(
        step,
        Verdict,
        diff=diff,
        manifests=[path for path in changed if paths.is_manifest(path) or paths.is_lock(path)],
        rules=house_rules(step, Draft(step.store, step.base_tree)),
        pictures=pictures,
    )
    return replace(prompt, images=prompt.images + pictures)


def _start(step: Step[ReviewItem]) -> str:
    """In an integration it is the resolution that is judged, where there is one."""
    merged = step.item.merged
    if merged and merged.change.tree != step.tree:
        return as_git_merged(step, merged).tree()
    return step.base_tree


def _diff(step: Step[ReviewItem]) -> tuple[str, tuple[str, ...]]:
    """What the reviewer is shown, and the files of which that is only a part."""
    # With renames found, a file that only moved takes three lines.
    patch = step.store.text_diff(_start(step), step.tree, "-M")
    sections = re.split(r"(?m)^(?=diff --git )", shortened(patch))
    diff = "".join(map(_clipped_if_lock, sections))
    if limit := step.sizes.diff_chars:
        diff = clip(diff, limit)
    cut = "".join(section for section in sections if section not in diff)
    return diff, tuple(dict.fromkeys(file.path for file in read_diff(cut.encode())))


def _clipped_if_lock(section: str) -> str:
    """It must be one under its old name too, or renaming a source file would hide the changes in it."""
    if len(section) <= _LOCK_CHARS or not paths.is_lock(section.partition("\n")[0]):
        return section
    for file in read_diff(section.encode()):
        if file.old_path and not paths.is_lock(file.old_path):
            return section
    return clip(section, _LOCK_CHARS)
