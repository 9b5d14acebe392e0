"""One reviewer's pass over one part. The two reviewers differ only in their prompts and models."""

from functools import partial

from agents.model.structured import read_reply
from agents.review.context import ReviewContext
from agents.runtime.conversation import converse
from agents.runtime.step import Step
from schemas.outcomes import Inspected
from schemas.replies import Verdict


def inspect(step: Step) -> Inspected:
    context = ReviewContext(step)
    verdict = converse(step, partial(context.prompt, Verdict), partial(read_reply, Verdict), context.draft)
    saved = step.save(f"{step.item.role}-{step.item.work.part}.json", verdict)
    return Inspected(saved, len(verdict.issues), at_head=context.head_tree is not None)
