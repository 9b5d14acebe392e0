import pytest

from tests.support import script
from tests.support.api import Say, final

OLD = "".join(f"setting_{number} = {number}\n" for number in range(6000))


@pytest.mark.parametrize(
    ("old", "is_clipped"), [("settings.py", False), ("año 2.py", False), ("poetry.lock", True)]
)
def test_a_renamed_file_is_clipped_only_if_both_names_are_of_lock_files(world, old, is_clipped):
    world.commit({old: OLD})
    added = "".join(f"added_{number} = {number}\n" for number in range(2000))
    calls = (
        ("write_file", {"path": "calc.py", "content": script.FIXED}),
        ("move_file", {"path": old, "to": "uv.lock"}),
        ("write_file", {"path": "uv.lock", "content": OLD + added}),
    )
    world.roles["planner"] = script.plan(files_to_modify=["calc.py", old, "uv.lock"])
    world.roles["builder"] = script.turns(Say(tools=calls), final(summary="Done.", blocker=None))
    world.configure(unproven_timeout_s=0)
    world.submit()
    world.run()
    shown = world.api.of("reviewer")[0].prompt
    assert "rename to uv.lock" in shown
    assert ("+added_1000 = 1000" not in shown) == is_clipped
    assert ("(clipped" in world.report()) == is_clipped
