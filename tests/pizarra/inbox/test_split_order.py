"""What a person's few words mean in answer to a split."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pizarra.inbox.split_order import parse_order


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


@pytest.mark.parametrize(
    "answer",
    ["", "4", "0", "1, 1", "not all together", "no", "all but 2", "is that ok", "Qué va!", "9" * 5000],
)
def test_an_answer_that_is_no_order_is_refused(answer):
    assert parse_order(answer, 3) is None


@given(st.permutations(range(1, 8)), st.sampled_from([", ", " ", " y ", " then "]))
def test_any_permutation_is_read_back(order, separator):
    assert parse_order(separator.join(map(str, order)), 7) == tuple(order)
