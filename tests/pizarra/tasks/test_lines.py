import difflib
import random

from pizarra.tasks.lines import Moves
from schemas.outcomes import SourceHunk, Survivor


def moves(before, after):
    rows = difflib.unified_diff(list(before), list(after), "a/x.py", "b/x.py", lineterm="")
    return Moves("".join(f"{row}\n" for row in rows).encode(), {"x.py"})


def test_each_line_is_found_where_it_went():
    chance = random.Random(30)
    for _ in range(100):
        before, after = [f"old {number}" for number in range(25)], []
        for row in before:
            after += chance.choices([[row], [], [f"for {row}"], [f"above {row}", row]], [9, 1, 1, 1])[0]
        moved = moves(before, after)
        for number, row in enumerate(before, 1):
            assert moved.line("x.py", number) == (after.index(row) + 1 if row in after else None)


def test_a_stretch_loses_the_lines_that_are_changed_again_and_their_survivors():
    stretch = SourceHunk("x.py", 2, 4, (Survivor(3, "c", "1"), Survivor(4, "d", "2")))
    other = SourceHunk("y.py", 3, 3)
    assert moves("abcde", "NabCde").stretches((stretch, other)) == (
        SourceHunk("x.py", 3, 3),
        SourceHunk("x.py", 5, 5, (Survivor(5, "d", "2"),)),
        other,
    )


def test_a_line_is_touched_by_a_change_or_a_guard_and_not_by_a_change_beside_it():
    assert [n for n in range(1, 7) if moves("abcdef", "aBcdNef").touches("x.py", n)] == [2, 5]


def test_a_comment_neither_takes_a_line_over_nor_mends_it():
    moved = moves(["a = 1", "b = 2", "c = 3"], ["# New.", "a=1  # One.", "b = 2", "# New.", "c = 3"])
    assert [moved.line("x.py", number) for number in (1, 2, 3)] == [2, 3, 5]
    assert not any(moved.touches("x.py", number) for number in (1, 2, 3))
