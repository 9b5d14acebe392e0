"""No small fault that the tests miss is delivered as proven.

A fault is planted in a tariff's numbers before any code is written, so it owes nothing to the alterations."""

import random
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.support import script
from workspace.checks.proof.hunks import hunks_of
from workspace.checks.proof.search import Search

INPUTS = range(45)


class Band(NamedTuple):
    comparison: str
    limit: int
    rate: int
    fee: int


def a_band(dice, position):
    limit = 10 * position + dice.randint(5, 9)
    return Band(dice.choice(["<", "<="]), limit, dice.randint(2, 9), dice.randint(1, 9) + 500 * position)


def with_fault(dice, band):
    shift = dice.choice([-3, -2, -1, 1, 2, 3])
    faults = [
        band._replace(limit=band.limit + shift),
        band._replace(comparison=dice.choice(["<", "<=", "=="])),
        band._replace(rate=-band.rate),
        band._replace(fee=band.fee + shift),
    ]
    return dice.choice(faults)


def code(bands, style):
    rows = ["def price(kilos):"]
    for band in bands[:-1]:
        rows.append(f"    if kilos {band.comparison} {band.limit}:")
        rows.append(style.format(band, indent=" " * 8))
    rows.append(style.format(bands[-1], indent=" " * 4))
    return "\n".join(rows) + "\n"


STYLES = [
    "{indent}return kilos * {0.rate} + {0.fee}",
    "{indent}total = {0.fee}\n{indent}total += {0.rate} * kilos\n{indent}return total",
    "{indent}return sum(\n{indent}    [{0.fee}, kilos * {0.rate}]\n{indent})",
]


def answers(source, inputs):
    names = {}
    try:
        exec(source, names)
        return [names["price"](kilos) for kilos in inputs]
    except Exception:
        return None


@dataclass
class Example:
    """`before` is None if the file is new. The tests ask for `inputs`, and expect what `meant` gives."""

    before: str | None
    meant: str
    written: str
    inputs: list[int]

    def passes(self, source):
        return answers(source, self.inputs) == answers(self.meant, self.inputs)

    @property
    def is_faulty(self):
        return answers(self.written, INPUTS) != answers(self.meant, INPUTS)


def examples(seed):
    """Without end. The tests pass on each, and would not on its base."""
    dice = random.Random(seed)
    while True:
        style, meant = dice.choice(STYLES), [a_band(dice, at) for at in range(dice.randint(2, 4))]
        at = dice.randrange(len(meant))
        old = [a_band(dice, place) if place == at else band for place, band in enumerate(meant)]
        written = [with_fault(dice, band) if place == at else band for place, band in enumerate(meant)]
        inputs = dice.sample(INPUTS, dice.choice([2, 5, 15, 30, 42]))
        example = Example(code(old, style), code(meant, style), code(written, style), inputs)
        if dice.random() < 0.03:
            example = replace(example, written=example.meant, inputs=list(INPUTS))
        elif not example.is_faulty:
            continue
        if dice.random() < 0.5:
            example.before = None
        elif set(example.written.split("\n")) - set(example.meant.split("\n")) & set(
            example.before.split("\n")
        ):
            continue  # The fault is an edit that was not made, so it is on no changed line.
        if example.passes(example.written) and not example.passes(example.before or ""):
            yield example


class TextStore:
    """A tree is the text of its one file, which spares git thousands of calls."""

    def __init__(self, before):
        self.before = before

    def write(self, content, mode):
        return content.decode()

    def edit(self, tree, edits):
        [content] = edits.values()
        return content if isinstance(content, str) else self.before or ""


def evidence(example, hunks):
    def judge(source):
        return "missed" if example.passes(source) else "noticed"

    search = Search(TextStore(example.before), example.written, hunks, judge)
    search.run()
    return search.proof().evidence


def test_no_planted_fault_is_proven_and_well_tested_work_is(bench):
    store, base, seen = bench.store, bench.base, Counter()
    for example, _ in zip(examples(30), range(60), strict=False):
        trees = []
        for text in (example.before, example.written):
            trees.append(store.edit(base, {"tariff.py": text and store.write(text.encode(), "100644")}))
        hunks = hunks_of(store, *trees, "tariff.py")
        found = evidence(example, hunks)
        assert not (example.is_faulty and found == "proven"), example
        seen["faulty" if example.is_faulty else found] += 1
        if example.is_faulty:
            only_undone = [replace(hunk, alterations=[]) for hunk in hunks]
            seen["fools undoing alone"] += evidence(example, only_undone) == "proven"
    assert seen["faulty"] > 40 and seen["fools undoing alone"] > 20 and seen["proven"] > 5


def test_the_verifier_gives_the_same_answers(bench):
    small = (example for example in examples(31) if example.before and example.written.count("\n") == 4)
    for is_faulty, expected in ((True, "partial"), (False, "proven")):
        example = next(example for example in small if example.is_faulty == is_faulty)
        bench.use({"calc.py": example.before}, expected)
        wanted = answers(example.meant, example.inputs)
        test = script.unit_test("price", f"list(map(calc.price, {example.inputs})) == {wanted}")
        verified = bench.verify({"calc.py": example.written, "test_price.py": test}, script.TEST_COMMAND)
        assert (verified.result, verified.proof.evidence) == ("passed", expected)
