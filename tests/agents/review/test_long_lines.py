import random

from hypothesis import example, given
from hypothesis import strategies as st

from agents.review.long_lines import shortened

LINE = random.Random(0).randbytes(30_000).hex()


@given(st.sets(st.integers(0, len(LINE)), min_size=1, max_size=4))
@example({0, 22956, 11775})
def test_every_edit_to_a_long_line_is_shown_and_little_else(places):
    edited = LINE
    for place in sorted(places, reverse=True):
        edited = f"{edited[:place]}!{edited[place:]}"
    shown = shortened(f"@@ -1,2 +1,2 @@\n {LINE}\n-{LINE}\n+{edited}\n".encode())
    _, context, old, new = shown.splitlines()
    assert new.count("!") == len(places) and "unchanged characters left out" in context
    assert len(old) < 20_000 and len(new) < 20_000


def test_new_and_removed_text_is_never_left_out():
    for diff in (f"+{LINE}\n", f"-{LINE}\n", f"-{LINE}\n+{LINE[::-1]}\n", f"-{LINE}\n x\n+{LINE}\n"):
        assert shortened(diff.encode()) == diff
