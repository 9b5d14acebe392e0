import pytest

from tests.support.needs import needs
from workspace.runners.table import runner_settings


@needs("cargo")
def test_a_new_rust_test_is_seen_to_turn_green_and_an_ignored_one_is_not_passed(bench, world):
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    bench.use({"Cargo.toml": manifest, "src/lib.rs": "pub fn one() -> u8 { 0 }\n"})
    world.configure(unproven_timeout_s=0)
    test = "#[test]\nfn is_one() { assert_eq!(shop::one(), 1) }\n"
    edits = {"src/lib.rs": "pub fn one() -> u8 { 1 }\n", "tests/one.rs": test}
    verified = bench.verify(edits, "cargo test", test_files=["tests/one.rs"])
    assert (verified.result, verified.turned_green) == ("passed", ("one::is_one",))
    ignored = bench.verify(edits | {"tests/one.rs": test.replace("\nfn", "\n#[ignore]\nfn")}, "cargo test")
    assert (ignored.result, [test.name for test in ignored.unseen]) == ("failed", ["is_one"])


@pytest.mark.parametrize(
    ("edited", "differs"),
    [
        ('[lib]\ndoctest=false  # slow\n[dependencies]\nserde = "1"\n', False),
        ("lib = { doctest = false, test = false }\n", True),
        ('[lib]\ndoctest = false\n[[test]]\n"harness" = false\n', True),
        ("[lib]\n", True),
        ("[lib\ndoctest = false\n", True),
    ],
)
def test_a_switch_for_tests_is_a_setting_however_it_is_spelt(edited, differs):
    before = runner_settings("Cargo.toml", "[lib]\ndoctest = false\n", "cargo test")
    assert (runner_settings("Cargo.toml", edited, "cargo test") != before) == differs
