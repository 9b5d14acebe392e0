"""What the agents know reaches the person, and each other."""

import re
import shlex

from tests.support import script
from tests.support.api import final, use

CAVEAT, CAUSE = "The Welsh wording is unverified.", "add() has a minus for a plus."
FOLLOW_UP = "-x: mend sub() in calc.py; it's got the same $(bug)"


def test_caveats_cause_and_follow_ups_reach_the_report_and_what_was_read_is_handed_on(world):
    world.commit({"units.py": "METRE = 1\n", "test_red.py": script.unit_test("red", "calc.add(1, 1) == 2")})
    plan = script.plan(test_files=["test_sum.py"], cause=CAUSE, follow_ups=[FOLLOW_UP])
    world.roles["planner"] = script.turns(
        use("read_file", path="units.py"), use("read_file", path="test_calc.py"), plan
    )
    world.roles["builder"] = script.turns(
        use("write_file", path="calc.py", content=script.FIXED),
        final(summary="Turned the sign.", blocker=None, caveats=[CAVEAT]),
    )
    world.submit()
    world.run()

    assert "test_red.Case.test_red" in world.api.of("planner")[0].prompt
    shown = world.api.of("tester")[0].prompt
    assert CAUSE in shown and shown.index("def test_zero") < shown.index("METRE = 1")
    assert CAVEAT not in world.api.of("reviewer")[0].text
    report = world.report()
    assert re.findall("(?m)^## (.*)", report)[0] == "Caveats" and CAVEAT in world.cli("show", "fix").stdout
    assert CAUSE in report and "Turned the sign." in report and "Make add() add" not in report

    world.roles["builder"] = script.writes(script.fresh_fix)
    revision = world.cli("revise", "fix", "Add a comment").stdout.strip()
    world.run()
    assert CAVEAT in world.report(revision)

    command = shlex.split(re.search("(?m)^pizarra submit .*", report)[0])
    world.git("switch", "-q", "-c", "elsewhere")
    added = world.cli(*command[1:], cwd=world.home).stdout.strip()
    posted = (world.board / "inbox" / f"{added}.json").read_text()
    assert FOLLOW_UP in posted and "refs/heads/main" in posted
