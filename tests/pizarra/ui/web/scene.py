"""A board with a task in each state, made by one run of the real supervisor on the example shop."""

import json

from tests.support import script
from tests.support.api import final
from tests.support.world import ROOT, until

SHOP = {
    str(path.relative_to(ROOT / "examples/shop")): path.read_text()
    for path in (ROOT / "examples/shop").rglob("*")
    if path.suffix in (".py", ".md")
}
CART = "shop/cart.py"
FIX = "Fix total() in shop/cart.py: it ignores quantities.\n\nThree teas at 250 should cost 750, not 250."
VAGUE = "Make it faster"
BUNDLE = (ROOT / "examples/tasks/three-things.md").read_text()
# Markup, terminal escapes and a mark that reverses text.
NASTY = "<img src=x onerror=alert(1)><script>alert(2)</script> [bold red]x[/]"
NASTY += " \x1b]0;owned\x07\x1b[2J\u202e&#x202e;"
FINDING = "An item saved before quantities existed has no quantity, so total() raises KeyError."


def _plan(request):
    fields = {
        "subtasks": ["Multiply each item's price by its quantity in total()", "Keep an empty cart at 0"],
        "acceptance_criteria": ["Three teas at 250 cost 750", "The existing tests pass"],
        "files_to_modify": [CART],
    }
    special = {"approve": {"test_files": ["tests/conftest.py"]}, "nasty": {"subtasks": [NASTY]}}
    return script.plan(**fields | special.get(request.task.partition("-")[0], {}))


def _cart(request):
    quantity = 'item.get("quantity", 1)' if request.number else 'item["quantity"]'
    fixed = SHOP[CART].replace('sum(item["price"]', f'sum(item["price"] * {quantity}')
    remarks = {"stuck": f"# try {request.number}\n", "nasty": f"# {NASTY}\n"}
    return {CART: fixed + remarks.get(request.task.partition("-")[0], "")}


def _verdict(request):
    if request.task == "nasty":
        return script.reject(NASTY, CART, "info", approved=True)
    if request.task.startswith("stuck") or (request.task == "fix-total" and not request.number):
        return script.reject(FINDING, CART)
    return script.APPROVE


def set_up(world):
    issue = {"description": FINDING, "severity": "warning", "file": CART, "line": 9}
    world.repo = world.make_repo("shop", SHOP)
    world.configure(second_opinion=False, max_corrections=1, repo={"test": script.TEST_COMMAND})
    world.roles.update(
        planner=_plan,
        builder=script.writes(_cart, "total() now multiplies each price by its quantity."),
        reviewer=_verdict,
        analyzer=final(summary="It changes how a cart is summed."),
        security=script.APPROVE,
        quality=final(approved=True, issues=[issue]),
        synthesis=final(summary="The change is small; old carts may break.", issues=[issue]),
    )


def fill(world):
    set_up(world)
    world.git("switch", "-qc", "feature")
    world.commit({CART: SHOP[CART].replace('sum(item["price"]', 'sum(item["price"] * item["quantity"]')})
    world.git("switch", "-q", "main")
    world.submit("fix-total", FIX, skip_gates=None)
    world.submit("improve-the-shop", VAGUE, skip_gates=None)
    world.submit("three-things", BUNDLE, skip_gates=None)
    world.submit(
        "stuck-old-carts", "Let total() in shop/cart.py sum carts that were saved without quantities"
    )
    world.submit("approve-new-tests", "Count quantities in total(), and update the cart's tests")
    world.submit("over-budget", "Show the total with quantities on the receipt", budget_usd=0.01)
    world.submit("review-feature", None, review="main...feature", skip_gates=None, test=None)
    world.submit("nasty", NASTY)
    world.run(code=3)


def serve(world):
    """Starts `pizarra web`, and returns the URL that it prints."""
    log = world.start("web").log
    return until(lambda: log.read_text().endswith("\n") and log.read_text().strip())


def posted(world):
    return [json.loads(path.read_bytes()) for path in (world.board / "inbox").glob("*.json")]
