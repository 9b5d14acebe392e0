"""A task as they usually go: the planner looks for the place, and the tester and the builder each come back.

The repository is this project's own `text` and `schemas` folders, so the files have real sizes."""

from collections.abc import Callable

from tests.support import script
from tests.support.api import Say, Seen, final, use
from tests.support.world import ROOT, World

_REQUEST = (
    "When long output is shortened, callers cannot choose to keep its start. Add an option `head` that keeps "
    "only the first `limit` characters, followed by an ellipsis. A limit under 1 is then a ValueError."
)
_SOURCE, _TEST = "text/clipping.py", "tests/test_head.py"
_OLD_TEST = """import unittest

from text.clipping import clip


class Case(unittest.TestCase):
    def test_short_text_is_kept(self):
        self.assertEqual(clip("abc", 3), "abc")
"""
_FIRST = _OLD_TEST.replace("short_text_is_kept", "the_start_is_kept").replace(
    'clip("abc", 3), "abc"', 'clip("abcdef", 3, head=True), "abc..."'
)
_MORE = """
    def test_a_limit_under_one_is_refused(self):
        self.assertEqual(clip("ab", 1, head=True), "a...")
        with self.assertRaises(ValueError):
            clip("abc", 0, head=True)
"""
_HEAD = """    if head:
        if limit < 0:
            raise ValueError("the limit must be at least 1")
        return text[:limit] + "..."
    return f"""
_RUN = use("run_tests", paths=[_TEST])
_DONE = final(summary="The option `head` now keeps the start of a text, as the request asks.", blocker=None)
_TRY = use("run_command", command="python3 -c 'from text.clipping import clip; print(clip(\"abcdef\", 3))'")

# By role, the replies of each conversation.
_CONVERSATIONS = {
    "planner": [
        [
            use("search", pattern="clip|shorten"),
            use("read_file", path=_SOURCE),
            use("read_file", path="text/decoding.py"),
            use("read_file", path="tests/test_clip.py"),
            _TRY,
            script.plan(
                subtasks=[
                    f"In {_SOURCE}, give clip() the option `head`, and check the limit when it is set."
                ],
                acceptance_criteria=["With `head`, the start is kept.", "A limit under 1 is a ValueError."],
                files_to_modify=[_SOURCE],
                test_files=[_TEST],
            ),
        ]
    ],
    "tester": [
        [use("write_file", path=_TEST, content=_FIRST), _RUN, _DONE],
        [use("write_file", path=_TEST, content=_FIRST + _MORE), _RUN, _DONE],
    ],
    "builder": [
        [
            use("search", pattern=r"clip\("),
            use("edit_file", path=_SOURCE, old="limit: int)", new="limit: int, head: bool = False)"),
            use("edit_file", path=_SOURCE, old="    return f", new=_HEAD),
            _RUN,
            _DONE,
        ],
        [use("edit_file", path=_SOURCE, old="limit < 0", new="limit < 1"), _RUN, _DONE],
    ],
    "reviewer": [[use("read_file", path=_SOURCE), _TRY, script.APPROVE]],
}


def run(world: World) -> list[tuple[Seen, Say]]:
    files = {"tests/__init__.py": "", "tests/test_clip.py": _OLD_TEST}
    files["AGENTS.md"] = (ROOT / "CONTRIBUTING.md").read_text()
    for folder in ("text", "schemas"):
        files |= {f"{folder}/{path.name}": path.read_text() for path in (ROOT / folder).glob("*.py")}
    said: list[tuple[Seen, Say]] = []

    def playing(conversations: list[list[Say]]) -> Callable[[Seen], Say]:
        def reply(seen: Seen) -> Say:
            said.append((seen, conversations[seen.number][seen.turn]))
            return said[-1][1]

        return reply

    world.roles.update({role: playing(conversations) for role, conversations in _CONVERSATIONS.items()})
    world.submit(task=_REQUEST, repo=str(world.make_repo("tools", files)))
    world.run()
    kinds = world.kinds()
    assert (kinds.count("tests_written"), kinds.count("built"), kinds[-1]) == (2, 2, "delivered"), kinds
    return said
