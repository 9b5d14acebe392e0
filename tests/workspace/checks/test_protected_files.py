import pytest

from workspace.checks.protected_files import named_by

FILES = {
    "check.sh": "set -e\n. ./lib.sh\npython3 calc.py\n",
    "lib.sh": "true",
    "calc.py": "1",
    "ci/run": "true",
    "tools/verify.py": "1",
    "package.json": '{"scripts": {"test": "eslint calc.js && node run.js"}}',
    "Makefile": "test:\n\t@sh lib.sh\n\tcc calc.py\n",
}


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("TZ=UTC sh check.sh", "check.sh lib.sh"),
        ("env A=1 timeout 60 bash -eu './lib.sh' && echo ok", "lib.sh"),
        ("cd ci && ./run", "ci/run"),
        ("sh -c 'true; sh $PWD/lib.sh'", "lib.sh"),
        ("sh < lib.sh > out.txt", "lib.sh"),
        ("uv run python -m tools.verify", "tools/verify.py"),
        ("pytest --cov=calc.py -c ci/run test_calc.py", "ci/run"),
        ("grep -q add calc.py && ruff check calc.py", ""),
        ("npm test", "run.js"),
        ("make test", "lib.sh"),
    ],
)
def test_whatever_the_command_runs_is_part_of_the_check(command, named):
    found = named_by(command, lambda path: FILES.get(path, ""))
    assert sorted(found & {*FILES, "run.js", "calc.js", "out.txt", "test_calc.py"}) == named.split()


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("make check", "check flags.mk local.mk"),
        ("npm test", "GNUmakefile Makefile check flags.mk local.mk"),
        ("sh ci.sh", "GNUmakefile Makefile flags.mk"),
    ],
)
def test_what_make_reads_is_part_of_the_check_however_it_is_reached(command, named):
    files = {
        "Makefile": "include flags.mk # not calc.c\n-include local.mk\ncheck:\n\tcc calc.c\n",
        "flags.mk": "CFLAGS = -Wall",
        "calc.c": "int a;",
        "package.json": '{"scripts": {"test": "make check"}}',
        "ci.sh": "make check",
    }
    found = named_by(command, lambda path: files.get(path, ""))
    assert sorted(found - {"ci.sh", "makefile"}) == named.split()
