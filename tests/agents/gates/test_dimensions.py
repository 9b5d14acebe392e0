import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from agents.gates import dimensions
from agents.gates.evaluate import evaluate
from agents.gates.evidence import Evidence
from schemas.gates import Dimensions


@pytest.mark.parametrize(
    ("raised", "expected"),
    [
        ((5, 1, 1, 1, 1), 2.2),
        ((1, 5, 1, 1, 1), 1.8),
        ((1, 1, 5, 1, 1), 1.4),
        ((1, 1, 1, 5, 1), 1.8),
        ((1, 1, 1, 1, 5), 1.8),
    ],
)
def test_each_dimension_counts_by_its_weight(raised, expected):
    assert dimensions.score(Dimensions(*raised)) == expected


@pytest.mark.parametrize(
    ("score", "action"),
    [
        (5, "pass"),
        (4, "pass"),
        (3.9, "note"),
        (3, "note"),
        (2.9, "clarify"),
        (2, "clarify"),
        (1.9, "reformulate"),
    ],
)
def test_a_score_on_a_boundary_gets_the_milder_action(score, action):
    assert dimensions.action_for(score) == action


@given(
    st.floats(-5, 5),
    st.builds(Evidence, *[st.integers(0, 60)] * len(Evidence._fields)),
    st.lists(st.sampled_from(["magic_words", "whole_system", "implicit_context", "bug_without_repro"])),
)
def test_rounding_the_grades_never_changes_the_decision_to_stop(doubt, evidence, smells):
    graded = dimensions.grade(doubt, evidence, smells)
    assert (dimensions.score(graded) < 3) == (doubt > 0)
    assert all(1 <= grade <= 5 for grade in astuple(graded))


def test_a_report_scores_higher_for_what_it_shows_and_lower_for_what_it_leaves_undecided():
    told = (
        "The `merge_rows` function in tables.py drops the last row of the second table when both tables have "
        "the same number of rows. It has done so since the release in May, on Linux and on Windows, with "
        "each of the three storage engines that we run in production."
    )
    shown = f"{told} I expected 4 rows instead of 3.\n```\nmerge_rows(a, b)\n```"
    undecided = f"{told} Maybe it is meant to, or perhaps it needs an option."
    assert evaluate(shown).score > evaluate(told).score > evaluate(undecided).score
