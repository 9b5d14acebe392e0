"""A known failure must not hide the steps that come after it."""

import subprocess

import pytest

from tests.support import script
from workspace.runners import chains

FIRST = "python3 -S -m unittest -v test_old test_fine"
SECOND = "python3 -S -m unittest -v test_calc"
WORSE = "def add(a, b):\n    return 0\n"


@pytest.mark.parametrize(
    ("command", "source", "result"),
    [
        (f"{FIRST} && {SECOND}", script.FIXED, "passed"),
        (f"{FIRST} && {SECOND}", WORSE, "failed"),
        (f"{FIRST} && ! grep -q 'return 0' calc.py", WORSE, "failed"),
        (f"sh -c '{FIRST} && {SECOND}'", WORSE, "untested"),
    ],
)
def test_a_known_failure_hides_no_later_step(bench, world, command, source, result):
    world.commit({"test_old.py": script.unit_test("old", "0"), "test_fine.py": script.unit_test("fine", "1")})
    world.configure({"test": command, "known_failures": ["test_old"]}, unproven_timeout_s=0, sandbox="off")
    assert bench.verify({"calc.py": source}).result == result


@pytest.mark.parametrize(
    ("command", "said", "code"),
    [
        ("(exit 3) && echo 'a && b' 2>&1", "a && b", 3),
        ("(cd . && false) && cd / && pwd", "/", 1),
        ("true && echo a", "a", 0),
        ("false && cd nowhere && echo a", "", None),
        ("false && echo a || echo b", "b", 0),
        ("(exit 139) && echo a", "", 139),
    ],
)
def test_a_chain_goes_on_only_where_that_keeps_its_meaning(command, said, code, tmp_path):
    words = ["sh", "-c", chains.going_on(command)]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "".join(row for row in done.stdout.splitlines() if not row.startswith("[")) == said
    assert done.returncode == code or (code is None and done.returncode)


@pytest.mark.parametrize(
    ("command", "test_script", "output", "expected"),
    [
        ("npm test", "jest && mocha", "", True),
        ("npm test", "mocha --bail", "", True),
        ("pytest", "", "!!!!! stopping after 1 failures !!!!!", True),
        ("npm test", "tsc && jest && eslint .", "", False),
        ("cd test && pip install pytest && pytest", "", "", False),
    ],
)
def test_what_may_still_be_cut_short(command, test_script, output, expected):
    assert chains.may_be_cut_short(command, {"test": test_script}, output) == expected
