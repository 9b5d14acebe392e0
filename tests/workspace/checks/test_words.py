import pytest

from workspace.checks.words import removal

OLD = """from shop import total

def test_total():
    assert total([1, 2], 'net') < 4
    assert is_ready()
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, OLD.replace("import total", "import (\n    tax,\n    total,\n)")),
        (OLD, OLD.replace("([1, 2], 'net')", '(\n        [1,2],\n        "net",\n    )')),
        (OLD, OLD.replace("def test_total", "def test_new():\n    assert total([]) == 0\n\ndef test_total")),
        ("check(\n  (a) => 1,\n  2,\n);\n", "check(a => 1, 2)\n"),
        ("", "anything"),
    ],
)
def test_reformatting_and_insertion_remove_nothing(old, new):
    assert removal(old, new) is None


@pytest.mark.parametrize(
    ("was", "now", "line"),
    [
        ("< 4", "< 40", 4),
        ("< 4", "<= 4", 4),
        ("[1, 2]", "[2, 1]", 4),
        ("is_ready()", "is_ready", 5),
        ("    assert is_ready()\n", "", 5),
        ("test_total", "_test_total", 3),
        ("is_ready()\n", "True\n\ndef test_new():\n    is_ready()\n", 5),
    ],
)
def test_a_lost_word_or_sign_is_traced_to_its_line(was, now, line):
    assert removal(OLD, OLD.replace(was, now)).startswith(f"old line {line} ")
