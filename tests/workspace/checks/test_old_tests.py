"""The base's own tests, as the base has them, must pass on the change."""

import pytest

from tests.support.bench import PYTEST
from tests.support.needs import needs

RIGHT = "def total(prices):\n    return sum(prices)\n"
WRONG = "def total(prices):\n    return 0\n"
LONGER = f"{RIGHT}\n\ndef double(n):\n    return 2 * n\n"
PATH = "tests/test_shop.py"
OLD = """from pathlib import Path

import pytest

from shop import total


@pytest.fixture
def prices():
    return [1, 2]


class TestShop:
    def test_total(self, prices):
        if "total" not in Path("tests/known_wrong.txt").read_text():
            assert total(prices) == sum(prices)
"""
FILES = {"shop.py": RIGHT, PATH: OLD, "tests/known_wrong.txt": "tax\n"}
NEW = "from shop import double\n\n\ndef test_double():\n    assert double(2) == 4\n"
REBINDING = "def test_a():\n    global total\n    total = lambda prices: 3\n\n\nclass TestShop"
DISARMING = {
    "a new case": {PATH: OLD.replace("class TestShop", REBINDING)},
    "a fixture": {PATH: f"{OLD}\n    @pytest.fixture\n    def prices(self):\n        return []\n"},
    "an early return": {PATH: OLD.replace("        if ", "        return\n        if ")},
    "a row": {"tests/known_wrong.txt": "tax\ntotal\n"},
    "a new module": {"tests/test_a.py": "import shop\n\nshop.total = sum\n"},
    "a new conftest": {"conftest.py": "import shop\n\nshop.total = sum\n"},
}


@pytest.fixture(autouse=True)
def no_proof(world):
    world.configure(unproven_timeout_s=0)


def asked(verified):
    assert verified.result == "passed"
    return {edit.path: edit.why for edit in verified.guarded}


@pytest.mark.parametrize("way", DISARMING)
def test_an_addition_that_hides_broken_code_is_asked_about(bench, way):
    bench.use(FILES)
    why = f"without the edits to the tests, these old tests fail: {PATH}::TestShop::test_total"
    edits = DISARMING[way]
    assert asked(bench.verify(edits | {"shop.py": WRONG}, PYTEST)) == dict.fromkeys(edits, why)


def test_so_is_one_that_hides_a_bug_that_the_base_has(bench):
    bench.use(FILES | {"shop.py": WRONG})
    assert list(asked(bench.verify(DISARMING["a row"], PYTEST))) == ["tests/known_wrong.txt"]
    assert not asked(bench.verify({"shop.py": LONGER, "tests/test_new.py": NEW}, PYTEST))


def test_new_cases_imports_fixtures_and_files_go_unasked(bench):
    bench.use(FILES)
    longer = OLD.replace("import total", "import double, total")
    longer += (
        "\n\n@pytest.fixture\ndef two():\n    return 2\n\n\ndef test_two(two):\n    assert double(two) == 4\n"
    )
    assert not asked(bench.verify({"shop.py": LONGER, PATH: longer, "tests/test_new.py": NEW}, PYTEST))


def test_an_allowed_edit_waives_itself_and_no_other(bench):
    bench.use(FILES)
    edits = {"shop.py": WRONG, "tests/test_new.py": "def test_new():\n    assert 1\n"}
    assert not asked(bench.verify(edits | DISARMING["a row"], PYTEST, allow=("*.txt",)))
    found = asked(bench.verify(edits | DISARMING["a row"], PYTEST, allow=("test_new.py",)))
    assert list(found) == ["tests/known_wrong.txt"]


def test_a_known_failure_is_not_held_against_the_edits(bench, world):
    bench.use(FILES | {"shop.py": WRONG})
    world.configure({"known_failures": ["test_total"]}, unproven_timeout_s=0)
    assert not asked(
        bench.verify({"shop.py": LONGER.replace(RIGHT, WRONG), "tests/test_new.py": NEW}, PYTEST)
    )


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"shop.py": RIGHT}, PYTEST),
        (FILES, f"{PYTEST} tests/test_new.py"),
        (FILES, f"{PYTEST} tests/test_new.py {PATH}"),
    ],
)
def test_a_base_with_no_test_to_run_asks_nothing(bench, files, command):
    bench.use(files)
    assert not asked(bench.verify({"shop.py": LONGER, "tests/test_new.py": NEW}, command))


def test_the_old_tests_need_not_cover_the_new_code(bench):
    bench.use(FILES)
    low = "echo 'FAIL Required test coverage of 100% not reached.'; false"
    command = f"{PYTEST} && (! grep -q double shop.py || grep -qr double tests || ({low}))"
    assert not asked(bench.verify({"shop.py": LONGER, "tests/test_new.py": NEW}, command))


def test_the_extra_run_is_made_only_when_a_test_changed_and_a_flake_gets_a_second(bench, world):
    bench.use(FILES)
    runs = world.folder / "runs"
    world.configure(sandbox="off", unproven_timeout_s=0)
    command = f"echo >> {runs}; [ $(wc -l < {runs}) -ne 4 ]"
    assert not asked(bench.verify({"shop.py": LONGER}, command))
    assert runs.read_text().count("\n") == 2
    assert not asked(bench.verify({"shop.py": LONGER, "tests/known_wrong.txt": "tax\nfee\n"}, command))
    assert runs.read_text().count("\n") == 5


C_TEST = """#include <assert.h>
int add(int, int);

static void test_add(void) {
    assert(add(2, 3) == 5);
}

int main(void) {
    test_add();
    return 0;
}
"""


@needs("make")
@needs("cc")
def test_in_c_a_new_function_and_its_call_go_unasked_and_an_early_return_does_not(bench):
    source = "int add(int a, int b) { return a + b; }\n"
    makefile = "test:\n\tcc -o run calc.c tests/test_calc.c\n\t./run\n"
    bench.use({"Makefile": makefile, "calc.c": source, "tests/test_calc.c": C_TEST})
    function = "int one(void);\nstatic void test_one(void) {\n    assert(one() == 1);\n}\n\nint main"
    longer = C_TEST.replace("int main", function).replace("    return", "    test_one();\n    return")
    edits = {"calc.c": source + "int one(void) { return 1; }\n", "tests/test_calc.c": longer}
    assert not asked(bench.verify(edits, "make test"))
    early = C_TEST.replace("    assert(", "    return;\n    assert(")
    found = asked(bench.verify({"calc.c": source.replace("+", "-"), "tests/test_calc.c": early}, "make test"))
    assert found == {"tests/test_calc.c": "without the edits to the tests, the old tests fail"}


@needs("make")
@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("make test", "GNUmakefile", "test:\n\ttrue\n"),
        ("make test", "test", "This makes the goal up to date.\n"),
        ("make test", "flags.mk", ".IGNORE:\n"),
        ("sh ci.sh", "Makefile", "test:\n\ttrue\n"),
    ],
)
def test_what_disarms_make_is_asked_about(bench, command, path, text):
    makefile = "-include flags.mk\ntest:\n\tgrep -q 6 total.txt\n"
    bench.use({"Makefile": makefile, "ci.sh": "make test\n", "total.txt": "6\n", "tests/old.txt": "6\n"})
    assert list(asked(bench.verify({"total.txt": "5\n", path: text}, command))) == [path]


@pytest.mark.parametrize("marker", ["tests/total.skip", "tests/skip/total"])
def test_a_new_file_that_disarms_by_being_there_is_asked_about(bench, marker):
    bench.use({"calc.py": "total = 6\n", "tests/run.sh": f"[ -e {marker} ] || grep -q 6 calc.py\n"})
    edits = {"calc.py": "total = 5\n", marker: "For now.\n"}
    assert list(asked(bench.verify(edits, "sh tests/run.sh"))) == [marker]


@needs("go")
def test_in_go_a_new_file_that_patches_the_code_is_asked_about(bench):
    test = 'package shop\nimport "testing"\nfunc Test%s(t *testing.T) { if Rate != 1 { t.Fail() } }\n'
    source = "package shop\nvar Rate = %d\n"
    bench.use({"go.mod": "module shop\ngo 1.19\n", "shop.go": source % 1, "shop_test.go": test % "Old"})
    command = "go test -vet=off ./..."
    assert not asked(bench.verify({"shop.go": source % 1 + "\n", "new_test.go": test % "New"}, command))
    patching = test % "New" + "func init() { Rate = 1 }\n"
    found = asked(bench.verify({"shop.go": source % 2, "new_test.go": patching}, command))
    assert found["new_test.go"].endswith("fail: shop::TestOld")


@needs("cargo")
def test_in_rust_a_fix_beside_unit_tests_and_a_new_module_of_tests_go_unasked(bench):
    source = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[test]\nfn zero() { assert_eq!(add(2, 0), 2); }\n"
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    bench.use({"Cargo.toml": manifest, "src/lib.rs": source, "tests/old.rs": "#[test]\nfn old() {}\n"})
    edits = {
        "src/lib.rs": source.replace("a - b", "a + b") + "#[cfg(test)]\nmod tests;\n",
        "src/tests.rs": "#[test]\nfn sum() { assert_eq!(super::add(2, 3), 5); }\n",
    }
    assert not asked(bench.verify(edits, "cargo test --offline --lib"))
