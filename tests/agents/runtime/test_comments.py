import pytest

from agents.runtime.comments import lost_comments
from tests.support import script
from tests.support.api import Say, final

OLD = '''"""Sums."""


def add(a, b):
    """The sum of both."""
    return a - b


def half(a):
    """Rounds down."""
    # Floats would lose cents.
    whole = int(a)
    return whole // 2  # Never up.
'''


@pytest.mark.parametrize(
    "comment", ['"""Sums."""', '"""The sum of both."""', "# Floats would lose cents.", "# Never up."]
)
def test_a_comment_is_lost_if_its_code_stays_even_changed(comment):
    new = OLD.replace(comment, "").replace("a - b", "a + b").replace("(a, b)", "(a, b=0)")
    assert lost_comments("calc.py", OLD, new) == [comment]


@pytest.mark.parametrize(
    "new",
    [
        OLD.replace("The sum of both.", "Adds."),
        OLD[: OLD.index("def half")],
        OLD.replace("    # Floats would lose cents.\n    whole = int(a)\n", ""),
        OLD[OLD.index("def half") :] + OLD[: OLD.index("def half")],
    ],
)
def test_a_comment_may_be_reworded_moved_or_deleted_with_its_code(new):
    assert lost_comments("calc.py", OLD, new) == []


def test_a_short_remark_does_not_stand_for_a_long_passage():
    source = 'def add(a, b):\n    """Sums.\n\n{}\n    """\n    return a + b\n'
    old = source.format("    Args:\n        a: The first number to add.\n        b: The second.")
    assert lost_comments("calc.py", old, source.format("    >>> add(0, 0)"))[0] == "Args:"
    assert lost_comments("calc.py", old, source.format("    Takes two numbers, a and b, to add.")) == []
    assert lost_comments("calc.py", old, source.format("    >>> add(0, 0)"), may_shrink=True) == []


def test_each_language_has_its_own_comments():
    old = "#include <a.h>\n/* Why. */\nint a;\n"
    assert lost_comments("a.c", old, "int a;\n") == ["/* Why. */"]
    assert lost_comments("a.rs", "/// Why.\nfn a() {}\n", "fn a() {}\n") == ["/// Why."]
    assert lost_comments("a.md", "# Title\ntext\n", "text\n") == []


@pytest.mark.parametrize("asked", [False, True])
def test_a_rewrite_drops_comments_only_if_the_request_speaks_of_them(world, asked):
    world.commit({"calc.py": f"# Sums.\n{script.BROKEN}"})
    world.roles["builder"] = script.turns(
        Say(tools=(("write_file", {"path": "calc.py", "content": script.FIXED}),)),
        Say(tools=(("edit_file", {"path": "calc.py", "old": "a - b", "new": "a + b"}),)),
        final(summary="Done.", blocker=None),
    )
    world.submit(task=script.REQUEST + " Drop its comment." * asked)
    world.run()
    assert (b"# Sums." in world.delivered("calc.py")) != asked


def test_a_whole_file_in_a_fence_must_keep_its_comments_too(world):
    world.commit({"calc.py": f"# Sums.\n{script.BROKEN}"})
    world.configure(whole_files=True)
    world.roles["builder"] = script.turns(
        Say(f"```\n{script.FIXED}```"), Say(f"```\n# Sums.\n{script.FIXED}```")
    )
    world.submit()
    world.run()
    assert world.delivered("calc.py").decode() == f"# Sums.\n{script.FIXED}"


@pytest.mark.parametrize("asked", [False, True])
def test_a_whole_file_with_only_new_comments_is_sent_back_unless_they_were_asked_for(world, asked):
    world.configure(whole_files=True)
    world.roles["builder"] = script.turns(
        Say(f"```\n# Adds, now.\n{script.BROKEN}```"), Say(f"```\n{script.FIXED}```")
    )
    world.submit(task=script.REQUEST + " Comment it." * asked)
    world.run()
    assert (world.delivered("calc.py").decode() == script.FIXED) != asked
