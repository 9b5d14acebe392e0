import random

import pytest

from agents.small.spacing import with_blank_lines

OLD = '"""Sums."""\n\n\ndef add(a, b):\n    return a - b\n\n\ndef one():\n    return 1\n'


def squeezed(text):
    return text.replace("\n\n\n", "\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [("a - b", "a + b"), ("    return a - b", "    c = a + b\n    return c"), ("one()", "one(a=0)")],
)
def test_the_lines_that_stay_keep_their_distance(old, new):
    wanted = OLD.replace(old, new)
    assert with_blank_lines(OLD, squeezed(wanted), "Fix it.") == wanted


def test_a_new_decorator_is_not_parted_from_its_function():
    wanted = OLD.replace("def one", "@cache\ndef one")
    assert with_blank_lines(OLD, wanted, "Cache it.") == wanted


@pytest.mark.parametrize("asked", ["Remove the blank lines.", "Quita la línea en blanco."])
def test_they_go_if_the_request_speaks_of_them(asked):
    assert with_blank_lines(OLD, squeezed(OLD), asked) == squeezed(OLD)


def test_nothing_but_blank_lines_is_ever_added_and_nothing_is_taken():
    choices = random.Random(1).choices
    for size in 100 * [0, 1, 8]:
        old, new = ("\n".join(choices(["", "", " ", "a", "  b", "c"], k=size)) for _ in range(2))
        kept = with_blank_lines(old, new, "")
        assert [row for row in kept.split("\n") if row.strip()] == [r for r in new.split("\n") if r.strip()]
        assert kept.count("\n") >= new.count("\n") and with_blank_lines(new, new, "") == new
