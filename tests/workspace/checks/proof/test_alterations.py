"""Which faults a line is given, and what counts as code."""

import pytest

from workspace.checks.proof.alterations import alterations, code_lines, code_of


def said(path: str, code: str, *lines: int) -> list[tuple[str, str]]:
    return [(one.before, one.after) for one in alterations(path, code.encode(), lines or range(99))]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "def f(n):\n    if n < 20:\n        g()\n"),
        ("a.jsx", "function f(n) {\n  if (n < 20) {\n    g(<b />)\n  }\n}\n"),
        ("a.ts", "function f(n: 1 | 2) {\n  if (n < 20) {\n    g(<T>n)\n  }\n}\n"),
        ("a.tsx", "function f(n: number) {\n  if (n < 20) {\n    g(<b />)\n  }\n}\n"),
        ("a.go", "package a; func f(n int) {\n\tif n < 20 {\n\t\tg()\n\t}\n}\n"),
        ("a.rs", "fn f(n: [u8; 2]) {\n    if n < 20 {\n        g();\n    }\n}\n"),
    ],
)
def test_each_language_has_its_conditions_and_statements_altered(path: str, code: str) -> None:
    assert said(path, code, 1) == []
    assert [after.lower() for _, after in said(path, code, 2)] == ["<= 20", "19", "false", "true"]
    assert said(path, code, 3)[0][1] == ""
    for one in alterations(path, code.encode(), range(9)):
        assert code_of(path, one.apply(code.encode())) not in (None, code_of(path, code.encode()))


@pytest.mark.parametrize(
    ("path", "code", "fault"),
    [
        ("a.py", "x = a is not b", ("is not b", "is b")),
        ("a.py", "x = a not in b", ("not in b", "in b")),
        ("a.py", "x = not a", ("not a", "a")),
        ("a.py", "x += a", ("+= a", "= a")),
        ("a.py", "x = None", ("None", '"XX"')),
        ("a.py", "f(key=a)", ("a", "None")),
        ("a.py", "if a and b: f()", ("b", "True")),
        ("a.py", "for a in b: break", ("break", "continue")),
        ("a.py", "try: f()\nexcept E as e: pass", ("E", "()")),
        ("a.py", "@cache\ndef f(): pass", ("@cache", "")),
        ("a.py", "x = (a\n  .b()\n)", (".b()", "")),
        ("a.py", "def f(a):\n  if a < 0: return 0\n  a += 1\n  return a", ("< 0", "<= 0")),
        ("a.js", "x = a ?? 0x10", ("0x10", "17")),
        ("a.js", "x = {...a}", ("a", "[]")),
        ("a.go", "package a\nfunc f() (int, error) { return 0, err }", ("err", "nil")),
        ("a.go", "package a\nfunc f() { for ok() {} }", ("ok()", "false")),
        ("a.rs", "fn f() -> u8 { a.0 + 1u8 }", ("1u8", "2u8")),
        ("a.rs", "fn f() -> u8 { g() }", ("g()", "Default::default()")),
    ],
)
def test_kinds_of_fault(path: str, code: str, fault: tuple[str, str]) -> None:
    assert fault in said(path, code)


@pytest.mark.parametrize(
    ("body", "cases"),
    [
        ("return a + b", {(2, 0): 2, (2, 3): 5}),
        ("return a * 1", {(2, 0): 2}),
        ("return a if a > b else b", {(1, 2): 2, (2, 1): 2}),
        ("if a > b:\n  b = a\n return b", {(1, 2): 2, (2, 1): 2}),
        ("if a < 0:\n  return -a\n return a", {(-1, 0): 1, (1, 0): 1}),
        ("if a < 0:\n  return 0\n if a > b:\n  return b\n return a", {(-1, 5): 0, (1, 5): 1, (6, 5): 5}),
    ],
)
def test_good_tests_notice_every_alteration(body: str, cases: dict[tuple[int, int], int]) -> None:
    content = f'def f(a: "int", b: int) -> int:\n "Adds 1."\n {body}\n'.encode()
    found = alterations("a.py", content, range(99))
    assert found
    for one in found:
        names: dict = {}
        exec(one.apply(content), names)
        assert {given: names["f"](*given) for given in cases} != cases, one


def test_a_line_of_a_query_is_altered_so_that_the_query_still_runs() -> None:
    code = 'run("""\n  SELECT a FROM b\n  WHERE user = ?\n""")\n'
    assert said("a.py", code, 3)[0] == ("= ?", "!= ?")
    assert code_of("a.py", code.encode()) != code_of("a.py", code.replace("=", "!=").encode())
    assert code_lines("a.py", code.encode()) == {1, 2, 3, 4}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_offsets_count_bytes(encoding: str) -> None:
    code = "# año\r\nx = 1\r\naño = 'ñ' < y\r\n"
    first = alterations("a.py", code.encode(encoding), [3])[0]
    assert first.apply(code.encode(encoding)) == code.replace("<", "<=").encode(encoding)
    assert code_lines("a.py", code.encode(encoding)) == {2, 3}


@pytest.mark.parametrize(
    ("path", "one", "other", "same"),
    [
        ("a.py", "def f():\n  g(a)\n", 'def f():\n    """Doc."""\n\n    g(  # Why.\n a,\n)\n', True),
        ("a.py", "", '"""Doc."""\n', True),
        ("a.py", "if a:\n  f()\n  g()\n", "if a:\n  f()\ng()\n", False),
        ("a.py", "x[1]", "x[1,]", False),
        ("a.py", "f'{a()}'", "f'{b()}'", False),
        ("a.py", "#!/bin/a\n", "#!/bin/b\n", False),
        ("a.js", "#!/bin/a\n", "#!/bin/b\n", False),
        ("a.js", "f(a)", "/** Doc. */\nf(\n  a,\n);", True),
        ("a.js", "f(`a b`)", "f(`a  b`)", False),
        ("a.js", "function f() { return a }", "function f() { return\na }", False),
        ("a.go", "// a\npackage a\n", "// b\npackage a\n", True),
        ("a.go", "//go:build a\npackage a\n", "//go:build b\npackage a\n", False),
        ("a.go", 'package a\n// int a;\n//\nimport "C"\n', 'package a\n// int b;\n//\nimport "C"\n', False),
        ("a.rs", "/// a\nfn f() {}", "fn f() { /* b */ }", True),
        ("a.rs", "fn f() { a }", "fn f() { a; }", False),
        ("a.rs", "fn f() { m!(a + b) }", "fn f() { m!(a - b) }", False),
        ("a.rs", "macro_rules! m { ($($a:tt),*) => {} }", "macro_rules! m { ($($a:tt);*) => {} }", False),
    ],
)
def test_only_prose_and_layout_are_not_code(path: str, one: str, other: str, same: bool) -> None:
    assert code_of(path, one.encode()) is not None
    assert (code_of(path, one.encode()) == code_of(path, other.encode())) == same


def test_what_cannot_be_read_is_not_guessed_at() -> None:
    assert alterations("a.rb", b"x = 1", [1]) == []
    assert code_of("a.rb", b"x = 1") is None
    assert code_of("a.py", b"x = (") is None
    assert code_lines("a.py", b"x = (") is None
