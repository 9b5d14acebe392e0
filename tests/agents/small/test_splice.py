import pytest

from agents.small.excerpt import excerpt
from agents.small.splice import spliced
from schemas.errors import Invalid

PY = '''import os

LIMIT = 1


# Cached.
@cache
def add(a, b):
    """Sums."""
    return a - b


class A:
    def size(self):
        return 2


class B(A):
    def size(self):
        return 3

    def only(self):
        return 4
'''
JS = "export function f() {\n  return 1;\n}\n\nclass A {\n  m() {\n    return 2;\n  }\n}\n"
GO = "package p\n\nfunc (a A) M() int {\n\treturn 1\n}\n\nfunc (b *B) M() int {\n\treturn 2\n}\n"
RS = "impl A {\n    #[inline]\n    pub fn m(&self) -> u8 {\n        1\n    }\n}\n"
FILES = {"py": PY, "js": JS, "ts": JS, "go": GO, "rs": RS}


@pytest.mark.parametrize(
    ("suffix", "code", "old", "new"),
    [
        ("py", "def add(a, b):\n    return a + b\n\nx = add(1, 2)\nprint(x)\n", "a - b", "a + b"),
        ("py", PY.replace("a - b", "a + b"), "a - b", "a + b"),
        ("py", "def only(self):\n    return 5\n", "4", "5"),
        ("py", "        def only(self):\n            return 5\n", "4", "5"),
        ("py", "class B:\n    def size(self):\n        return 5\n    def only(self): ...\n", "3", "5"),
        ("py", "import os\nimport re\n# rest unchanged\n", "os\n", "os\nimport re\n"),
        ("py", "LIMIT = 5\n", "1", "5"),
        ("py", "def new():\n    return 5\n", "4\n", "4\n\n\ndef new():\n    return 5\n"),
        ("js", "function f() {\n  return 5;\n}\nconsole.log(f());\n", "1", "5"),
        ("ts", "m() {\n  return 5;\n}\n", "2", "5"),
        ("go", "func (b *B) M() int {\n\treturn 5\n}\n", "2", "5"),
        ("rs", "fn m(&self) -> u8 {\n    5\n}\n", "1", "5"),
    ],
)
def test_only_what_the_reply_changes_is_changed(suffix, code, old, new):
    assert spliced(f"a.{suffix}", FILES[suffix], code) == FILES[suffix].replace(old, new)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("def size(self):\n    return 5\n", "A or B"),
        ("def add(a, b:\n    return 5\n", "does not parse"),
        ("def add(a, b):\n    a = 1\n    # ... as it was\n    return a\n", "write all of add"),
    ],
)
def test_code_that_cannot_be_placed_is_sent_back(code, said):
    with pytest.raises(Invalid, match=said):
        spliced("a.py", PY, code)


LONG = "def f(a):\n    b = 0\n    for c in a:\n        b += c\n        log(c)\n    return b\n"


@pytest.mark.parametrize(
    "body",
    [
        "    b = 1\n    # el bucle va aquí\n    return b\n",
        "    b = 1\n    for c in a:\n        pass\n    return b\n",
        "    b = 1\n...\n    return b\n",
        "    b = [1, ...]\n    return b\n",
        "    raise NotImplementedError\n",
    ],
)
def test_nothing_can_stand_for_part_of_a_body(body):
    with pytest.raises(Invalid, match="write all of f"):
        spliced("a.py", LONG, f"def f(a):\n{body}")


def test_a_body_may_shrink_but_not_to_nothing():
    short = "def f(a):\n    # All at once.\n    return sum(a)\n"
    assert spliced("a.py", LONG, short) == short
    for body in ("...", "pass", "# rest unchanged", "'''Sums.'''"):
        assert spliced("a.py", LONG, f"def f(a):\n    {body}\n") == LONG
    arrow = "const f = () => {\n  return 1;\n};\n"
    assert spliced("a.js", arrow, "const f = () => {\n  // As it is.\n};\n") == arrow


def test_what_a_reply_repeats_is_added_once():
    new = spliced("a.py", LONG, "import re\ndef g():\n    return 1\n" * 3)
    assert (new.count("import re"), new.count("def g")) == (1, 1)


NAMESAKES = """class A:
    @property
    def x(self):
        return 1

    @x.setter
    def x(self, v):
        self._x = 2


@overload
def f(a: int) -> int: ...
@first
@second
def f(a):
    return 3


@g.register(int)
def _(a):
    return 4


@g.register(str)
def _(a):
    return 5
"""


@pytest.mark.parametrize(
    ("code", "old"),
    [
        ("def x(self):\n    return 9\n", "1"),
        ("def x(self, v):\n    self._x = 9\n", "2"),
        ("@x.setter\ndef x(self, v):\n    self._x = 9\n", "2"),
        ("@second\ndef f(a):\n    return 9\n", "3"),
        ("@g.register(int)\ndef _(a):\n    return 9\n", "4"),
    ],
)
def test_the_right_one_of_several_namesakes_is_changed(code, old):
    assert spliced("a.py", NAMESAKES, code) == NAMESAKES.replace(old, "9")


def test_a_deletion_takes_the_word_of_both_the_request_and_the_model():
    assert spliced("a.py", PY, "", "Fix only().", ("only",)) == PY
    assert spliced("a.py", PY, "", "Remove only().", ("only",)) == PY.partition("\n    def only")[0]


@pytest.mark.parametrize("clues", [["B.only() is wrong"], ["It fails", 'File "/x/a.py", line 23']])
def test_a_long_file_is_shown_by_what_the_clues_name(clues):
    text = PY + "".join(f"\n\ndef f{number}():\n    return 0\n" for number in range(400))
    shown = excerpt("a.py", text, clues, 8000)
    assert shown.code == "import os\n\nclass B(A):\n\n    def only(self):\n        return 4\n"
    assert "A.size" in shown.outline
