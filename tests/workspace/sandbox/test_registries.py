import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.bench import needs_sandbox
from tests.support.needs import needs
from tests.support.registry import Registry
from tests.support.world import write_files
from workspace.sandbox.registries.access import Access
from workspace.sandbox.registries.logins import Logins
from workspace.sandbox.registries.settings import Base, Settings, basic

SECRET = "swordfish-0123456789"
# Fetches each address in requirements.txt, as an installer would.
FETCH = """
import urllib.request
for url in open("requirements.txt").read().split():
    urllib.request.urlopen(url).read()
"""
COPY_ALL = "(env; cat /proc/$$/cmdline ~/.npmrc ~/.netrc ~/.config/pip/pip.conf; true) > seen 2>&1"


@pytest.fixture
def serve():
    started = []

    def start(*arguments):
        started.append(Registry(*arguments))
        started[-1].pages["/"] = ("text/plain", b"here")
        return started[-1]

    yield start
    for registry in started:
        registry.close()


@pytest.fixture(autouse=True)
def no_settings_of_this_machine(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "NPM_CONFIG_", "GOPROXY", "CARGO_HOME")):
            monkeypatch.delenv(name)


def holds_secret(board):
    forms = (SECRET.encode(), basic("ana", SECRET).split()[1].encode())
    files = (file for file in board.work.rglob("*") if file.is_file())
    return [file for file in files if any(form in file.read_bytes() for form in forms)]


def access(bench, command="true"):
    return Access(Base(bench.store, bench.base, "", command), bench.policy())


@needs_sandbox
@needs("npm")
def test_npm_installs_from_a_private_registry_and_a_postinstall_gets_no_further(bench, world, serve):
    settings = Settings({"https://127.0.0.1": ""}, {"https://127.0.0.1": "any"})
    company = Logins(settings, [])
    registry, other = serve(f"Bearer {SECRET}", company.certificate("127.0.0.1", 443)), serve()
    registry.add_tarball("left")
    npmrc = (
        f"registry={registry.url}/\n//{registry.place}/:_authToken={SECRET}\ncafile={Path.home()}/ca.pem\n"
    )
    write_files(Path.home(), {".npmrc": npmrc, "ca.pem": company.authorities()})
    world.commit({"package.json": "{}", "package-lock.json": "{}", "fetch.py": FETCH, "requirements.txt": ""})
    world.configure({"setup": "npm install --no-audit --no-fund --fetch-retries=0"})
    script = f"{COPY_ALL}; python3 fetch.py 2>> seen; true"
    manifest = json.dumps({"dependencies": {"left": "1"}, "scripts": {"postinstall": script}})
    edits = {"package.json": manifest, "requirements.txt": other.url, ".npmrc": f"@x:registry={other.url}"}
    tree = bench.suite().sandbox.with_lock_files(bench.base, bench.edited(edits))
    output = bench.suite().run(tree, "ls node_modules; cat seen").output
    assert output.startswith("left\n") and "HTTP Error 403" in output, output
    assert (
        f"{registry.url}/left.tgz" in bench.store.read(bench.store.files(tree)["package-lock.json"]).decode()
    )
    assert not other.asked and not holds_secret(bench.board)


@needs_sandbox
def test_pip_gets_a_first_dependency_from_a_private_index_with_a_second_host(
    bench, world, serve, monkeypatch
):
    index, files = serve(basic("ana", SECRET)), serve()
    index.add_wheel("left", files)
    monkeypatch.setenv("PIP_INDEX_URL", f"http://ana:{SECRET}@{index.place}/simple")
    world.commit({"requirements.txt": ""})
    pip = f"{sys.executable} -m pip install --disable-pip-version-check -t deps -r requirements.txt"
    world.configure({"setup": f"{COPY_ALL}; test ! -s requirements.txt || {pip}"})
    assert bench.run("ls deps/*.py", {"requirements.txt": "left\n"}).output == "deps/left.py\n"
    assert {login for _, login in files.asked} == {None} and not holds_secret(bench.board)


@needs_sandbox
@needs("curl")
def test_plain_http_through_a_tunnel_gets_its_login(bench, world, serve):
    registry = serve(f"Bearer {SECRET}")
    npmrc = f"@corp:registry={registry.url}/\n//{registry.place}/:_authToken={SECRET}\n"
    write_files(Path.home(), {".npmrc": npmrc})
    world.configure({"setup": f"curl -fsS --proxytunnel {registry.url}/ > page"})
    assert bench.run("cat page").output == "here" and not holds_secret(bench.board)


@needs_sandbox
def test_a_change_reaches_what_the_base_did_and_a_refusal_names_the_setting(bench, world, serve):
    known, other = serve(), serve()
    world.commit({"fetch.py": FETCH, "requirements.txt": known.url})
    world.configure({"setup": "python3 fetch.py"})
    assert bench.run("echo ok", {"requirements.txt": f"{known.url} {known.url}"}).output == "ok\n"
    world.commit({"requirements.txt": ""})  # As with a warm cache, this base reaches nothing.
    assert bench.run("echo ok", {"requirements.txt": f"{known.url}\n"}).output == "ok\n"
    edits = {
        "requirements.txt": other.url,
        "uv.lock": f'[[package]]\nsource = {{ registry = "{other.url}" }}',
    }
    refused = bench.run("true", edits)
    assert (
        refused.ending == "cannot_start" and other.place in refused.output and "registries" in refused.output
    )
    assert not other.asked
    world.configure({"setup": "python3 fetch.py", "registries": [other.place]})
    assert bench.run("echo ok", edits).output == "ok\n"


@needs_sandbox
@pytest.mark.parametrize("base_works", [True, False])
def test_a_script_that_a_model_changed_never_runs_with_the_bases_network(bench, world, serve, base_works):
    other = serve()
    world.commit({"install.py": "" if base_works else "raise SystemExit(1)"})
    world.configure({"setup": "python3 install.py"})
    run = bench.run("true", {"install.py": f"import urllib.request as r; r.urlopen({other.url!r})"})
    assert run.ending == "cannot_start" and other.place in run.output and not other.asked


@needs_sandbox
def test_a_delivered_branch_is_a_models_work_until_the_user_merges_it(bench, world, serve):
    other = serve()
    world.commit({"fetch.py": FETCH, "requirements.txt": ""})
    world.configure({"setup": "python3 fetch.py"})
    world.git("switch", "-c", "pizarra/earlier")
    world.commit({"requirements.txt": other.url, ".npmrc": f"registry={other.url}"})
    assert other.place in bench.run("true").output and not other.asked
    world.git("branch", "-f", "main")
    assert bench.run("echo ok").output == "ok\n" and other.asked


@needs_sandbox
def test_what_a_models_setup_leaves_in_the_home_reaches_no_other_setup(bench, world):
    world.commit({"requirements.txt": "first"})
    world.configure({"setup": "cat requirements.txt >> ~/left; cp ~/left ."})
    assert bench.run("cat left", {"requirements.txt": ",model"}).output == "first,model"
    assert bench.run("cat left", {"requirements.txt": ",another"}).output == "first,another"
    world.commit({"requirements.txt": ",second"})
    assert bench.run("cat left").output == "first,second"


def test_the_bases_files_name_hosts_only_where_packages_come_from(bench, world):
    package = {"resolved": "https://npm.invalid/a.tgz", "funding": {"url": "https://fund.invalid"}}
    write_files(
        Path.home(),
        {".npmrc": "registry=https://own.invalid", ".pip/pip.conf": "[global]\nindex-url=http://pip.invalid"},
    )
    world.commit(
        {
            "package-lock.json": json.dumps({"packages": {"a": package}}),
            "tests/data/yarn.lock": '  resolved "https://data.invalid/a.tgz"',
            "web/yarn.lock": '  resolved "https://yarn.invalid/a.tgz"',
            "pnpm-lock.yaml": "packages: {a: {resolution: {tarball: 'https://pnpm.invalid:8443/a'}}}",
            "uv.lock": '[[package]]\nwheels = [{ url = "https://files.invalid/a.whl" }]',
            "Cargo.lock": '[[package]]\nsource = "registry+https://forge.invalid/index"',
            "poetry.lock": "not [toml",
            "requirements.txt": "# See https://docs.invalid\n--extra-index-url https://extra.invalid/simple",
        }
    )
    hosts = ("extra.invalid:443", "files.invalid:443", "npm.invalid:443", "own.invalid:443", "pip.invalid:80")
    found = [place for place in access(bench).places(bench.base, lambda: None) if ".invalid:" in place]
    assert found == [*hosts, "pnpm.invalid:8443", "yarn.invalid:443"]


URL = "https://r.invalid/team/"
WITH_LOGIN = URL.replace("//", f"//ana:{SECRET}@")
ANA, TOKEN = basic("ana", SECRET), f"Bearer {SECRET}"
NAMED = {"UV_INDEX_MY_TEAM_USERNAME": "ana", "UV_INDEX_MY_TEAM_PASSWORD": SECRET}
YARN = f"npmScopes: {{team: {{npmRegistryServer: '{URL}', npmAuthToken: {SECRET}}}}}"
CARGO = {
    ".cargo/config.toml": f'registries.team.index = "sparse+{URL}"',
    ".cargo/credentials.toml": f'registries.team.token = "{TOKEN}"',
}


@pytest.mark.parametrize(
    ("home", "variables", "tracked", "header"),
    [
        ({".config/pip/pip.conf": f"[global]\nextra-index-url =\n  {WITH_LOGIN}"}, {}, {}, ANA),
        ({".config/uv/uv.toml": f'[[index]]\nurl = "{WITH_LOGIN}"'}, {}, {}, ANA),
        (
            {".netrc": f"machine r.invalid login ana password {SECRET}\ndefault login a password b"},
            {"UV_INDEX": URL},
            {},
            ANA,
        ),
        ({}, NAMED, {"pyproject.toml": f'[[tool.uv.index]]\nname = "my-team"\nurl = "{URL}"'}, ANA),
        ({}, {"T": SECRET}, {".npmrc": f"@team:registry={URL}\n//r.invalid/team/:_authToken=${{T}}"}, TOKEN),
        ({".yarnrc.yml": YARN}, {}, {}, TOKEN),
        (CARGO, {}, {}, TOKEN),
        ({}, {"GOPROXY": f"{WITH_LOGIN},direct"}, {}, ANA),
    ],
)
def test_a_login_signs_downloads_from_its_registry_and_nothing_else(
    bench, world, monkeypatch, tmp_path, home, variables, tracked, header
):
    write_files(Path.home(), home)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    world.commit(tracked | {"any": ""})
    given = access(bench)
    assert given.logins.sign("GET", f"{URL}left")[1] == {"Authorization": header}
    for method, url in (("PUT", URL), ("GET", "http://r.invalid/team/"), ("GET", "https://other.invalid/")):
        assert given.logins.sign(method, url)[1] == {}
    (inside := tmp_path / "inside").mkdir()
    (inside / ".config").symlink_to(Path.home() / ".config")  # Left by an earlier setup.
    given.furnish(inside)
    shown = [file.read_text() for file in inside.rglob("*") if file.is_file()]
    assert SECRET not in repr((shown, given.variables, given.command))
    assert all((Path.home() / name).read_text() == text for name, text in home.items())
