import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.bench import both_ways, needs_sandbox
from tests.support.needs import needs
from tests.support.registry import Registry
from tests.support.world import snapshot, write_files

PROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["old"]\n'
ADDED = PROJECT.replace('"old"', '"left"')


@pytest.fixture
def registry(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "NPM_CONFIG_")):
            monkeypatch.delenv(name)
    registry = Registry()
    monkeypatch.setenv("PIP_INDEX_URL", f"{registry.url}/simple")
    monkeypatch.setenv("npm_config_registry", registry.url)
    yield registry
    registry.close()


def make_venv(folder):
    """With the listed package `old`, and `mine`, which was installed by hand and has a script."""
    venv = folder / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    files = {"mine.py": "", "old/__init__.py": "", "old-1.dist-info/METADATA": "Name: old\nVersion: 1\n"}
    files["old-1.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files if name != "mine.py")
    packages = next(venv.glob("lib/*/site-packages"))
    write_files(packages, files)
    write_files(venv, {"bin/mine": f"#!{venv}/bin/python\nimport mine, left\nprint('both')\n"})
    (venv / "bin/mine").chmod(0o755)
    return packages


@needs_sandbox
def test_a_new_python_package_joins_a_copy_of_the_users_environment(bench, world, registry):
    import pip

    registry.add_wheel("left")
    repo = bench.use({"backend/pyproject.toml": PROJECT})
    (make_venv(repo / "backend") / "pip").symlink_to(Path(pip.__file__).parent)
    before = snapshot(repo)
    command = "cd backend && .venv/bin/mine && .venv/bin/python -c 'import old'"
    output = bench.run(command, {"backend/pyproject.toml": ADDED}).output
    assert output.startswith("both\n") and "No module named 'old'" in output, output
    assert snapshot(repo) == before


@needs_sandbox
@needs("npm")
def test_a_new_node_package_is_installed_and_locked(bench, world, registry):
    registry.add_tarball("left")
    repo = bench.use({"package.json": "{}", "package-lock.json": "{}", ".npmrc": "audit=false\n"})
    write_files(repo, {"node_modules/mine/package.json": '{"name": "mine", "version": "1.0.0"}'})
    before = snapshot(repo)
    edited = bench.edited({"package.json": json.dumps({"dependencies": {"left": "1"}})})
    tree = bench.suite().sandbox.with_lock_files(bench.base, edited)
    lock = bench.store.read(bench.store.files(tree)["package-lock.json"])
    assert b"left.tgz" in lock and b"mine" not in lock
    registry.pages.clear()
    assert bench.suite().run(tree, "ls node_modules").output.split() == ["left", "mine"]
    assert snapshot(repo) == before


def test_only_the_users_own_task_installs_and_only_for_a_dependency(bench, world, monkeypatch):
    bench.program("uv", "echo there is no such package; exit 1")
    monkeypatch.setenv("PATH", world.env["PATH"])
    repo = bench.use({"pyproject.toml": PROJECT, "uv.lock": "", "package.json": "{}"})
    make_venv(repo)
    harmless = {
        "pyproject.toml": PROJECT.replace('"1"', '"2"'),
        "package.json": '{"scripts": {"a": "b"}}',
        "tests/samples/requirements.txt": "left\n",
    }
    assert bench.run("python -c 'import mine'", harmless).code == 0
    failed = bench.run("true", {"pyproject.toml": ADDED})
    assert failed.ending == "cannot_start"
    assert "edits the dependencies" in failed.output and "no such package" in failed.output
    suite = replace(bench.suite(), sandbox=bench.suite().sandbox.for_strangers())
    assert suite.run(bench.edited({"pyproject.toml": ADDED}), "python -c 'import old'").code == 0


@both_ways
def test_the_environments_of_inner_projects_are_lent(bench, world, mode):
    repo = bench.use({"backend/app.py": "", "services/mail/pyproject.toml": ""})
    make_venv(repo / "backend")
    make_venv(repo / "services/mail")
    world.configure(sandbox=mode)
    check = ".venv/bin/python -c 'import mine'"
    assert bench.run(f"cd backend && {check} && cd ../services/mail && {check}").code == 0
