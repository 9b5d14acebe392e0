import pytest

from agents.gates.evaluate import evaluate
from agents.gates.repository import outline
from agents.roles.reflexive import Case, by_rules
from schemas.gates import GateReply, ProposedQuestion, Question

CLEAR = "Fix add() in calc.py so that add(2, 3) returns 5"
WHICH = ProposedQuestion("Which rate applies?", ("10%", " ", "21%"))


def reply(grade, **fields):
    return GateReply(*[grade] * 5, **fields)


def test_the_model_passes_what_the_rules_would_stop():
    assert evaluate("make it better").questions
    result = evaluate("make it better", reply=reply(4))
    assert (result.action, result.score, result.questions) == ("pass", 4, ())


def test_the_model_stops_what_the_rules_would_pass_in_its_own_words():
    result = evaluate(CLEAR, reply=reply(2, questions=(WHICH,), reformulation="Use [the rate]"))
    assert (result.action, result.reformulation) == ("clarify", "Use [the rate]")
    assert result.questions == (Question("Which rate applies?", ("10%", "21%")),)


@pytest.mark.parametrize("questions", [None, (), (WHICH,)])
def test_a_stop_always_comes_with_questions_and_a_template(questions):
    result = evaluate(CLEAR, reply=reply(1, questions=questions))
    assert result.action == "reformulate" and result.questions
    assert result.reformulation.startswith(CLEAR) and "[" in result.reformulation


def test_at_most_three_new_questions_are_asked_and_with_none_the_request_goes_on():
    said = reply(
        2, questions=tuple(ProposedQuestion(text) for text in ("", "A?", "B?", "b", "C?", "D?", "E?"))
    )
    assert [q.text for q in evaluate(CLEAR, asked=["a?"], reply=said).questions] == ["B?", "C?", "D?"]
    assert evaluate(CLEAR, asked=list("ABCDE"), reply=said).action == "note"


def test_a_question_beside_passing_grades_is_handed_to_the_planner():
    result = evaluate(CLEAR, reply=reply(3, questions=(WHICH,)))
    assert (result.action, result.questions) == ("note", ()) and WHICH.text in result.confidence


def test_the_models_parts_split_a_request_unless_the_user_keeps_things_together():
    said = reply(2, parts=("Fix add()", " ", "Fix add()", "Write a README"))
    assert evaluate(CLEAR, reply=said).parts == ("Fix add()", "Write a README")
    assert evaluate(CLEAR, reply=said, may_split=False).parts == ()
    assert evaluate(CLEAR, reply=reply(5, parts=("Fix add()",))).action == "pass"


@pytest.mark.parametrize("parts", [None, ()])
@pytest.mark.parametrize("text", ["do 1 to 3", "Add dark mode, fix the CSV export and upgrade Django"])
def test_a_range_or_a_plain_bundle_is_split_though_the_model_names_no_parts(text, parts):
    assert len(evaluate(text, reply=reply(5, parts=parts)).parts) == 3


def test_the_model_judges_a_third_language():
    result = evaluate("Verbessere die App", reply=reply(2, questions=(ProposedQuestion("Was stört?"),)))
    assert (result.action, result.lang) == ("clarify", "other")


def test_the_view_of_a_large_repository_is_short_and_leads_with_what_the_request_names():
    shown = outline("the invoices are off", [*(f"m{n}.py" for n in range(5000)), "a/b/c/InvoiceList.tsx"])
    assert shown[0] == "a/b/c/InvoiceList.tsx" and len(shown) == 60


@pytest.mark.parametrize(
    "criteria",
    [
        ("it works", "all the tests pass", "no regressions"),
        ("It is faster", "The code is cleaner than before", "Users are happy with the result"),
        ("funciona bien", "pasan todos los tests", "no se rompe nada"),
    ],
)
def test_criteria_that_fit_any_task_do_not_rescue_a_vague_request(criteria):
    assert by_rules(Case("make it better", None, (), "", criteria, bounds=["src/app.py"])).questions


def test_specific_criteria_let_a_vague_request_go_on_but_not_as_clear():
    criteria = ("add(2, 3) returns 5", "the list is sorted by date", "it works")
    assert evaluate("make it better", criteria=criteria).action == "note"
    assert evaluate(CLEAR, criteria=criteria).action == "pass"
