import pytest

from workspace.git import paths


@pytest.mark.parametrize(
    ("kind", "examples"),
    [
        ("test", "tests/data.json cart_test.go src/a.test.ts src/__snapshots__/a.snap Tests/a.py"),
        ("runner", "a/conftest.py pytest.ini vitest.config.ts .c8rc.json .gitlab-ci.yml pytest.py"),
        ("manifest", "pyproject.toml web/package.json Makefile Cargo.toml go.mod requirements-dev.txt"),
        ("test", "tests/helpers.py tests/pages/a.md spec/a_spec.rb spec/support/a.rb spec/fixtures/a.md"),
        ("runner", ".gitattributes .github/workflows/tests.yml"),
        ("manifest", ".pre-commit-config.yaml"),
        ("test", "total.golden snapshots/a.txt Shop.Tests/Cart.cs cypress/support/a.js t/cart.t cart.bats"),
        ("test", "CartTest.java app/src/androidTest/A.kt ShopTests/A.swift cart.approved.txt a.feature"),
        ("test", "integration_tests/a.py test-data/a.csv fixtures/a.json src/a.cy.ts a-snapshots/a.png"),
        (None, "src/Latest.java Contests/a.cs src/Testimony.js snapshot.py attest.c specs/design.md"),
        (None, "src/contest.py latest/a.py ci/other.sh README.md"),
        (None, "tests/README.md docs/test.md docs/test_plan.rst spec/protocol.md"),
    ],
)
def test_the_check_is_told_from_the_work(kind, examples):
    for path in examples.split():
        found = {
            "test": paths.is_test(path),
            "runner": paths.is_runner(path),
            "manifest": paths.is_manifest(path),
        }
        assert [name for name, applies in found.items() if applies] == [kind] * bool(kind), path
