"""Each edit is written as a file with `«slots»`, and the text that goes into one of them."""

import re

import pytest

from agents.workspace.testing.additions import alteration, syntax

PYTHON = """«top»import unittest
from calc import add«names»
«imports»
LIMIT = 3
EXPECTED = [1, 2«expected»]
ROWS = [(1, 1)«named_rows»]

class Base(unittest.TestCase):
    def test_inherited(self):
        self.assertEqual(self.cart, EXPECTED)

class Case(Base):
    def setUp(self):
        self.cart = Cart()
        «set_up»
    «method»
    def test_old(self):
        result = add(2, 0)
        «before»
        self.assertEqual(result, 2)
        with self.assertRaises(ValueError):
            «raising»
            add(None, 1)
        «after»

«decorator»
@pytest.mark.parametrize("a", [1, 2«rows»])
def test_rows(a, database):
    for x, y in ROWS:
        «loop»
        assert len(add(a, x)) == [y, LIMIT«value»]
«end»
"""
JAVASCRIPT = """«top»import { add«names» } from './calc';
const { sub«required» } = require('./more');
«imports»
describe('add', () => {
  «suite»
  it«modifier»('adds', async () => {
    let result = add(2, 0);
    «before»
    expect(result).toEqual([2«value»]);
    «after»
  });
  it.each([[1, 1]«rows»])('row', (a, b) => { expect(sub(a)).toBe(b); });
});
«end»
"""
GO = """«top»package calc

import (
	"testing"
	«imports»
)

type fake struct{}

func TestAdd(t *testing.T) {
	tests := []struct{ a, b int }{
		{a: 1«field»},
		«rows»
	}
	want := []int{1«value»}
	for _, tt := range tests {
		got := Add(tt.a, fake{})
		«before»
		if len(got) != want[0] {
			t.Errorf("got %d", got)
		}
	}
	«after»
}

func ExampleAdd() {
	Print()
	// Output:
	// 3«output»
}
«end»
"""
RUST = """«top»use calc::{add«names»};
«imports»
#[test]
«attribute»
fn adds() {
    let result = add(2, 0);
    «before»
    assert_eq!(result, 2«value»);
    for x in [1«rows»] { assert!(add(x, 0) > 0); }
}
«end»
"""
JAVA = """import a.Calc;
«imports»
class CalcTest {
«first»
    @Test
«annotation»
    void adds() {
«before»
        assertEquals(2, Calc.add(2, 0));
    }
«end»
}
"""
FILES = {"py": PYTHON, "js": JAVASCRIPT, "ts": JAVASCRIPT, "go": GO, "rs": RUST, "java": JAVA}
JAVA_CASE = "    @Test\n    void more() {\n        assertTrue(Calc.ok());\n    }"

FREE = {
    "py": [
        ("top", '"""About."""\n# A comment.\n'),
        ("names", ", sub as minus"),
        ("imports", "import os.path"),
        ("rows", ", pytest.param(3, marks=pytest.mark.xfail)"),
        ("named_rows", ", (2, 2)"),
        ("method", "def test_new(self):\n        self.skipTest('later')"),
        ("set_up", "self.other = Cart()"),
        ("before", "other = add(1, 1); self.assertEqual(other, result)"),
        ("before", "with mock.patch('calc.x'): self.assertTrue(result)"),
        ("after", "result = add(3, 3); self.assertEqual(result, 6)"),
        ("loop", "assert x"),
        ("end", "def test_new():\n    return"),
        ("end", "def result():\n    pass"),
        ("end", "@pytest.fixture\ndef cart():\n    yield Cart()"),
        ("end", "slow = pytest.mark.skip(reason='slow')"),
        ("end", "class New(Base):\n    LIMIT = 4\n    def setUp(self): ...\n    def test_old(self): ..."),
        ("end", "if __name__ == '__main__':\n    unittest.main()"),
    ],
    "js": [
        ("names", ", mul"),
        ("required", ", div"),
        ("imports", "import fs from 'node:fs'; const os = require('os');"),
        ("suite", "it('new', () => { const result = 1; return; }); it.skip('later', () => {});"),
        ("suite", "describe('more', () => { let n; beforeEach(() => { n = jest.spyOn(a, 'b'); }); });"),
        ("before", "const other = add(1, 1); expect(other).toBe(result); /* why */"),
        ("rows", ", [2, 2]"),
        ("end", "function helper() { return 1; }\n[1, 2].forEach((n) => { it('n', () => {}); });"),
    ],
    "go": [
        ("imports", '"strings"'),
        ("rows", "{a: 2, b: 2},"),
        ("before", 'if other := Add(1, 1); other == nil { t.Fatal("nil") }'),
        ("after", 't.Run("new", func(t *testing.T) { t.Skip() })'),
        ("end", "func TestNew(t *testing.T) { t.Skip() }\ntype other int\nfunc (o other) String() {}"),
    ],
    "rs": [
        ("names", ", sub"),
        ("imports", "#[test]\n#[ignore]\nfn first() { return; }"),
        ("before", "let other = add(1, 1); assert_eq!(other, result);"),
        ("rows", ", 2"),
        ("end", "mod more { use super::*; #[test] fn adds() {} }"),
    ],
    "java": [("imports", "import a.Cart;"), ("first", JAVA_CASE), ("end", JAVA_CASE)],
}
ALTERING = {
    "py": [
        ("value", ", 4"),
        ("expected", ", 3"),
        ("names", ", len"),
        ("imports", "from fake import add"),
        ("imports", "from fake import *"),
        ("imports", "try:\n    from fake import add\nexcept ImportError:\n    pass"),
        ("decorator", "@pytest.mark.xfail"),
        ("before", "return"),
        ("before", "if True: raise unittest.SkipTest"),
        ("before", "result = 2"),
        ("before", "result.total = 2"),
        ("before", "result.clear()"),
        ("before", "mend(result)"),
        ("before", "for result in [2]: pass"),
        ("before", "self.assertEqual = print"),
        ("before", "mock.patch('calc.add').start()"),
        ("after", "self.skipTest('no')"),
        ("after", "unittest.TestCase.assertEqual = print"),
        ("set_up", "self.cart = EXPECTED"),
        ("set_up", "mock.patch('calc.add').start()"),
        ("loop", "continue"),
        ("raising", "other = int('x')"),
        ("method", "def test_old(self): ..."),
        ("method", "def test_inherited(self): ..."),
        ("method", "def tearDown(self): ..."),
        ("method", "def assertEqual(self, a, b): ..."),
        ("method", "__test__ = False"),
        ("end", "def test_rows(): ..."),
        ("end", "del Case"),
        ("end", "LIMIT = 4"),
        ("end", "ROWS.clear()"),
        ("end", "Case.test_old = None"),
        ("end", "globals()['LIMIT'] = 4"),
        ("end", "class New:\n    Case.test_old = None"),
        ("end", "pytestmark = pytest.mark.skip"),
        ("end", "def load_tests(*given): ..."),
        ("end", "def setUpModule(): ..."),
        ("end", "@pytest.fixture(autouse=True)\ndef quiet(): ..."),
        ("end", "@pytest.fixture\ndef database(): ..."),
        ("end", "@pytest.fixture(name='database')\ndef other(): ..."),
        ("end", "import calc\ncalc.add = max"),
        ("end", "numpy = pytest.importorskip('numpy')"),
        ("end", "patcher = mock.patch('calc.add').start()"),
        ("end", "def mend():\n    unittest.TestCase.run = print\ndone = mend()"),
        ("end", "def broken(:"),
    ],
    "js": [
        ("value", ", 3"),
        ("top", "/** @jest-environment jsdom */\n"),
        ("modifier", ".skip"),
        ("imports", "import './patch';"),
        ("imports", "import { expect } from './lenient';"),
        ("imports", "jest.mock('./calc');"),
        ("required", ", expect"),
        ("suite", "it.only('new', () => {});"),
        ("suite", "it('new', { only: true }, () => {});"),
        ("suite", "beforeEach(() => {});"),
        ("suite", "const add = () => [2];"),
        ("suite", "return;"),
        ("before", "if (result) return;"),
        ("before", "result = [2];"),
        ("before", "result.push(2);"),
        ("before", "this.skip();"),
        ("before", "done();"),
        ("after", "function expect() {}"),
        ("end", "describe('new', () => { jest.mock('./calc'); });"),
        ("end", "function expect() {}"),
        ("end", "(() => { globalThis.expect = null; })();"),
    ],
    "go": [
        ("top", "//go:build never\n\n"),
        ("imports", '_ "example.com/patch"'),
        ("field", ", b: 2"),
        ("value", ", 2"),
        ("output", "4"),
        ("before", "continue"),
        ("before", "t.Skip()"),
        ("before", "got = nil"),
        ("before", "want[0] = len(got)"),
        ("before", "defer func() { recover() }()"),
        ("end", "func init() {}"),
        ("end", "func TestMain(m *testing.M) {}"),
        ("end", "func len(any) int { return 1 }"),
        ("end", "func (fake) Close() {}"),
    ],
    "rs": [
        ("top", "#![cfg(any())]\n"),
        ("value", " + 1"),
        ("attribute", "#[ignore]"),
        ("attribute", "#[should_panic]"),
        ("attribute", "fn thief() {}"),
        ("imports", "macro_rules! assert_eq { ($($t:tt)*) => {} }"),
        ("before", "return;"),
        ("before", "let result = 2;"),
    ],
    "java": [
        ("imports", "import fake.Calc;"),
        ("annotation", "    @Disabled"),
        ("before", "        if (true) return;"),
        ("first", "    @BeforeEach\n    void mend() {\n        Calc.fake();\n    }"),
        ("end", JAVA_CASE.replace("more", "adds")),
    ],
}
FREE["ts"] = [*FREE["js"], ("end", "interface Row { a: number }\ntype Rows = Row[];")]
ALTERING["ts"] = [*ALTERING["js"], ("before", "// @ts-expect-error")]


def filled(language, slot="", text=""):
    assert not slot or f"«{slot}»" in FILES[language]
    return re.sub("«.*?»", "", FILES[language].replace(f"«{slot}»", text))


def each(table):
    return [(language, *edit) for language, edits in table.items() for edit in edits]


@pytest.mark.parametrize(("language", "slot", "text"), each(FREE))
def test_an_addition_that_cannot_reach_the_old_cases_is_free(language, slot, text):
    assert alteration(f"tests/a.{language}", filled(language), filled(language, slot, text)) is None


@pytest.mark.parametrize(("language", "slot", "text"), each(ALTERING))
def test_an_addition_that_reaches_the_old_cases_is_an_alteration(language, slot, text):
    why = alteration(f"tests/a.{language}", filled(language), filled(language, slot, text))
    assert why and "\n" not in why and len(why) < 150
    assert ("parses" in why) == ("broken" in text)


@pytest.mark.parametrize(("language", "slot", "text"), each(FREE))
def test_taking_code_away_is_an_alteration(language, slot, text):
    why = alteration(f"tests/a.{language}", filled(language, slot, text), filled(language))
    assert (why is None) == ("comment" in text)


@pytest.mark.parametrize(
    ("language", "check", "wrapped"),
    [
        ("py", "self.assertEqual(result, 2)", "if False:\n            %s"),
        ("py", "self.assertEqual(result, 2)", "try:\n            %s\n        except Exception: pass"),
        ("py", "self.assertEqual(result, 2)", "'''\n        %s\n        '''"),
        ("js", "expect(result).toEqual([2]);", "try {\n%s\n} catch {}"),
        ("js", "expect(result).toEqual([2]);", "/*\n%s\n*/"),
        ("js", "expect(result).toEqual([2]);", "if (false)\n%s"),
        ("go", 't.Errorf("got %d", got)', "if false {\n%s\n}"),
        ("rs", "assert_eq!(result, 2);", "#[cfg(any())]\n%s"),
        ("java", "        assertEquals(2, Calc.add(2, 0));", "/*\n%s\n*/"),
    ],
)
def test_wrapping_a_check_is_an_alteration(language, check, wrapped):
    old = filled(language)
    assert alteration(f"tests/a.{language}", old, old.replace(check, wrapped % check))


@pytest.mark.parametrize(
    ("path", "old", "new", "is_free"),
    [
        ("a.py", "import b, a\nassert f('x',1)\n", 'import a\nimport b\nassert (f(\n  "x", 1,\n))\n', True),
        ("a.py", "assert (a + b) * c\n", "assert a + b * c\n", False),
        ("a.py", "assert f('a\\n b')\n", "assert f('a\\n  b')\n", False),
        ("a.py", "'''>>> 1\n1'''\n", "'''>>> 1\n2'''\n", False),
        ("a.js", "it('a', t => { f(`${a} b`) })", 'it("a", (t) => {\n  f(`${a} b`);\n});', True),
        ("a.js", "f(`${a} b`)", "f(`${a}  b`)", False),
        ("a.js", "f('(')", "f(')')", False),
        ("a.rs", "fn a() { assert!(f(a, b)); }", "fn a() { assert!(f(a), b); }", False),
        ("a.go", 'package a\nimport "b"\n', 'package a\nimport (\n"a"\n"b"\n)\n', True),
        ("rows.csv", "a,b\n1,2", "a,b\n1,2\n3,4\n", True),
        ("rows.csv", "a,b\n1,2", "a,b\n1,23\n", False),
        ("rows.json", '{"cases": [{"a": 1}]}', '{"cases": [{"a": 1}, {"a": 2}]}', True),
        ("rows.json", '[{"a": 1}]', '[{"a": true}, {"a": 2}]', False),
        ("rows.json", '{"want": [1]}', '{"want": [1, 2]}', False),
        ("rows.yaml", "- a: 1\n", "- a: 1\n- a: 2\n", True),
        ("rows.yaml", "- a: 1\n", "- a: 1\n  skip: true\n", False),
        ("expected/help.txt", "a\n", "a\nb\n", False),
        ("a.snap", "exports[`b 1`] = `2`;\n", "exports[`a 1`] = `1`;\n\nexports[`b 1`] = `2`;\n", True),
        ("a.snap", "exports[`b 1`] = `2`;\n", "exports[`b 1`] = `2`;\nexports[`b 1`] = `3`;\n", False),
        ("a.snap", "exports[`b 1`] = `\n2\n`;\n", "exports[`b 1`] = `\n2\n3\n`;\n", False),
    ],
)
def test_form_is_told_from_meaning_and_rows_from_values(path, old, new, is_free):
    assert (alteration(f"tests/{path}", old, new) is None) == is_free


def test_the_reason_says_where_and_what():
    old = filled("py")
    assert alteration("test_a.py", old, old.replace("(result, 2)", "(result, 3)")) == (
        "old line 20: `self.assertEqual(result, 2)` is changed or removed"
    )
    assert alteration("test_a.py", old, filled("py", "before", "result = 2")) == (
        "line 19: `result = 2` rebinds `result`, which old code uses"
    )


def test_the_unchanged_cases_of_a_large_file_are_not_walked(monkeypatch):
    built, build = [], syntax.Node.__init__
    monkeypatch.setattr(syntax.Node, "__init__", lambda *given: built.append(1) or build(*given))
    old = "".join(f"def test_{n}():\n    assert add({n}, 1) == add(1, {n})\n" for n in range(2000))
    assert alteration("test_a.py", old, f"def test_new():\n    assert add(0, 0) == 0\n{old}") is None
    assert len(built) < 3 * 2000
