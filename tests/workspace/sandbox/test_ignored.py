import pytest

from pizarra.setup.ignored_files import candidates, fewest
from tests.support.bench import both_ways
from tests.support.world import snapshot, write_files
from workspace.sandbox import ignored
from workspace.sandbox.commands import run_on

SECRETS = {
    "gen/.env.local": "A=b",
    "gen/server.pem": "x",
    "gen/.aws/config": "x",
    "gen/vars": "A=b",
    "gen/b.json": '{"password": "hunter22"}',
    "gen/c.txt": "postgres://shop:s3cr3t-word@db/shop",
    "gen/d.bin": "\0-----BEGIN PRIVATE KEY-----\n" + "Ab1" * 30,
}


@pytest.fixture
def repo(bench):
    repo = bench.use({".gitignore": "gen\n*.mo\n", "a.py": ""})
    write_files(repo, {"gen/a.json": "[1]", "locale/es/año.mo": "hola", "notes.txt": "mine"})
    return repo


@both_ways
def test_commands_get_copies_that_reach_neither_the_originals_nor_the_change(bench, world, repo, mode):
    world.configure({"lend": ["locale/**/*.mo"]}, sandbox=mode)
    before, draft = snapshot(repo), bench.draft("locale/", ".gitignore")
    command = "cat locale/es/*; echo no > locale/es/año.mo; rm .gitignore; git add -A; ls"
    run = run_on(bench.suite().sandbox, draft, command)
    assert run.finished.output == "holaa.py\nlocale\n"
    assert (run.kept, list(draft.files), snapshot(repo)) == ([".gitignore"], ["a.py"], before)


def test_secrets_links_and_unignored_files_are_not_lent_whatever_the_glob(bench, world, repo):
    write_files(repo, SECRETS)
    (repo / "gen/link").symlink_to(repo / "notes.txt")
    (repo / "gen/home").symlink_to(repo / "locale")
    world.configure({"lend": ["*"], "env_file": "gen/vars"})
    note, *found = bench.run("find gen locale notes.txt -type f 2>/dev/null | sort").output.splitlines()
    assert found == ["gen/a.json", "locale/es/año.mo"]
    assert all(name in note for name in SECRETS)
    assert sorted(candidates(bench.store, bench.policy())) == found


def test_a_link_in_the_change_does_not_lead_a_copy_out(bench, world, repo):
    world.configure({"lend": ["*.mo"]})
    base = bench.base
    link = bench.store.write(str(world.home).encode(), "120000")
    assert bench.suite().run(bench.store.edit(base, {"locale": link}), "true").ending == "passed"
    assert not (world.home / "es").exists()


def test_the_base_runs_again_when_a_lent_file_changes(bench, world, repo):
    world.configure({"lend": ["gen/"]})
    assert bench.suite().run_once(bench.base, "cat gen/a.json").output == "[1]"
    (repo / "gen/a.json").write_text("[1, 2]")
    assert bench.suite().run_once(bench.base, "cat gen/a.json").output == "[1, 2]"


@pytest.mark.parametrize(("glob", "cause"), [("*", "narrow its globs"), ("../x", "repository's root")])
def test_an_unusable_lend_is_named(bench, world, repo, monkeypatch, glob, cause):
    monkeypatch.setattr(ignored, "MAX_FILES", 1)
    world.configure({"lend": [glob]})
    run = bench.suite().run_once(bench.base, "true")
    assert run.ending == "cannot_start" and "`lend`" in run.output and cause in run.output


@pytest.mark.parametrize("needed", ["a", "g", "ag", "cde", "abcdefg"])
def test_only_the_needed_globs_remain(needed):
    assert fewest(list("abcdefg"), lambda some: set(needed) <= set(some)) == list(needed)
