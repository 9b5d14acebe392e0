"""The synthesis merges the reviewers' findings. It cannot approve, and code puts back what matters."""

import json
from collections.abc import Callable
from functools import partial

from agents.model.structured import read_reply
from agents.review.context import ReviewContext
from agents.review.findings import Places, gather
from agents.runtime.conversation import converse
from agents.runtime.step import Step
from schemas.calls import Prompt
from schemas.outcomes import Synthesized
from schemas.replies import Synthesis
from schemas.review import Finding, PanelVerdict
from schemas.work import PanelItem
from text.clipping import clip

_COMMAND_CHARS = 600


def _prompt(context: ReviewContext, rows: list[str], unseen: int) -> Prompt:
    return context.prompt(Synthesis, findings=rows, unseen=unseen, with_sources=True)


def synthesize(
    step: Step[PanelItem], prompt: Callable[[ReviewContext, list[str], int], Prompt] = _prompt
) -> Synthesized:
    context = ReviewContext(step)
    verdicts = ((found.role, step.load(found.verdict, PanelVerdict).issues) for found in context.brief.found)
    findings = gather(Places(context.outline), verdicts)
    # The reply may have to repeat them all, within its token limit.
    rows = _rows(findings, step.sizes.findings_chars)
    shown = partial(prompt, context, rows, len(findings) - len(rows))
    synthesis = converse(step, shown, partial(read_reply, Synthesis), context.draft)
    return Synthesized(step.save("synthesis.json", synthesis), len(rows))


def _rows(findings: list[Finding], room: int) -> list[str]:
    rows = []
    for number, finding in enumerate(findings, 1):
        fields = {"number": number} | {name: getattr(finding, name) for name in finding.__struct_fields__}
        if command := fields.pop("command"):
            fields["command"] = clip(str(command), _COMMAND_CHARS)
        row = json.dumps(fields, ensure_ascii=False)
        if (room := room - len(row)) < 0:
            break
        rows.append(row)
    return rows
