import pytest

from pizarra.tasks.criteria import pair
from schemas.replies import Pairing

GREEN = ("t/test_a.py::test_sum[1]", "t/test_a.py::test_sum[2]", "t/test_a.py::test_x", "t/test_b.py::test_x")


@pytest.mark.parametrize(
    ("claim", "meant"),
    [
        ("test_sum", GREEN[:2]),
        ("t.test_a.test_sum", GREEN[:2]),
        ("t/test_a.py::test_sum[2]", GREEN[1:2]),
        ("test_b.py::test_x", GREEN[3:]),
        ("test_x", ()),
        ("sum", ()),
        ("test_c.py::test_sum", ()),
        ("test_a", ()),
        ("", ()),
    ],
)
def test_a_claim_counts_only_if_it_names_one_test_that_turned_green(claim, meant):
    found = pair(("It adds",), [(Pairing("it  adds.", claim),)], GREEN)
    assert found.paired == {"It adds": list(meant)}
    assert found.unpaired == [name for name in GREEN if name not in meant]


def test_the_last_word_on_a_criterion_stands_and_an_unknown_criterion_pairs_nothing():
    first = (Pairing("x > 0", "a"), Pairing("x = 0", "b"))
    found = pair(("x > 0", "x = 0"), [first, (Pairing("x = 0", "c"), Pairing("x < 0", "b"))], ("a", "b", "c"))
    assert (found.paired, found.unpaired) == ({"x > 0": ["a"], "x = 0": ["c"]}, ["b"])
