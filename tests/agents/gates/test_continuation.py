import pytest

from agents.gates.continuation import context_bonus, is_continuation
from agents.gates.evaluate import evaluate

LIST = "Options:\n- cache it\n- paginate it"


@pytest.mark.parametrize(
    "text",
    [
        "1",
        "1 y 2",
        "1, 2 y 3",
        "a y c",
        "sí",
        "SI",
        "do",
        "haz el plan",
        "ejecuta lo recomendado",
        "do the plan",
    ],
)
def test_a_continuation_skips_scoring(text):
    result = evaluate(text)
    assert (result.skipped, result.action) == (True, "pass")
    assert result.score is result.dimensions is result.category is None


@pytest.mark.parametrize("text", ["", "do it faster", "haz el login", "yes do it and then do the next one"])
def test_a_prompt_that_is_longer_or_adds_something_is_no_continuation(text):
    assert not is_continuation(text)


@pytest.mark.parametrize("previous", [LIST, "1. one\n2. two", "* one\n* two", "| a | b |\n| c | d |"])
def test_a_short_prompt_after_a_list_gets_one_point(previous):
    assert context_bonus("word " * 15, previous) == 1.0


@pytest.mark.parametrize(
    ("text", "previous"),
    [("word " * 16, LIST), ("go", "- only one"), ("go", None), ("go", LIST + "\n" + "x" * 1024)],
)
def test_no_bonus_without_a_short_prompt_and_two_recent_markers(text, previous):
    assert context_bonus(text, previous) == 0.0


def test_the_bonus_is_added_to_the_score():
    assert evaluate("make it better", LIST).score == pytest.approx(evaluate("make it better").score + 1)


def test_the_bonus_never_takes_a_score_past_five():
    assert evaluate("Fix add() in calc.py so that add(2, 3) returns 5", LIST).score == 5.0


def test_a_reply_takes_its_subject_from_the_previous_turn():
    assert evaluate("remove the old ones").questions
    assert not evaluate("remove the old ones", "Two of the migrations are obsolete.").questions


def test_a_previous_turn_does_not_supply_a_goal_that_nobody_stated():
    assert evaluate("optimiza toda la app", "He terminado el cambio.").questions


@pytest.mark.parametrize("turn", ["Done, the tests pass.", "Listo, ya pasan las pruebas. ¿Algo más?"])
def test_a_turn_that_only_says_the_work_is_done_excuses_nothing_but_a_reaction(turn):
    assert evaluate("remove the old ones", turn).questions
    assert evaluate("Add dark mode, fix the CSV export and upgrade Django", turn).parts
    assert not evaluate("undo that", turn).questions


def test_a_short_report_does_not_supply_a_symptom_but_a_question_may_be_answered_loosely():
    assert evaluate("something is broken", "I renamed the export button.").questions
    assert not evaluate("the usual ones", "Which browsers should I support?").questions


@pytest.mark.parametrize("text", ["great, now update the changelog", "actualiza la documentación"])
def test_finished_work_is_subject_enough_for_the_chore_that_follows_it(text):
    assert not evaluate(text, "Done, the tests pass.").questions
