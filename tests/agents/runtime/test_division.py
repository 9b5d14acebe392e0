import pytest

from agents.runtime.division import checked_steps
from schemas.errors import Invalid
from schemas.plan import PlanStep


def one(name, *after, task="Do it."):
    return PlanStep(name, task, after)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ((one("a", "c"), one("b", "a"), one("c", "b"), one("d")), "cycle.*a after c after b after a"),
        ((one("a", "a"),), "cycle.*a after a"),
        ((one("a"), one("b", "A")), "'b' comes after the unknown id 'A'; the ids are done, a, b"),
        ((one("api"), one("API")), "'API' is a duplicate"),
        ((one("Done"),), "an earlier step has it"),
        ((one("a", task=" \n"),), "'a' has an empty task"),
        (tuple(one(f"s{number}") for number in range(51)), "51 steps, and the most is 50"),
        *(((one(name),), "is not one word") for name in ("", "a b", "../a", "-a", "a\n", "a" * 121)),
    ],
)
def test_faulty_steps_are_refused_with_the_cause(steps, cause):
    with pytest.raises(Invalid, match=cause):
        checked_steps(steps, ["done"])


def test_each_step_stands_after_those_that_it_follows():
    steps = (one("docs", "cli", "cli"), one("cli", "done", "store"), one("store"), one("log"))
    assert checked_steps(steps, ["done"]) == (one("store"), steps[1], one("docs", "cli"), one("log"))


def test_an_id_may_be_long_numbered_or_in_any_script():
    steps = (one("añadir-caché"), one("1.2", "añadir-caché"), one("a" * 90))
    assert checked_steps(steps) == steps


def test_fifty_steps_are_allowed():
    steps = tuple(one(f"s{number}") for number in range(50))
    assert checked_steps(steps) == steps
