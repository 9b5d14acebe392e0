"""Counts the outcomes, and sets them beside the report of SWE-bench's harness."""

from collections import Counter
from pathlib import Path
from statistics import NormalDist

import msgspec

from benchmarks.swebench.results import OUTCOMES, InstanceOutcome
from schemas.errors import Invalid


class HarnessReport(msgspec.Struct, frozen=True):
    resolved_ids: frozenset[str]
    unresolved_ids: frozenset[str]
    error_ids: frozenset[str]


def counts(outcomes: list[InstanceOutcome]) -> list[str]:
    rows = []
    for kind in ("delivered", "held back", "unfinished"):
        these = [outcome for outcome in outcomes if outcome.outcome == kind]
        reasons = Counter(outcome.reason for outcome in these if outcome.reason)
        detail = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
        rows.append(f"{kind.capitalize()}: {len(these)}" + (f" ({detail})" if detail else ""))
    return rows


def score(out: Path, report_file: Path) -> list[str]:
    try:
        report = msgspec.json.decode(report_file.read_bytes(), type=HarnessReport)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Invalid(f"{report_file} is not the harness's report of a whole run: {error}") from None
    try:
        outcomes = msgspec.json.Decoder(InstanceOutcome).decode_lines((out / OUTCOMES).read_bytes())
    except msgspec.DecodeError as error:
        raise Invalid(f"{out / OUTCOMES}: {error}; run again without --results to write it anew") from None
    patched = {outcome.instance_id: outcome.outcome for outcome in outcomes if outcome.has_patch}
    if unjudged := sorted(patched.keys() - report.resolved_ids - report.unresolved_ids - report.error_ids):
        raise Invalid(
            f"{report_file} has no verdict on {len(unjudged)} of the patches, such as {unjudged[0]}; "
            "run the harness on the present predictions"
        )
    delivered = {name for name, kind in patched.items() if kind == "delivered"}
    held = patched.keys() - delivered
    right, resolved = delivered & report.resolved_ids, patched.keys() & report.resolved_ids
    return [
        *counts(outcomes),
        f'Precision of "delivered": {_share(len(right), len(delivered))}',
        f"Delivered but wrong: {', '.join(sorted(delivered - right)) or 'none'}",
        f"Held-back patches that were right: {_share(len(held & resolved), len(held))}",
        f"Resolved by delivered work: {_share(len(right), len(outcomes))}",
        f"Resolved by any patch: {_share(len(resolved), len(outcomes))}",
        f"Errors in the harness, counted as wrong: {len(patched.keys() & report.error_ids)}",
    ]


def _share(part: int, whole: int) -> str:
    """With Wilson's interval, because a run that one can afford is small."""
    if not whole:
        return "0 of 0"
    z = NormalDist().inv_cdf(0.975)
    middle = (part + z**2 / 2) / (whole + z**2)
    half = z * (part * (whole - part) / whole + z**2 / 4) ** 0.5 / (whole + z**2)
    interval = f"{max(middle - half, 0):.0%} to {middle + half:.0%}"
    return f"{part} of {whole}, {part / whole:.0%} (95% interval: {interval})"
