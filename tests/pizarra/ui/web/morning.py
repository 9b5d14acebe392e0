"""A board as a person finds it in the morning: work in three repositories, in every state of trust."""

from tests.pizarra.ui.web import scene
from tests.support import script
from tests.support.api import Say, final

CRITICAL = "The discount is applied twice, so the total can go below zero."
CAVEAT = "The Spanish wording was not checked by a native speaker."
FOLLOW_UP = "Fix subtotal() in shop/cart.py, which ignores quantities in the same way."
QUESTION = "Should the receipt show the currency?"
REQUESTS = {
    "fix-total": "Fix total(): it ignores quantities",
    "envio": "Calcula el envío\n\nEl camión cobra por peso, no por artículo.",
    "feed": "Add an Atom feed of the last twenty posts",
    "forced": "Apply coupon codes at the checkout",
    "stuck": "Give members ten percent off",
    "clash": "Rename the cart's fields",
    "landed": "Show the date on the receipt",
    "untested": "Return 404 for an unknown order",
    "typo": "Round prices half up",
    "poor": "Export the orders as CSV",
    "red": "Make add() add",
}
_ELSEWHERE = {"feed": "blog", "untested": "api", "red": "blog"}
_SPECIAL = {
    "untested": {"test": None},
    "typo": {"test": "pytets -q"},
    "poor": {"budget_usd": 0.01},
    "red": {"test": script.TEST_COMMAND},
}


def _path(request):
    return f"{request.task}.txt"


def _plan(request):
    if request.task.startswith("part2"):
        return script.plan(files_to_modify=[], questions=[QUESTION])
    follow_ups = [FOLLOW_UP] * (request.task == "fix-total")
    return script.plan(files_to_modify=[_path(request)], follow_ups=follow_ups)


def _build(request):
    if request.turn:
        return final(summary="Done.", blocker=None, caveats=[CAVEAT] * (request.task == "envio"))
    written = ("write_file", {"path": _path(request), "content": f"first\nsecond\ntry {request.number}\n"})
    return Say(tools=(written, ("run_tests", {"paths": []})) if request.task == "fix-total" else (written,))


def _issues(path):
    notes = [{"description": f"Note {n}.", "severity": "info", "file": path, "line": 1} for n in (1, 2, 3)]
    return [*notes, {"description": CRITICAL, "severity": "critical", "file": path, "line": 2}]


def _verdict(request):
    is_bad = request.task in ("forced", "stuck")
    return final(approved=False, issues=_issues(_path(request))) if is_bad else script.APPROVE


def fill(world):
    red = {"test_sum.py": script.NEW_TEST}
    world.repo = world.make_repo("shop", scene.SHOP)
    world.repos = {
        "blog": world.make_repo("blog", script.FILES | red),
        "api": world.make_repo("api", {"a": ""}),
    }
    world.configure(second_opinion=False, max_corrections=0, unproven_timeout_s=0)
    found = _issues("discount.py")[-1:]
    world.roles.update(planner=_plan, builder=_build, reviewer=_verdict, security=script.APPROVE)
    world.roles.update(
        analyzer=final(summary="It adds discounts."), quality=final(approved=False, issues=found)
    )
    world.roles.update(synthesis=final(summary="One fault.", issues=found))
    world.git("switch", "-qc", "feature")
    world.commit({"discount.py": "def off(total):\n    return total - 10 - 10\n"})
    world.git("switch", "-q", "main")
    (world.repos["blog"] / "calc.py").write_text(f"{script.BROKEN}# not committed\n")
    for task_id, request in REQUESTS.items():
        repo = str(world.repos.get(_ELSEWHERE.get(task_id), world.repo))
        world.submit(task_id, request, **{"test": "true", "repo": repo} | _SPECIAL.get(task_id, {}))
    world.submit("bundle", scene.BUNDLE, skip_gates=None, test="true")
    world.submit("audit-feature", None, review="main...feature", skip_gates=None, test=None)
    world.run(code=3)
    world.cli("accept", "forced")
    world.cli("answer", "bundle", "1, 3")
    world.run(code=3)
    (split,) = (entry["event"] for entry in world.trail("bundle") if entry["kind"] == "split")
    world.parts = [part["id"] for part in split["parts"]]
    world.git("merge", "-q", "--squash", "pizarra/landed")
    world.commit({"clash.txt": "mine\n"})
