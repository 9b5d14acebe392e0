"""What is done to an existing test is judged on the diff, and on which tests ran."""

from tests.support import script
from tests.support.script import FILES, in_turn, plan, writes

OLD = FILES["test_calc.py"]
WEAKER = OLD.replace("calc.add(2, 0) == 2", "True")


def test_an_approval_is_of_the_edit_that_was_shown(world):
    world.roles["planner"] = plan(test_files=["test_calc.py"])
    world.roles["tester"] = in_turn(
        *(writes({"test_calc.py": WEAKER.replace("(True)", f"({x})")}) for x in ("True", "1"))
    )
    world.roles["reviewer"] = in_turn(script.reject(file="test_calc.py"), script.APPROVE)
    world.submit()
    for shown in ("assertTrue(True)", "assertTrue(1)"):
        world.run(code=3)
        assert world.status()["waiting_for"] == "approval" and shown in world.notice()
        world.cli("answer", "fix", "dale")
    world.run()
    assert world.status()["reviewed"]


def test_a_test_that_stops_running_needs_approval_of_its_own_file(bench, world):
    skipped = OLD.replace("    def test", "    @unittest.skip('no')\n    def test")
    verified = bench.verify(
        {"test_calc.py": skipped, "test_sum.py": script.NEW_TEST, "calc.py": script.FIXED}
    )
    assert (verified.result, [edit.path for edit in verified.guarded]) == ("passed", ["test_calc.py"])


def test_a_case_added_to_an_existing_file_is_delivered_unasked(world):
    longer = f"{OLD}\n    def test_sum(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
    world.roles["planner"] = plan(test_files=["test_calc.py"])
    world.roles["tester"] = writes({"test_calc.py": longer})
    world.submit()
    world.run()
    assert world.delivered("test_calc.py").decode() == longer
    assert world.status()["tested"] and world.status()["reviewed"]
