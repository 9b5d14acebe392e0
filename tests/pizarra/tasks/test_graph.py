import random
from decimal import Decimal

import pytest
from msgspec.structs import replace
from rich.console import Console

from pizarra.tasks.amount import Amount
from pizarra.tasks.graph import lay_out
from pizarra.tasks.summary import Member, unread_summary
from pizarra.ui.terminal.screen import THEME
from pizarra.ui.terminal.tables import Graph
from schemas.trail import Part


def steps(**graph):
    return [
        Part(f"x-{name}", name, tuple(f"x-{one}" for one in after), name) for name, after in graph.items()
    ]


def drawn(places):
    return [f"{place.rail} {place.name} {''.join(place.follows)}".rstrip() for place in places]


def test_a_second_round_lies_below_the_first():
    places = lay_out([steps(d="bc", a="", b="a", c="a"), steps(e="", f="a")])
    assert drawn(places) == ["1 ─ a", "2 ┬ b a", "  └ c a", "3 ─ d bc", "4 ┬ e", "  └ f a"]


def test_the_parts_of_a_split_are_a_chain():
    assert drawn(lay_out([[Part("p", "x"), Part("q", "y")]], is_chain=True)) == ["1 ─ 1", "2 ─ 2"]


def fifty_steps():
    chance, names = random.Random(3), [f"step{number}" for number in range(50)]
    parts = steps(**{name: chance.sample(names[:at], min(at, at % 4)) for at, name in enumerate(names)})
    chance.shuffle(parts)
    return lay_out([parts])


def test_every_step_lies_below_all_that_it_follows():
    waves = {place.name: place.wave for place in fifty_steps()}
    assert len(waves) == 50
    for place in fifty_steps():
        assert place.wave == 1 + max((waves[name] for name in place.follows), default=0)


@pytest.mark.parametrize("width", [40, 120])
def test_no_width_loses_a_name_a_cost_or_what_a_step_follows(width):
    task = replace(unread_summary("x"), cost=Amount(Decimal("0.25")))
    places = fifty_steps()
    members = [Member(p.part.id, p.name, "[red]", p.follows, p.wave, p.rail, task, None) for p in places]
    console = Console(theme=THEME, width=width, record=True)
    console.print(Graph(members))
    rows = console.export_text().split("$0.2500")
    for place, before, after in zip(places, rows, rows[1:], strict=False):
        assert place.name in before and ", ".join(place.follows) in after
    assert len(rows) == 51
