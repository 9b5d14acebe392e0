"""What became of each attempt, and the tables that compare the systems."""

from collections import Counter
from decimal import Decimal
from typing import Literal

from msgspec import Struct

Ending = Literal["solved", "delivered but wrong", "held back"]


class Score(Struct, frozen=True):
    """`right` is the hidden tests' word on the work, delivered or not."""

    delivered: bool
    right: bool
    read: int
    written: int
    seconds: float
    cost_usd: Decimal

    @property
    def ending(self) -> Ending:
        if not self.delivered:
            return "held back"
        return "solved" if self.right else "delivered but wrong"


def tables(by_task: dict[str, dict[str, Score]], systems: list[str]) -> str:
    """Only the tasks that every system has finished count."""
    finished = {task: scores for task, scores in by_task.items() if set(systems) <= set(scores)}
    rows = [f"{'':12}" + "".join(f"{system:22}" for system in systems)]
    for task, scores in finished.items():
        rows.append(f"{task:12}" + "".join(f"{scores[system].ending:22}" for system in systems))
    rows.append(f"\nFinished: {len(finished)} of {len(by_task)} tasks")
    rows += [f"{system}: {_totals([scores[system] for scores in finished.values()])}" for system in systems]
    return "\n".join(row.rstrip() for row in rows)


def _totals(scores: list[Score]) -> str:
    count = Counter(score.ending for score in scores)
    wasted = sum(score.right and not score.delivered for score in scores)
    read, written = sum(score.read for score in scores), sum(score.written for score in scores)
    seconds, usd = sum(score.seconds for score in scores), sum(score.cost_usd for score in scores)
    return (
        f"{count['solved']} solved, {count['delivered but wrong']} delivered but wrong, "
        f"{count['held back']} held back ({wasted} of them right); "
        f"{read:,} tokens read, {written:,} written; {seconds:.0f} s; ${usd:.4f}"
    )
