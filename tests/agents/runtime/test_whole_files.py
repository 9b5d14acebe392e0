import pytest
from msgspec.structs import replace

from agents.model.access import model_access, model_policy
from agents.roles.builder import build
from agents.runtime.step import Step
from agents.runtime.whole_files import fenced_files
from blackboard.board import open_board
from blackboard.trail import Trail
from pizarra.flow import lifecycle
from pizarra.flow.work_items import work_item
from schemas.base import Work
from schemas.config import Config
from schemas.errors import Invalid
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
    built = build(Step(board, item, lambda: True))
    prompt = world.api.of("builder")[-1].body["messages"][-1]["content"]
    assert script.BROKEN in prompt and "AssertionError" in prompt and "add = min" not in prompt
    assert [(file.path, file.added) for file in built.change.files] == [("calc.py", 1)]


def test_the_local_backend_is_free_returns_whole_files_and_has_no_second_opinion():
    config = Config(backend="local")
    assert model_policy(config).tests_decide
    assert model_access(config, "reflexive", "http://127.0.0.1:1/v1") is None
    builder = model_access(config, "builder", "http://127.0.0.1:1/v1")
    assert (builder.profile, builder.price.output) == ("embedded", 0)


def test_with_local_tools_the_embedded_model_has_the_whole_pipeline_and_short_replies():
    config = Config(backend="local", local_tools=True, context_tokens=32_768)
    policy, builder = model_policy(config), model_access(config, "builder", "http://127.0.0.1:1/v1")
    assert not (policy.tests_decide or policy.whole_files)
    assert (builder.profile, builder.context_tokens, builder.max_tokens) == ("embedded_tools", 32_768, 1200)


@pytest.mark.parametrize(
    "text",
    [
        "a.py\n```python\nx = 1\n```",
        "Here it is:\n```\nx = 1\n```\nDone.",
        "In a.py, this must change:\n```\nx\n```\nHere is the file:\n```py\nx = 1\n```",
        "```a.py\r\nx = 1\r\n```",
        "```\nx = 1\n```\n\n# Request\n```\nA request that is longer than the file\n```",
        "test_a.py\n```\nassert x == 1, 'longer'\n```\n```\nx = 1\n```",
    ],
)
def test_a_whole_file_is_found_among_prose_and_other_fences(text):
    assert fenced_files(text, ("a.py",)) == {"a.py": "x = 1\n"}


@pytest.mark.parametrize("text", ["x = 1", "```\nx = 1\n", "b.py\n```\nx = 1\n```"])
def test_a_missing_unclosed_or_misnamed_fence_is_refused(text):
    with pytest.raises(Invalid, match="code fence"):
        fenced_files(text, ("a.py",))


@pytest.mark.parametrize(
    "readme",
    [
        "# Calc\n\n```sh\npip install calc\n```\n\nThat is all.\n",
        "# Calc\n\nRun:\n```\npython a.py\n```\nThen:\n```\n.\n└── a.py\n```\n",
        "````md\n```py\nx\n```\n````\n1. Run\n   ```sh\n   make\n   ```\n",
    ],
)
@pytest.mark.parametrize("after", ["", "Now run:\n```\nmake\n```", "Try it\n```sh\nmake\n```"])
@pytest.mark.parametrize("marks", ["```", "`````"])
def test_a_file_keeps_its_own_fences(readme, after, marks):
    files = {"README.md": readme, "a.py": "x = 1\n"}
    for names in (["README.md"], ["README.md", "a.py"], ["a.py", "README.md"]):
        text = "".join(f"{name}\n{marks}\n{files[name]}{marks}\n\n" for name in names) + after
        assert fenced_files(text, tuple(names)) == {name: files[name] for name in names}


def test_a_reply_that_the_release_stored_is_read_as_the_release_read_it():
    text = "README.md\n```\nRun\n```sh\nmake\n```\nDone\n```"
    assert fenced_files(text, ("README.md",), as_released=True) == {"README.md": "Run\n```sh\nmake\n"}


@pytest.mark.parametrize("asked", [False, True])
def test_a_whole_file_with_only_new_comments_is_sent_back_unless_they_were_asked_for(world, asked):
    world.configure(whole_files=True)
    world.roles["builder"] = script.turns(
        Say(f"```\n# Adds, now.\n{script.BROKEN}```"), Say(f"```\n{script.FIXED}```")
    )
    world.submit(task=script.REQUEST + " Comment it." * asked)
    world.run()
    assert (world.delivered("calc.py").decode() == script.FIXED) != asked
