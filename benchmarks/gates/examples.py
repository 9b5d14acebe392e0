"""Reads the model-written, model-labelled requests in `data/`.

One request a line, with `\\n` for a line break. `⇒` separates a previous turn from the reply to it.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).with_name("data")
HELD_OUT = DATA / "held_out"
HARD = HELD_OUT / "hard"
HURRIED = HELD_OUT / "hurried"
TEST_SETS = {"held-out requests": HELD_OUT, "the hard set": HARD, "the hurried set": HURRIED}
STOPS = ("clarify", "reformulate", "split")
_EXPECTED = {"vague": "ask", "good": "pass", "bundle": "split", "bundles": "split", "turns": "pass"}


class Example(NamedTuple):
    text: str
    expect: str
    lang: str
    prev_assistant: str | None = None


def read(folder: Path) -> list[Example]:
    examples = []
    for path in sorted(folder.glob("*.txt")):
        kind, lang, *_ = path.stem.split(".")
        for line in path.read_text(encoding="utf-8").splitlines():
            previous, _, text = line.replace("\\n", "\n").rpartition(" ⇒ ")
            examples.append(Example(text, _EXPECTED[kind], lang, previous or None))
    return examples


def from_rows(rows: Iterable[Mapping[str, str]]) -> list[Example]:
    """The rows of an outside file, which have either `expect` or `label`."""
    return [
        Example(
            row["text"], row.get("expect") or _EXPECTED[row["label"]], row["lang"], row.get("prev_assistant")
        )
        for row in rows
    ]
