import pytest
from msgspec.structs import replace

from agents.jobs import connect, perform
from agents.model.access import model_access
from agents.runtime.step import Step
from blackboard.board import open_board
from blackboard.trail import Trail
from pizarra.flow import lifecycle
from pizarra.flow.work_items import work_item
from schemas.base import Work
from schemas.config import Config
from tests.support import script
from tests.support.api import Say


def test_the_embedded_model_corrects_from_the_base_and_is_told_what_failed(world):
    world.configure(max_corrections=0)
    world.roles["builder"] = script.writes({"calc.py": "add = min\n"})
    world.submit()
    world.run(code=3)
    board = open_board(world.board)
    state = lifecycle.state_of(Trail(board, "fix").entries)
    model = model_access(Config(backend="local"), "builder", world.api.url)
    item = replace(work_item("fix", state, Work("build"), model), step=99)
    world.roles["builder"] = Say(f"The sign must change.\n```py\n{script.FIXED}```")
    built = perform(Step(board, item, lambda: True, connect))
    prompt = world.api.of("builder")[-1].body["messages"][-1]["content"]
    assert script.BROKEN in prompt and "AssertionError" in prompt and "add = min" not in prompt
    assert [(file.path, file.added) for file in built.change.files] == [("calc.py", 1)]


@pytest.mark.parametrize("asked", [False, True])
def test_a_whole_file_with_only_new_comments_is_sent_back_unless_they_were_asked_for(world, asked):
    world.configure(whole_files=True)
    world.roles["builder"] = script.turns(
        Say(f"```\n# Adds, now.\n{script.BROKEN}```"), Say(f"```\n{script.FIXED}```")
    )
    world.submit(task=script.REQUEST + " Comment it." * asked)
    world.run()
    assert (world.delivered("calc.py").decode() == script.FIXED) != asked
