import pytest

from agents.small.omissions import omissions
from tests.support import script
from tests.support.api import Say

HALF = '''def half(a):
    """Rounds down."""
    # Floats would lose cents.
    whole = int(a)
    return whole // 2
'''
ONE = "def one():\n    return 1\n"
OLD = f"{script.BROKEN}\n\n{HALF}\n\n{ONE}"
NEW = OLD.replace("a - b", "a + b")
ELIDED = f"{script.FIXED}\n\n# ... rest unchanged ...\n"
STALE = "# FIXME: the sign is wrong\n"


def lost(new, old=OLD, **given):
    return [line.strip() for passage in omissions(old, new, **{"base": old} | given) for line in passage]


def fenced(text, after=""):
    return Say(f"calc.py\n```\n{text}```\n{after}")


@pytest.mark.parametrize(
    "remark", ["", "...", "# ... rest unchanged ...", "// 其余不变", "<!-- idem -->", "pass  # as it was"]
)
@pytest.mark.parametrize("passage", [HALF, ONE, "return 1", f"{HALF}\n\n{ONE}"])
def test_no_remark_can_stand_for_code(remark, passage):
    assert lost(NEW.replace(passage, f"{remark}\n"))


@pytest.mark.parametrize("line", ['"""Rounds down."""', "# Floats would lose cents."])
def test_a_dropped_comment_is_noticed_beside_code_that_grows(line):
    new = NEW.replace(line, "").replace("whole = int(a)", "b = abs(a)\n    c = b\n    whole = int(c)")
    assert lost(new) == [line]


@pytest.mark.parametrize(
    "new",
    [
        NEW.replace("Rounds down.", "Gives the same result as floor."),
        NEW.replace("return 1", "# The rest is unchanged.\n    return 1"),
        NEW.replace("return 1", "if ready:\n        return 1\n    raise Early"),
        NEW.replace("whole = int(a)\n    return whole // 2", "return floor(int(a) / 2)"),
        NEW.replace("return 1", "yield from count()"),
        f"{ONE}\n\n{HALF}\n\n{script.FIXED}",
    ],
)
def test_lines_may_be_edited_replaced_or_moved(new):
    assert lost(new) == []


def test_a_function_may_move_to_another_file():
    assert lost(NEW.replace(HALF, ""), elsewhere=HALF) == []


@pytest.mark.parametrize("instead", ["", ONE.replace("one", "unit")])
def test_a_function_goes_or_changes_its_name_only_if_the_request_names_it(instead):
    assert "def one():" in lost(NEW.replace(ONE, instead), asked="Add unit().")
    assert lost(NEW.replace(ONE, instead), asked="Quita one().") == []


def test_a_remark_cannot_stand_for_a_named_function_or_the_tasks_own_work():
    assert lost(NEW.replace(ONE, "# as before\n"), asked="Fix add() and keep one().", base=script.BROKEN)
    assert lost(NEW.replace(ONE, ""), base=script.BROKEN) == []


def test_the_tools_write_what_they_are_given(world):
    world.commit({"calc.py": STALE + OLD})
    content = f"{script.FIXED}# This gives the same result as sum().\n"
    world.roles["builder"] = script.writes({"calc.py": content})
    world.submit()
    world.run()
    assert world.delivered("calc.py").decode() == content


@pytest.mark.parametrize(
    ("second", "delivered"), [(fenced(STALE + NEW), STALE + NEW), (fenced(NEW, f"DELETE: {STALE}"), NEW)]
)
def test_a_reply_that_is_sent_back_may_restore_the_lines_or_confirm_their_deletion(world, second, delivered):
    world.commit({"calc.py": STALE + OLD})
    world.configure(whole_files=True)
    world.roles["builder"] = script.turns(fenced(NEW), second)
    world.submit()
    world.run()
    assert f"DELETE: {STALE.strip()}" in str(world.api.of("builder")[1].body["messages"][-1])
    assert world.delivered("calc.py").decode() == delivered and world.status()["reviewed"]
    world.cli("replay", "fix")


def test_a_person_may_accept_a_deletion(world):
    world.commit({"calc.py": STALE + OLD})
    world.configure(whole_files=True)
    world.roles["builder"] = fenced(NEW)
    world.submit()
    world.run(code=3)
    assert STALE in world.notice() and not world.branches()
    world.cli("accept", "fix")
    world.run()
    assert world.delivered("calc.py").decode() == NEW


def test_an_elided_file_is_held_however_often_it_is_sent(world):
    world.commit({"calc.py": OLD})
    world.configure(whole_files=True)
    world.roles["builder"] = fenced(ELIDED)
    world.submit()
    for _ in range(2):
        world.run(code=3)
        assert "def half(a):" in world.notice() and not world.branches()
        world.cli("answer", "fix", "try again")
    world.roles["builder"] = fenced(NEW)
    world.run()
    assert OLD in world.api.of("builder")[-1].prompt
    assert world.delivered("calc.py").decode() == NEW
    world.cli("replay", "fix")
