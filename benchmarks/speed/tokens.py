"""Caching and cost, estimated from the requests that the real SDK sends for scripted replies."""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial

from agents.model import prices
from agents.model.catalogue import known_model
from benchmarks.speed import realistic
from benchmarks.speed.rig import Row, new_world
from schemas.calls import Usage
from tests.support import script
from tests.support.api import Say, Seen, final, use
from tests.support.world import ROOT, World

# Four characters a token, and 30% more tokens for the current tokenizer.
CHARS_A_TOKEN = 4 / 1.3
# What the provider adds for tools and structured output, and the shortest prefix that it caches.
OVERHEAD, CACHEABLE = 400, 1024
THINKING = (0, 300, 1500)

_SHOP = ROOT / "examples" / "shop"
_CART, _TEST = "shop/cart.py", "tests/test_total.py"
_FIX = use("edit_file", path=_CART, old='item["price"] for', new='item["price"] * item["quantity"] for')
_DONE = final(summary="total() now multiplies each price by its quantity, and the tests pass.", blocker=None)
_RUN = use("run_tests", paths=[])


def rows() -> Iterator[Row]:
    paths = ("shop/receipt.py", "README.md", _CART, "tests/test_shop.py")
    reads = [
        use("list_files", glob="*"),
        use("search", pattern="total"),
        *(use("read_file", path=p) for p in paths),
    ]
    long = _said(partial(_run_demo_task, builder=[*reads, _RUN, _FIX, _RUN, _DONE]))
    build = [usage for seen, usage in _usages(long, 0) if seen.role == "builder"]
    share = sum(usage.cache_read for usage in build) / sum(map(prices.prompt_tokens, build))
    yield Row(f"Input repeated from a cached prefix, {len(build)} turns", f"{share:.0%}", "80%", share >= 0.8)
    usual, measured = _estimate(_said(partial(_run_demo_task, builder=[_FIX, _RUN, _DONE])))
    yield Row("Estimated cost of a small task", measured, "$0.08", usual <= Decimal("0.08"))
    yield Row("Estimated cost of a realistic task", _estimate(_said(realistic.run))[1])


def _said(task: Callable[[World], list[tuple[Seen, Say]]]) -> list[tuple[Seen, Say]]:
    with new_world() as world:
        return task(world)


def _estimate(said: list[tuple[Seen, Say]]) -> tuple[Decimal, str]:
    low, usual, high = (
        sum((prices.cost(known_model(s.body["model"]).price, u) for s, u in _usages(said, n)), Decimal(0))
        for n in THINKING
    )
    measured = f"${usual:.4f} in {len(said)} calls at {THINKING[1]} thinking tokens each"
    return usual, f"{measured}; ${low:.3f} at none, ${high:.3f} at {THINKING[2]:,}"


def _usages(said: list[tuple[Seen, Say]], thinking: int) -> list[tuple[Seen, Usage]]:
    usages, cached = [], {}
    for seen, reply in said:
        body = seen.body
        text = json.dumps([body.get("tools"), body.get("output_config"), body["system"], *body["messages"]])[
            :-1
        ]
        # Earlier thinking goes back as input.
        total = _tokens(text) + OVERHEAD + thinking * seen.turn
        prefix, known = cached.get(seen.role, ("", 0))
        read = known if text.startswith(prefix) else 0
        output = _tokens(reply.text + json.dumps(reply.tools)) + thinking
        if "cache_control" in body and total >= CACHEABLE:
            cached[seen.role] = (text, total)
            usages.append((seen, Usage(0, output, read, total - read)))
        else:
            usages.append((seen, Usage(total, output)))
    return usages


def _run_demo_task(world: World, builder: list[Say]) -> list[tuple[Seen, Say]]:
    files = {str(path.relative_to(_SHOP)): path.read_text() for path in _SHOP.rglob("*.[pm][yd]")}
    plan = script.plan(
        subtasks=["In shop/cart.py, make total() multiply each item's price by its quantity before summing."],
        acceptance_criteria=["Three teas at 250 total 750.", "An empty cart still totals 0."],
        files_to_modify=[_CART],
        test_files=[_TEST],
    )
    turns = {
        "planner": [plan],
        "tester": [use("write_file", path=_TEST, content=files["tests/test_shop.py"]), _RUN, _DONE],
        "builder": builder,
        "reviewer": [script.APPROVE],
    }
    said: list[tuple[Seen, Say]] = []

    def playing(replies: list[Say]) -> Callable[[Seen], Say]:
        return lambda seen: said.append((seen, replies[seen.turn])) or replies[seen.turn]

    world.roles.update({role: playing(replies) for role, replies in turns.items()})
    request = (ROOT / "examples" / "tasks" / "fix-total.md").read_text()
    world.submit(task=request, repo=str(world.make_repo("shop", files)), test=None, skip_gates=None)
    world.run()
    # The script lets the planner answer in one turn, which is fair only if it was shown the file.
    assert files[_CART] in world.api.of("planner")[0].prompt
    return said


def _tokens(text: str) -> int:
    return round(len(text) / CHARS_A_TOKEN)
