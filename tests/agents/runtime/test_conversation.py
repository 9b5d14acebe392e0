"""How a conversation comes to a final reply that can be used."""

import pytest

from tests.support import script
from tests.support.api import Say, final, use
from tests.support.script import APPROVE, turns

MEND = use("edit_file", path="calc.py", old="a - b", new="a + b")
DONE = final(summary="Done.", blocker=None)
NIT = script.reject("It could have a docstring.", severity="info")


def use_chat(world):
    world.configure(backend="openai", base_url=world.api.url, models={"default": "m"})


def test_after_prose_the_reply_is_asked_for_with_its_schema_and_no_tools(world):
    use_chat(world)
    world.roles["builder"] = turns(MEND, Say("I mended it."), Say("As I said."), DONE)
    world.submit()
    world.run()
    asked = [(bool(seen.tools), "response_format" in seen.body) for seen in world.api.of("builder")]
    assert asked == [(True, False), (True, False), (False, True), (False, True)]
    assert world.delivered("calc.py").decode() == script.FIXED
    world.cli("replay", "fix")


def test_a_reviewer_who_only_ever_gives_prose_approves_nothing(world):
    use_chat(world)
    world.roles["reviewer"] = Say("It looks good to me.")
    world.submit()
    world.run(code=3)
    assert (world.status()["reason"], len(world.api.of("reviewer"))) == ("invalid_output", 3)


@pytest.mark.parametrize("baseless", [NIT, final(approved=False, issues=[])])
def test_a_rejection_that_names_no_fault_is_asked_about_and_spends_no_correction(world, baseless):
    world.roles["reviewer"] = turns(baseless, APPROVE)
    world.submit()
    world.run()
    assert "real fault" in world.api.of("reviewer")[1].text
    assert (world.status()["corrections"], world.status()["reviewed"]) == (0, True)
    world.cli("replay", "fix")


@pytest.mark.parametrize("then", [NIT, Say("")])
def test_a_reviewer_who_insists_or_falls_silent_has_not_approved(world, then):
    world.configure(max_corrections=0)
    replies = iter([NIT, then, then])
    world.roles["reviewer"] = lambda request: next(replies)
    world.submit()
    world.run(code=3)
    assert not world.branches()


def test_a_model_that_repeats_itself_is_told_so_and_gets_no_more_room(world):
    use_chat(world)
    replies = iter([Say("Let me see. " + "I will now edit the file.\n" * 90, stop="length"), MEND, DONE])
    world.roles["builder"] = lambda request: next(replies)
    world.submit()
    world.run()
    first, second, _ = world.api.of("builder")
    assert "repeated itself" in second.text and second.body["max_tokens"] == first.body["max_tokens"]


def test_a_builder_who_opens_by_reporting_its_work_is_told_to_do_it(world):
    use_chat(world)
    world.roles["builder"] = turns(DONE, MEND, DONE)
    world.submit()
    world.run()
    assert "no file has changed" in world.api.of("builder")[1].text
    assert (world.delivered("calc.py").decode(), world.status()["corrections"]) == (script.FIXED, 0)
