import pytest

from tests.support.world import write_files
from workspace.git import rules
from workspace.git.store import Store


@pytest.fixture(autouse=True)
def users_home(world, monkeypatch):
    monkeypatch.setenv("HOME", str(world.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


def ask(world, rule, names, revision="HEAD"):
    store = Store(world.folder / "work", world.repo)
    return rule(store, [store.copy_commit(world.git("rev-parse", revision))], names)


def test_every_source_of_ignore_rules_counts(world):
    world.commit({"tracked.log": "", "untracked-since.log": "", "sub/.gitignore": "nested\n"})
    world.git("switch", "-qc", "other")
    world.commit({".gitignore": "of-the-base\n"})
    world.git("switch", "-q", "main")
    world.git("rm", "-q", "--cached", "untracked-since.log")
    write_files(world.home, {".config/git/ignore": "global\n"})
    uncommitted = "*.log\r\n\r\n!keep.log\r\ndist/\r\nlink\r\n:odd*\r\n"
    write_files(world.repo, {".git/info/exclude": "private\n", ".gitignore": uncommitted, "old/a.log": ""})
    (world.repo / "link").symlink_to(world.home)
    ignored = ["global", "private", "sub/nested", "of-the-base", "año 1.log", "dist/", "dist/a/b.js"]
    ignored += ["untracked-since.log", "link/a.py", ":odd[1]", "old"]
    others = ["calc.py", "tracked.log", "keep.log", "nested", "sub/", "new/", "new/a.py"]
    assert ask(world, rules.ignored, ignored + others, "other") == ignored


def test_every_source_of_filters_counts(world):
    world.git("switch", "-qc", "other")
    world.commit({"vault/.gitattributes": "* filter=git-crypt\n*.md -filter\n"})
    world.git("switch", "-q", "main")
    write_files(world.home, {".config/git/attributes": "*.psd filter=lfs\n"})
    write_files(world.repo, {".git/info/attributes": "*.ipynb filter=strip\n*.py text\n"})
    filtered = ["vault/", "vault/new.key", "a.psd", "b/c.ipynb"]
    assert ask(world, rules.filtered, [*filtered, "vault/a.md", "calc.py"], "other") == filtered


def test_an_existing_file_counts_only_if_its_filter_changes_it(world):
    world.git("config", "filter.rot.clean", "tr a-z n-za-m")
    world.git("config", "filter.same.clean", "cat")
    world.commit({".gitattributes": "*.key filter=rot\n*.py filter=same\n", "api.key": "secret\n"})
    assert ask(world, rules.filtered, ["api.key", "calc.py", "new.py"], "main") == ["api.key", "new.py"]
