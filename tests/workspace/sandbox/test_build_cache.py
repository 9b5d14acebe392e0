from dataclasses import replace

import pytest

from tests.support.bench import needs_sandbox
from tests.support.needs import needs
from workspace.runners.suite import Suite
from workspace.sandbox import bubblewrap

pytestmark = needs_sandbox
CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
RUST = {
    "Cargo.toml": CRATE.format("shop") + '[dependencies]\ntax = { path = "tax" }\n',
    ".gitignore": "target/\nCargo.lock\n",
    "src/main.rs": 'fn main() { println!("total {}", 1 + tax::RATE) }\n',
    "tax/Cargo.toml": CRATE.format("tax"),
    "tax/src/lib.rs": "pub const RATE: u8 = 10;\n",
}
# They stand for a compiler, so that the rules are tried without waiting for one.
NOTE = 'mkdir -p "$GOCACHE/aa"; echo {} >> "$GOCACHE/aa/notes"'
READ = 'cat "$GOCACHE/aa/notes" 2>/dev/null'


@pytest.fixture(params=["overlay", "copy", "no sandbox"])
def each_way(request, bench, monkeypatch):
    if request.param == "copy":
        monkeypatch.setattr(bubblewrap, "can_overlay", lambda folder: False)
    bench.world.configure(sandbox="off" if request.param == "no sandbox" else "required")
    return request.param


def on_base(bench, command):
    return bench.suite().run_once(bench.base, command).output


@needs("cargo")
def test_cargo_compiles_what_differs_from_its_cache_and_never_runs_old_code(bench, world, each_way):
    bench.use(RUST)
    assert "total 11" in on_base(bench, "cargo run")
    edited = bench.run(
        "cargo run; git status --short", {"src/main.rs": RUST["src/main.rs"].replace("1", "2")}
    )
    assert edited.output.endswith("total 12\n M src/main.rs\n")
    # Only bubblewrap gives each run the same path.
    assert ("Compiling tax" in edited.output) == (each_way == "no sandbox" or not bubblewrap.works())
    # A new base whose own run compiles nothing: the cache then holds code of the old one.
    world.commit({"tax/src/lib.rs": "pub const RATE: u8 = 30;\n"})
    on_base(bench, "true")
    assert "total 31" in bench.run("cargo run").output


@needs("cargo")
def test_a_crate_is_compiled_again_for_data_that_cargo_does_not_watch(bench):
    script = 'fn main() { println!("cargo:rerun-if-changed=build.rs\\ncargo:rustc-env=WORD={}", '
    script += 'std::fs::read_to_string("../word.txt").unwrap()) }'
    main = 'fn main() { println!("word {}", env!("WORD")) }'
    crate = {"app/Cargo.toml": CRATE.format("shop"), "app/build.rs": script, "app/src/main.rs": main}
    bench.use(crate | {"Cargo.toml": '[workspace]\nmembers = ["app"]\n', "word.txt": "old"})
    assert "word old" in on_base(
        bench, "cargo run && mkdir -p target/tmp && touch target/tmp/a target/debug/b"
    )
    after = bench.run("find target/ -name a -o -name b; cargo run -q", {"word.txt": "new"})
    assert after.output == "word new\n"


@needs("go")
def test_go_compiles_only_the_change_and_never_repeats_a_cached_pass(bench):
    test = 'package shop\nimport ("os/exec"; "testing")\n'
    test += 'func TestScript(t *testing.T) { if exec.Command("sh", "check.sh").Run() != nil { t.Fail() } }\n'
    bench.use({"go.mod": "module shop\ngo 1.19\n", "shop_test.go": test, "check.sh": "exit 0"})
    assert bench.suite().run_once(bench.base, "go test -vet=off ./...").ending == "passed"
    run = bench.run("go test -x -vet=off ./...", {"check.sh": "exit 1"})
    assert run.ending == "failed" and "/link " in run.output
    # Go's cache goes by a package's path, which only mounts keep the same.
    assert "/compile " not in run.output or not bubblewrap.works()


def test_only_the_users_command_on_the_users_commit_writes_the_cache(bench, world, each_way):
    bench.use({"go.mod": "module shop\n"})
    on_base(bench, NOTE.format("base") + '; touch "$GOCACHE/stray"')
    assert bench.run(f"{NOTE.format('command')}; {READ}").output == "base\ncommand\n"
    bench.suite().run_once(bench.edited({"a.go": "package shop\n"}), NOTE.format("change"))
    world.git("switch", "-qc", "pizarra/unmerged")
    world.commit({"a.go": "package shop\n"})
    world.git("switch", "-q", "main")
    revision = Suite(replace(bench.suite().sandbox, base=world.git("rev-parse", "pizarra/unmerged")))
    revision.run_once(bench.store.copy_commit(revision.sandbox.base), NOTE.format("delivery"))
    assert bench.run(f'{READ}; test ! -e "$GOCACHE/stray" && echo clean').output == "base\nclean\n"
    assert not list(world.home.rglob("notes"))

    world.commit({"b.go": "package shop\n"})
    on_base(bench, NOTE.format("next"))
    assert bench.run(READ).output == "base\nnext\n"
    assert len(list(world.board.glob("work/repos/*/builds/*/*"))) == 1
    world.cli("gc")
    assert not list(world.board.rglob("notes"))


def test_a_run_that_is_stopped_leaves_the_cache_as_it_was(bench):
    bench.use({"go.mod": "module shop\n"})
    on_base(bench, NOTE.format("whole"))
    on_base(bench, NOTE.format("half") + "; kill -9 $$")
    assert bench.run(READ).output == "whole\n"


def test_neither_a_stranger_nor_a_run_with_other_grants_sees_the_cache(bench, world, monkeypatch):
    bench.use({"go.mod": "module shop\n"})
    on_base(bench, NOTE.format("base"))
    with bench.suite().sandbox.for_strangers().checkout(bench.base) as checkout:
        assert checkout.run(READ).output == ""
    monkeypatch.setenv("TOKEN", "a-granted-secret")
    world.configure({"env": ["TOKEN"]})
    assert bench.run(READ).output == ""
