"""What a person's few words mean, in answer to a split or to a plan."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pizarra.supervisor.intake.agreement import reading, reading_to_go_without
from pizarra.supervisor.intake.order import parse_order


@pytest.mark.parametrize(
    ("answer", "order"),
    [
        ("2, 1, 3", (2, 1, 3)),
        ("primero la 3 y luego la 1", (3, 1)),
        ("the second, then the first", (2, 1)),
        ("1-3", (1, 2, 3)),
        ("3-1-2", (3, 1, 2)),
        ("sí", (1, 2, 3)),
        ("todas juntas", "together"),
        ("All together!", "together"),
        ("no, todas juntas", "together"),
    ],
)
def test_an_order_is_read_as_people_write_it(answer, order):
    assert parse_order(answer, 3) == order


@pytest.mark.parametrize("answer", ["", "4", "0", "1, 1", "not all together", "no", "all but 2", "9" * 5000])
def test_an_answer_that_is_no_order_is_refused(answer):
    assert parse_order(answer, 3) is None


@given(st.permutations(range(1, 8)), st.sampled_from([", ", " ", " y ", " then "]))
def test_any_permutation_is_read_back(order, separator):
    assert parse_order(separator.join(map(str, order)), 7) == tuple(order)


@pytest.mark.parametrize(
    "text",
    [
        *("yes", "yes, go ahead", "OK, go ahead!", "approved", "Looks good to me, thanks", "LGTM 👍", "+1"),
        *("sure, why not", "no problem", "that works for me", "Yes please do it", "go for it", "ship it"),
        *("Sí.", "dale", "de acuerdo", "sí, adelante", "Vale, hazlo", "me parece bien", "por supuesto"),
        *("claro que sí", "venga, va", "sin problema", "está bien así"),
    ],
)
def test_the_same_words_confirm_a_split_and_approve_a_plan(text):
    assert (parse_order(text, 2), reading(text)) == ((1, 2), "yes")


@pytest.mark.parametrize(
    "text",
    [
        *("no", "not ok", "not sure", "is that ok?", "ok?", "", "ok 2", "hmm", "maybe", "I guess so", "nice"),
        *("yes, exactly what I wanted", "yes, and update the README", "no sé", "quizá", "sí, pero…", "👎"),
        *("I don't approve", "no lo hagas", "don't go ahead", "wait"),
    ],
)
def test_words_that_neither_agree_nor_name_a_change_are_unclear(text):
    assert reading(text) == "unclear"


@pytest.mark.parametrize(
    "text",
    [
        *("yes, but keep the tests", "Leave the CI workflow alone", "no, go with a class", "don't touch tox"),
        *("sí, pero sin tocar conftest.py", "usa una función auxiliar", "can it be done without the hook?"),
    ],
)
def test_words_that_name_a_change_go_to_the_planner(text):
    assert reading(text) == "change"


def test_a_refusal_never_goes_on_without_cancelled_work_and_a_yes_with_without_does():
    for text in ("No, I will redo it first", "wait until I resubmit it", "yes but not yet", "don't start it"):
        assert reading_to_go_without(text) == "unclear"
    for text in ("yes", "go on without it", "continue anyway", "sí, sin eso", "no problem, go ahead"):
        assert reading_to_go_without(text) != "unclear"
