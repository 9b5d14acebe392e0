import json

import pytest

from tests.support import script
from tests.support.api import Say, final, use

HALF = "\ud83d"
CHAT = {
    "backend": "openai",
    "models": dict.fromkeys(script.happy_roles(), "m"),
    "prices": {"m": {"input": 0, "output": 0}},
}


@pytest.mark.parametrize("backend", ["anthropic", "openai"])
def test_half_of_a_surrogate_pair_stays_as_its_escape_and_stops_nothing(world, backend):
    if backend == "openai":
        world.configure(**CHAT, base_url=world.api.url)
    world.roles["planner"] = script.plan(subtasks=[f"Add {HALF}"], commit_message=f"Fix add {HALF}")
    world.roles["builder"] = script.turns(
        Say(f"Looking {HALF}", (("read_file", {"path": HALF}), (f"no{HALF}", {HALF: [HALF]}))),
        use("write_file", path="calc.py", content=f'{script.FIXED}HALF = "{HALF}"  # 🙂\n'),
        final(summary=f"Done {HALF}", blocker=None),
    )
    verdict = json.loads(script.reject(f"Fine {HALF}", severity="info", approved=True).text)
    world.roles["reviewer"] = script.in_turn(Say(f"{HALF} {json.dumps(verdict)}"))
    world.submit()
    world.run()
    assert world.delivered("calc.py").decode() == script.FIXED + 'HALF = "\\ud83d"  # 🙂\n'
    assert len(world.api.of("builder")) == 3 and len(world.api.of("reviewer")) == 1
    world.cli("replay", "fix")
