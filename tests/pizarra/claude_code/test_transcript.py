import pytest

from pizarra.curation.sources import turns
from tests.pizarra.claude_code.transcripts import assistant, tool_result, user, write

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. an edit). "
SAID = f"{REFUSED}To tell you how to proceed, the user said:\n"
TYPED = "No uses pip.\nUsa uv."


@pytest.mark.parametrize(
    ("content", "found"),
    [
        (SAID + TYPED, [TYPED]),
        ([{"type": "text", "text": SAID + TYPED}], [TYPED]),
        (f"{REFUSED}The user provided the following reason for the rejection:  {TYPED}", [TYPED]),
        (f"{SAID}{TYPED}\n\nNote: The user's next message may contain a correction.", [TYPED]),
        (f"{SAID}{TYPED}<system-reminder>Be brief.</system-reminder>", [TYPED]),
        (f"{REFUSED}STOP what you are doing and wait for the user to tell you how to proceed.", []),
        (f"{SAID}The user wants to clarify these questions.", []),
        (f"notes.txt:1:{SAID}{TYPED}", []),
    ],
)
def test_what_a_person_types_on_rejecting_a_tool_is_their_turn(tmp_path, content, found):
    path = write(tmp_path / "t.jsonl", assistant("I will install it."), tool_result(content))
    assert [(turn.told, turn.said) for turn in turns(path, None)] == [
        ("I will install it.", t) for t in found
    ]


def test_a_file_that_starts_like_a_rejection_is_still_tool_output(tmp_path):
    block = {"type": "tool_result", "content": SAID + TYPED, "is_error": False}
    assert turns(write(tmp_path / "t.jsonl", user([block])), None) == []
