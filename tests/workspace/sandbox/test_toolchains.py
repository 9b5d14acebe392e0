import os
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.support.bench import both_ways, needs_sandbox
from tests.support.needs import needs
from workspace.sandbox import installations, pins, toolchains
from workspace.sandbox.commands import run_on
from workspace.sandbox.site import RunSite


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        if text.startswith("#!"):
            (root / name).chmod(0o755)


def put_on_path(monkeypatch, *folders):
    monkeypatch.setenv("PATH", ":".join([*map(str, folders), os.environ["PATH"]]))


@needs_sandbox
def test_programs_in_dotfiles_run_and_the_files_beside_them_stay_hidden(bench, world, monkeypatch):
    dotfiles, own = world.home / "dotfiles", world.home / ".local/bin"
    files = {
        "bin/greet": '#!/bin/sh\n. "$(dirname "$0")/../lib/words.sh"; linked',
        "lib/words.sh": "echo from the library",
        "linked": "#!/bin/sh\necho from the link",
        "package.json": "{}",
        "secrets.env": "PRIVATE",
        "etc/token": "PRIVATE",
        "deploy.sh": "#!/bin/sh\necho PRIVATE",
    }
    write(dotfiles, files)
    (dotfiles / "share").symlink_to(".")
    own.mkdir(parents=True)
    (own / "linked").symlink_to("../../dotfiles/linked")
    put_on_path(monkeypatch, dotfiles / "bin", own)
    command = f"greet; {dotfiles}/deploy.sh; cd {dotfiles} && cat secrets.env etc/token share/secrets.env"
    output = run_on(bench.suite().sandbox, bench.draft(), command).finished.output
    assert "from the library\nfrom the link" in output and "PRIVATE" not in output


@needs_sandbox
def test_the_users_command_may_name_a_program_by_its_path(bench, world):
    write(world.home, {"tools/check": "#!/bin/sh\necho ran; cat $0.env", "tools/check.env": "PRIVATE"})
    output = bench.suite().run_once(bench.base, f"{world.home}/tools/check").output
    assert "ran" in output and "PRIVATE" not in output


@pytest.mark.parametrize(
    "needed",
    [
        "pyvenv.cfg lib/python3.12/site-packages/a.py",
        "lib/node_modules/npm/package.json include/node/node.h",
        "conda-meta/history ssl/cacert.pem x86_64-conda-linux-gnu/sysroot/a",
        "Cellar/jq/1/bin/jq opt/jq/a etc/openssl@3/cert.pem",
        "pkg/tool/a src/fmt/print.go go.env VERSION",
        "lib/jvm.cfg conf/security/java.security release",
        "bin/m2.conf boot/a.jar conf/logging/a",
        "shims/ruby versions/3.3/bin/ruby version rbenv.d/exec/a libexec/rbenv",
    ],
)
def test_an_installation_is_shown_by_its_parts(tmp_path, needed):
    write(tmp_path, dict.fromkeys(["bin/tool", "secrets.env", ".condarc", *needed.split()], ""))
    shown = installations.of_folder(tmp_path / "bin")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    hidden = {file.name for file in files if not any(map(file.is_relative_to, shown))}
    assert hidden == {"secrets.env", ".condarc"}


@both_ways
def test_a_run_has_a_user_and_a_git_identity_that_gives_way(bench, world, mode):
    world.configure(sandbox=mode)
    commit = "git commit -q --allow-empty -m x && git log -1 --format='%an <%ae>'"
    own = "git config --global user.name Own && git config user.email own@example.com"
    user = '[ "$USER $LOGNAME" = "$(id -un) $(id -un)" ]'
    run = bench.run(f"{user} && git init -q new && cd new && {commit} && {own} && {commit}")
    assert run.output == "Pizarra <pizarra@localhost>\nOwn <own@example.com>\n"


@needs_sandbox
@needs("Java", shutil.which("java"))
def test_java_has_the_runs_home(bench):
    run = bench.run('java -XshowSettings:properties -version 2>&1 | grep "user.home = $HOME$"')
    assert run.ending == "passed"


@needs_sandbox
def test_shims_and_uv_find_what_the_user_installed(bench, world, monkeypatch):
    shim = (
        '#!/bin/sh\ngrep -q 22 "$MISE_GLOBAL_CONFIG_FILE" && exec "$MISE_DATA_DIR/installs/node/22/bin/node"'
    )
    files = {
        ".local/share/mise/shims/node": shim,
        ".local/share/mise/installs/node/22/bin/node": "#!/bin/sh\necho pinned",
        ".config/mise/config.toml": '[tools]\nnode = "22"',
        ".local/share/uv/python/cpython-3.13/BUILD": "of uv",
    }
    write(world.home, files)
    put_on_path(monkeypatch, world.home / ".local/share/mise/shims")
    assert bench.run('node; cat "$UV_PYTHON_INSTALL_DIR"/*/BUILD').output == "pinned\nof uv"


def test_pins_from_outside_the_tree_are_passed_on_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    for name in ("XDG_CONFIG_HOME", "MISE_CONFIG_DIR", "MISE_GLOBAL_CONFIG_FILE"):
        monkeypatch.delenv(name, raising=False)
    files = {
        ".config/mise/config.toml": '[env]\nKEY = "k"\n[tools]\nnode="18"\ngo={version="1.22", token="k"}',
        ".tool-versions": "ruby 3.3.0 # why\nerlang 27",
        "code/.python-version": "3.12\n3.11\n",
        "code/shop/mise.local.toml": '[tools]\nnode = "22"',
        "code/shop/.ruby-version": "3.1",
        "run/checkout/.ruby-version": "3.2",
        "run/checkout/.tool-versions": "erlang 26",
        "secret": "k",
    }
    write(tmp_path, files)
    (tmp_path / "code/shop/.node-version").symlink_to(tmp_path / "secret")
    site = RunSite(tmp_path / "run", tmp_path / "code/shop", tmp_path / "board")
    assert pins.variables(site) == {"PYENV_VERSION": "3.12:3.11", "ASDF_RUBY_VERSION": "3.3.0"}
    tools = {"node": ["22"], "go": ["1.22"], "ruby": ["3.3.0"], "erlang": ["27"]}
    assert tomllib.loads(pins.mise_config(site.repo)) == {"tools": tools, "settings": {}}


def test_a_toolchains_home_that_cannot_be_looked_at_is_left_out(monkeypatch):
    monkeypatch.setenv("PYENV_ROOT", "/" + "x" * 300)  # Unlike a closed folder, this fails for root too.
    assert "PYENV_ROOT" not in toolchains.variables(downloads=False)
