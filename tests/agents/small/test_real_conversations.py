"""What SmolLM3-3B really replied on the benchmark's tuning tasks, played back through the whole pipeline."""

import json
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from agents.small.embedded.client import MAX_CALLS
from benchmarks.quality.cases import TEST_COMMAND, load_cases
from tests.support import script
from tests.support.api import Say, final
from tests.support.needs import needs

pytestmark = needs("the local extra", bool(find_spec("gguf")))
HERE = Path(__file__).parent
# A file this long is edited with tools.
PADDING = "\n\n" + "".join(f"LIMIT_{number} = {number}\n" for number in range(200))


@pytest.fixture
def play(world):
    (world.folder / "model.gguf").write_text(world.api.url)
    world.configure(backend="local", local_model=str(world.folder / "model.gguf"), local_tools=True)
    world.env["PYTHONPATH"] += f"{os.pathsep}{HERE.parents[1] / 'support' / 'embedded'}"
    world.preloaded = None  # A forked process would not heed that path.

    def play(name, padding=""):
        kept = json.loads((HERE / "conversations" / f"{name}.json").read_text())
        (case,) = [case for case in load_cases("tuning") if case.name == kept["task"]]
        for role, texts in kept["replies"].items():
            world.roles[role] = lambda request, left=texts: Say(left.pop(0))
        world.repo = world.make_repo("case", case.files(case.code + padding))
        world.submit(task=case.request, test=TEST_COMMAND)
        return case

    return play


def allowed(request):
    """The tools that the turn's grammar lets the model call, and "final" if it may end."""
    options = request.body["response_format"]["json_schema"]["schema"]["anyOf"]
    return {option["properties"].get("name", {}).get("const", "final") for option in options}


def test_a_small_file_is_rewritten_tested_and_reviewed_without_tools(world, play):
    case = play("rewrites-a-small-file")
    world.run()
    assert case.passes(world.delivered(case.file).decode()) and world.status()["reviewed"]
    assert b"test_no_dot" in world.delivered("test_names.py")
    assert not any(request.tools for request in world.api.seen)
    world.cli("replay", "fix")


def test_a_definition_is_spliced_into_a_file_of_any_size(world, play):
    others = "".join(f"\n\ndef other_{number}():\n    return {number}\n" for number in range(400))
    case = play("rewrites-a-small-file", others)
    world.configure(backend="local", local_model=str(world.folder / "model.gguf"), local_tools=False)
    world.run(code=3)  # With no tester, no test notices the change.
    world.cli("accept", "fix")
    world.run()
    delivered = world.delivered("names.py").decode()
    assert case.passes(delivered) and delivered.endswith(others)
    assert len(world.api.of("builder")[0].prompt) < 2000
    world.cli("replay", "fix")


def test_a_rewrite_that_twice_changes_no_code_waits_for_a_person(world, play):
    case = play("rewrites-a-small-file")
    world.configure(backend="local", local_model=str(world.folder / "model.gguf"))
    commented = case.code.replace(":\n", ":\n    # Mended.\n", 1)
    world.roles["builder"] = Say(f"```\n{commented}```")
    world.run(code=3)
    assert "only comments or spacing changed" in world.notice() and not world.branches()
    world.cli("accept", "fix")
    world.run()
    assert world.delivered(case.file).decode() == commented
    world.cli("replay", "fix")


def test_a_larger_file_is_edited_by_calls_that_a_grammar_enforces(world, play):
    case = play("edits-with-tools", PADDING)
    world.run()
    assert case.passes(world.delivered(case.file).decode())
    first, second = world.api.of("builder")
    assert allowed(first) == {"read_file", "write_file", "edit_file", "run_tests"}
    assert allowed(second) == allowed(first) | {"final"}
    world.cli("replay", "fix")


def test_a_builder_that_repeats_a_failing_edit_is_stopped(world, play):
    play("repeats-a-failing-edit", PADDING)
    world.roles["tester"] = lambda request: Say(f"```\n{(world.repo / 'test_years.py').read_text()}```")
    world.run(code=3)
    assert "same failing call 5 times" in world.notice() and not world.branches()


def test_a_builder_that_never_ends_is_left_only_the_final_reply(world, play):
    play("edits-with-tools", PADDING)
    world.configure(
        backend="local", local_model=str(world.folder / "model.gguf"), local_tools=True, max_corrections=0
    )
    read = final(thought="Again.", name="read_file", arguments={"path": "paging.py", "end_line": 2})
    # The loopback server counts the grammar as prompt, so a shorter one would look like a cut.
    done = Say('{"summary": "Nothing.", "blocker": null}', usage={"prompt_tokens": 0})
    world.roles["builder"] = lambda request: done if allowed(request) == {"final"} else read
    world.run(code=3)
    must_end = [allowed(request) == {"final"} for request in world.api.of("builder")]
    assert must_end == MAX_CALLS * [False] + [True]


def test_corrections_start_from_the_old_code_and_keep_the_testers_work(world, play):
    case = play("writes-a-wrong-test")
    world.run(code=3)
    assert (world.status()["reason"], world.branches()) == ("cycle_cap", [])
    _, first, loops, last = world.api.conversations("builder")
    assert "repeated itself" in last.prompt and "repeated itself" not in loops.prompt
    assert case.code in first.prompt and case.code in last.prompt and "'abcdefgh...'" in first.prompt
    assert world.kinds().count("verified") == 3 and "test_2" in world.notice()


def test_a_tester_who_rewords_an_old_test_is_told_to_keep_it(world, play):
    play("rewords-an-old-test")
    world.run()
    assert b"assertTrue(not is_leap(1900))" in world.delivered("test_years.py")
    assert b"test_1900_is_not_leap" in world.delivered("test_years.py")


def test_if_it_does_so_again_the_old_tests_stand_alone(world, play):
    case = play("rewords-an-old-test")
    world.roles["tester"] = world.roles["tester"](None)
    world.run()
    assert world.delivered("test_years.py").decode() == case.files()["test_years.py"]


def test_work_that_no_test_notices_waits_for_accept(world, play):
    world.configure(backend="local", local_model=str(world.folder / "model.gguf"))
    world.roles["builder"] = Say(f"```\n{script.BROKEN}\n\nLIMIT = 5\n```")
    world.submit()
    world.run(code=3)
    assert world.status()["reason"] == "unproven" and not world.branches()
    assert "nothing shows that it is right" in world.notice() and "pizarra accept fix" in world.notice()
