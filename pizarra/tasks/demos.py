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
    return message(f"demo.{run.ending}", lang, code=run.code, seconds=f"{demo.limit_s:g}")
