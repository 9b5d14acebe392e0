"""The demos that a task has to show, for the report and the dashboard."""

from pizarra.tasks.assurance import Assurance
from schemas.base import Lang
from schemas.demo import Demo, DemoRun
from text.messages import message


def demos_of(assurance: Assurance) -> dict[str, Demo]:
    """By task: its own, or those of its parts. One that ran on an earlier tree is not among them."""
    found = {}
    for work in assurance.own:
        if work.verified and work.verified.demo:
            found[work.task_id] = work.verified.demo
    return found


def ending(demo: Demo, run: DemoRun, lang: Lang = "en") -> str:
    match run.ending:
        case "exited":
            return message("demo.exited", lang, code=run.code)
        case "timeout":
            return message("demo.timeout", lang, seconds=f"{demo.limit_s:g}")
        case "over_a_limit":
            return message("demo.over_a_limit", lang)
        case "cannot_start":
            return message("demo.cannot_start", lang)
        case "no_sandbox":
            return message("demo.no_sandbox", lang)
