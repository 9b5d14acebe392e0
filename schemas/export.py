"""Writes the schema files from the message classes: `python -m schemas.export`."""

import json
from typing import Any

import msgspec

from schemas import calls, config, curation, gates, inbox, outcomes, plan, replies, review, trail, work
from schemas.validation import FOLDER, file_name

ROOTS = (
    calls.CallFailure,
    calls.Feedback,
    calls.Intent,
    calls.Prompt,
    calls.StoredReply,
    config.Config,
    curation.Curation,
    curation.CuratorReply,
    curation.Decision,
    gates.Dimensions,
    gates.GateResult,
    inbox.Answer,
    inbox.Task,
    outcomes.TestResults,
    replies.Analysis,
    plan.Plan,
    replies.PlanReply,
    replies.SmallPlan,
    replies.Synthesis,
    replies.Verdict,
    replies.WorkReport,
    review.DiffPart,
    review.Outline,
    review.Review,
    trail.Entry,
    trail.Fault,
    trail.Head,
    work.Result,
    work.WorkItem,
)


def schema_files() -> dict[str, str]:
    _, components = msgspec.json.schema_components(ROOTS, ref_template="{name}")
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        file_name(name): json.dumps(dialect | json.loads(json.dumps(body), object_hook=_standard), indent=1)
        + "\n"
        for name, body in components.items()
    }


def _standard(node: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in node:
        return {"$ref": file_name(node["$ref"])}
    if "enum" in node:
        return {"type": "string"} | node
    if "discriminator" in node:
        # if/then rather than anyOf: one branch is checked, and its error is the one reported.
        tags = node["discriminator"]["mapping"]
        return {
            "type": "object",
            "required": ["type"],
            "properties": {"type": {"enum": list(tags)}},
            "allOf": [
                {"if": {"properties": {"type": {"const": tag}}}, "then": {"$ref": file_name(name)}}
                for tag, name in tags.items()
            ],
        }
    return node


if __name__ == "__main__":
    for stale in FOLDER.glob("*.json"):
        stale.unlink()
    for name, text in schema_files().items():
        (FOLDER / name).write_text(text)
