import pytest

from workspace.runners.results import results_of
from workspace.runners.table import read_log, try_to_narrow


@pytest.mark.parametrize(
    ("command", "target", "expected"),
    [
        ("uv run pytest -q tests", "tests/test_a.py::test_x", "uv run pytest -q tests/test_a.py::test_x"),
        ("pytest --ignore tests/slow .", "tests/test_a.py", "pytest --ignore tests/slow tests/test_a.py"),
        ("uv run --with pytest pytest", "test_a.py", "uv run --with pytest pytest test_a.py"),
        ("pytest", "a b/test_$(x).py", "pytest 'a b/test_$(x).py'"),
        ("python3 -m unittest -v", "t/test_a.py::A::test_x", "python3 -m unittest -v t.test_a.A.test_x"),
        (
            "python3 -m unittest discover -s t",
            "t/test_a.py",
            "python3 -m unittest discover -s t -p test_a.py",
        ),
        ("python3 -m unittest -v", "tests", None),
        ("go test -v ./...", "cart/cart_test.go", "go test -v ./cart"),
        ("go test -v ./...", "cart", "go test -v ./cart"),
        ("cargo test --no-fail-fast", "tests/cart.rs", "cargo test --test=cart --no-fail-fast"),
        ("cargo test", "src/lib.rs", None),
        ("make db && pytest -q", "t/test_a.py", "make db && pytest -q t/test_a.py"),
        ("go test ./... && pytest", "a_test.go", None),
        ("cd api && pytest", "api/test_a.py", None),
        ("pytest unit && pytest slow", "unit/test_a.py", None),
        ("pytest && mypy", "test_a.py", None),
        ("MODE='a b' pytest", "test_a.py", None),
        ("make test", "test_a.py", None),
    ],
)
def test_a_command_is_narrowed_only_where_that_is_safe(command, target, expected):
    assert try_to_narrow(command, [target], {}) == expected


@pytest.mark.parametrize(
    ("output", "passed", "failed"),
    [
        ("test src/lib.rs - add (line 3) ... ok\ntest t::b ... FAILED", ("src/lib.rs - add",), ("t::b",)),
        (
            "--- PASS: TestA (0.00s)\n--- FAIL: TestB (0.00s)\nFAIL\tshop\t0.002s",
            ("shop::TestA",),
            ("shop::TestB",),
        ),
        ("\x1b[32m✔ a \x1b[90m(1.2ms)\x1b[39m\n✖ b (2ms)\n✖ failing tests:", ("a",), ("b",)),
        ("  ● Console\n  ● cart > b\nTests:       1 failed, 1 passed, 2 total", (), ("cart > b",)),
        ("FAILED t.py::test_b - assert 0\n1 failed, 1 passed in 0.02s", (), ("t.py::test_b",)),
    ],
)
def test_runners_with_no_report_are_read_from_their_output(tmp_path, output, passed, failed):
    results = results_of([], read_log(output, tmp_path), str)
    assert (results.ran, results.passed, results.failed) == (2, passed, failed)
