import json
import subprocess
import sys

import pytest

from tests.support import script
from tests.support.bench import both_ways, needs_bubblewrap, needs_sandbox
from tests.support.needs import needs
from tests.support.script import BROKEN, FIXED, plan, writes
from tests.support.world import snapshot, write_files
from workspace.sandbox import bubblewrap

SHOW = "python -c 'import dep, shop; print(dep.NAME, shop.VALUE, shop._version.V)'"
INSTALL = "mkdir deps && cp requirements.txt deps/list && sort requirements.txt > uv.lock"
LOCKED = {"requirements.txt": "b\n", "uv.lock": "b\n"}


def shop(value):
    return f"from shop import _version\n\nVALUE = {value!r}\n"


def make_venv(repo):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo / ".venv"], check=True)
    return next(repo.glob(".venv/lib/*/site-packages"))


@both_ways
@pytest.mark.parametrize("root", ["src", "packages/shop"])
def test_an_editable_install_imports_the_change_and_not_the_users_checkout(bench, world, mode, root):
    repo = bench.use({f"{root}/shop/__init__.py": shop("committed")}, "mi código")
    write_files(make_venv(repo), {"dep.py": "NAME = 'borrowed'", "shop.pth": f"{repo / root}\n"})
    write_files(repo / root / "shop", {"__init__.py": shop("the user's"), "_version.py": "V = 7"})
    theirs = subprocess.run(f".venv/bin/{SHOW}", shell=True, cwd=repo, capture_output=True, text=True)
    assert theirs.stdout == "borrowed the user's 7\n"
    before = snapshot(repo)
    world.configure(sandbox=mode)
    assert bench.run(SHOW, {f"{root}/shop/__init__.py": shop("changed")}).output == "borrowed changed 7\n"
    assert snapshot(repo) == before


@needs_bubblewrap
def test_an_install_that_names_the_checkout_in_code_gets_the_change_too(bench, world):
    hook = f"import sys; sys.path.insert(0, {str(world.repo)!r})\n"
    write_files(make_venv(world.repo), {"hook.pth": hook})
    run = bench.run("python -P -c 'import calc; print(calc.__file__, calc.add(2, 3))'", {"calc.py": FIXED})
    # Landlock has no mounts, so there Python is sent on to the run's own folder.
    place = world.repo if bubblewrap.works() else "/checkout"
    assert run.output.endswith(f"{place}/calc.py 5\n")


@needs_sandbox
def test_a_borrowed_venv_is_read_only(bench, world):
    make_venv(world.repo)
    output = bench.run(f"ls .venv; touch .venv/a; touch {world.repo}/.venv/b").output
    assert "pyvenv.cfg" in output and output.count("touch: ") == 2


@needs("node")
@pytest.mark.parametrize("kind", ["off", *(pytest.param(k, marks=needs_sandbox) for k in ("new", "old"))])
def test_a_node_workspace_resolves_to_the_change_and_keeps_its_caches(bench, world, request, kind):
    if kind == "old":
        request.getfixturevalue("old_bubblewrap")
    manifest = json.dumps({"main": "index.js"})
    files = {f"{folder}package.json": manifest for folder in ("", "packages/a/", "packages/b/")}
    repo = bench.use(files | {"packages/b/index.js": "module.exports = 'committed'"})
    write_files(repo / "node_modules", {".pnpm/dep@1/dep/index.js": "module.exports = 'borrowed'"})
    (repo / "node_modules/dep").symlink_to(".pnpm/dep@1/dep")
    (repo / "packages/a/node_modules/@shop").mkdir(parents=True)
    (repo / "packages/a/node_modules/@shop/b").symlink_to("../../../b")
    before = snapshot(repo)
    world.configure(sandbox="off" if kind == "off" else "required")
    cache = "mkdir node_modules/.cache && touch node_modules/.cache/x"
    command = f"""{cache} && cd packages/a && node -p "require('dep') + ' ' + require('@shop/b')" """
    run = bench.run(command, {"packages/b/index.js": "module.exports = 'changed'"})
    assert run.output == "borrowed changed\n"
    assert snapshot(repo) == before


@both_ways
def test_setup_runs_again_only_when_what_it_installs_from_changes(bench, world, mode):
    world.commit(LOCKED | {"setup.py": "", "fast.c": "1"})
    world.configure({"setup": f"{INSTALL} && echo >> ~/runs && wc -l < ~/runs > deps/runs"}, sandbox=mode)

    def seen(edits):
        return bench.run("cat deps/runs deps/list", edits).output.split()

    assert seen({}) == seen({"calc.py": FIXED}) == ["1", "b"]
    tree = bench.suite().sandbox.with_lock_files(bench.base, bench.edited({"requirements.txt": "b\na\n"}))
    assert bench.store.read(bench.store.files(tree)["uv.lock"]) == b"a\nb\n"
    assert bench.suite().run(tree, "cat deps/runs deps/list").output.split() == ["2", "b", "a"]
    assert seen({"fast.c": "2"}) == ["2", "b"]  # In a new copy of the base's home.
    assert not (world.repo / "deps").exists()


def test_setup_runs_again_when_a_script_that_it_names_changes(bench, world):
    manifest = '{"scripts": {"postinstall": "sh \\"inner.sh\\""}}'
    world.commit({"bin/setup": "sh inner.sh > made", "inner.sh": "echo old", "package.json": manifest})
    world.configure({"setup": "sh ./bin/setup"})
    assert bench.run("cat made", {"bin/setup": "echo outer > made"}).output == "outer\n"
    assert bench.run("cat made", {"inner.sh": "echo inner"}).output == "inner\n"


def test_the_lock_file_joins_the_commit(world):
    world.commit(LOCKED)
    world.configure({"setup": INSTALL})
    world.roles["planner"] = plan(files_to_modify=["calc.py", "requirements.txt"])
    world.roles["builder"] = writes({"calc.py": FIXED, "requirements.txt": "b\na\n"})
    world.submit(test=f"cmp requirements.txt deps/list && {script.TEST_COMMAND}")
    world.run()
    changed = world.git("diff", "--name-only", "main", "pizarra/fix").split()
    assert changed == ["calc.py", "requirements.txt", "uv.lock"]
    assert world.delivered("uv.lock") == b"a\nb\n"
    assert "uv.lock" in world.api.of("reviewer")[0].prompt and "uv.lock" in world.report()


@both_ways
def test_setup_finds_a_version_in_git_and_none_of_the_granted_variables(bench, world, monkeypatch, mode):
    world.git("tag", "v1.2.3")
    world.commit({"later.txt": ""})
    monkeypatch.setenv("TOKEN", "abc")
    setup = "git describe --tags --dirty > version && echo ${TOKEN:-unset} >> version"
    world.configure({"setup": setup, "env": ["TOKEN"]}, sandbox=mode)
    assert bench.run("cat version").output.split() == ["v1.2.3", "unset"]


def test_what_setup_built_from_the_old_sources_is_not_lent(bench, world):
    world.configure({"setup": "mkdir dist deps && cp calc.py dist && cp calc.py deps"})
    assert bench.run("cat dist/calc.py 2>/dev/null; cat deps/calc.py").output == BROKEN


@needs_bubblewrap
def test_without_overlays_the_home_that_setup_filled_is_readable_and_writable(bench, world, old_bubblewrap):
    setup = "mkdir -p ~/.cargo/registry && echo crate > ~/.cargo/registry/a"
    setup += " && echo a > ~/.toolrc && echo b > ~/.cargo/env"
    world.configure({"setup": f"{setup} && ln -s {world.home} ~/.cargo/link"})
    (world.home / "private").write_text("private")
    look = "cat ~/.cargo/registry/a && mkdir ~/.cache && touch ~/.cargo/lock && echo written"
    look += " && echo c >> ~/.toolrc && cat ~/.toolrc ~/.cargo/env"
    for _ in range(2):
        run = bench.run(f"{look}; cat ~/.cargo/link/private 2>/dev/null")
        assert run.output.split() == ["crate", "written", "a", "c", "b"]


@both_ways
def test_a_failed_setup_says_why_and_hides_the_mirrors_password(bench, world, monkeypatch, mode):
    monkeypatch.setenv("PIP_INDEX_URL", "https://ana:swordfish@mirror.invalid/simple")
    world.configure({"setup": "echo cannot reach $PIP_INDEX_URL; false"}, sandbox=mode)
    run = bench.run("true")
    assert run.ending == "cannot_start" and "\ncannot reach " in run.output and "swordfish" not in run.output


def test_the_base_runs_again_once_a_dependency_is_installed(bench, world):
    packages = make_venv(world.repo)
    world.configure({"test": "python -c 'import dep' 2>/dev/null"})
    assert bench.step({}).item.baselined.run.outcome == "failed"
    write_files(packages, {"dep.py": ""})
    assert bench.step({}).item.baselined.run.outcome == "passed"
