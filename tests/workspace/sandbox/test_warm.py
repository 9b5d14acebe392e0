import os
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.bench import both_ways, needs_bubblewrap
from tests.support.world import until
from workspace.sandbox import export
from workspace.sandbox.commands import run_on

pytestmark = needs_bubblewrap
FILES = {
    ".gitignore": "*.log\n",
    "a/same.txt": "of a\n",
    "a/deep/file.txt": "deep\n",
    "b/same.txt": "of b\n",
    "top.txt": "top\n",
    "caf\udce9.txt": "its name is not UTF-8\n",
}
# All that a test could see. A time is either the usual old one or new.
LOOK = (
    "find . -path ./.git -prune -o -printf '%p %y %m %l ' "
    r"\( -newermt 2001-01-01 -printf 'new\n' -o -printf 'old\n' \) | sort; "
    "find . -path ./.git -prune -o -type f -printf '%n ' -exec cksum {} ';' | sort; "
    "git status --short; git log --all --format=%s; ls .git; cat .git/config; ls -A /tmp ~ /sandbox/reports"
)
MESSES = [
    "cp -p top.txt /tmp/t; echo pot > top.txt; touch -r /tmp/t top.txt",
    "echo > a/deep/file.txt; chmod +x b/same.txt",
    "mv a c; mv b a; mv c b",
    "mv a/same.txt x; mv b/same.txt a/; mv x b/same.txt",
    "rm -r a; ln -s /etc a",
    "rm top.txt caf*; mkdir top.txt; touch top.txt/x",
    "touch run.log a/deep/run.log; mkdir -p empty/empty; mkfifo b/pipe; git init -q a/deep",
    "chmod 400 top.txt; chmod 500 b; ln a/same.txt a/twin; touch a/deep",
    "chmod 0 a/deep a .",
    "echo '* eol=crlf' > .gitattributes; rm a/same.txt",
    "git rm -q top.txt; git commit -qm Mine; git config user.name Other",
    "rm -rf .git ./*",
    "setsid sh -c 'while :; do echo more >> top.txt; touch a/$$; done' & sleep 0.02",
]


@pytest.fixture
def project(bench):
    bench.use(FILES)
    return bench


def warm(bench):
    return list(bench.world.board.glob("work/repos/*/warm/*"))


def from_nothing(bench, tree):
    """What a run sees in a new checkout. The warm one is put back afterwards."""
    folder = bench.store.folder / "warm"
    folder.rename(aside := folder.with_name("aside"))
    seen = bench.suite().run(tree, LOOK).output
    shutil.rmtree(folder)
    aside.rename(folder)
    return seen


def test_no_run_sees_what_an_earlier_one_did_and_the_checkout_stays(project):
    first = project.run(LOOK).output
    assert "./a/deep/file.txt f 644  old" in first
    kept = 0
    for mess in MESSES:
        before = (warm(project)[0] / "checkout").stat().st_ino
        project.run(mess)
        kept += [(idle / "checkout").stat().st_ino for idle in warm(project)] == [before]
        assert project.run(LOOK).output == first, mess
    assert kept >= len(MESSES) - 1  # Only root can look into a folder that is locked.


def test_a_moved_checkout_is_as_a_new_one_would_be(project):
    chance, store, tree = random.Random(1), project.store, project.base
    text, link = store.write(b"new\n", "100755"), store.write(b"b", "120000")
    crlf = store.write(b"* eol=crlf\n", "100644")
    steps = [
        {"a/same.txt": text, "new/folder/file": text},
        {"a": link, "new/folder/file": None},
        {"a/back": text, "top.txt/now": text},
        {"b/.gitattributes": crlf},
        {".gitattributes": crlf},
        {".gitattributes": None, "b/.gitattributes": None, "b/same.txt": None},
    ]
    for edits in steps:
        project.suite().run(tree, chance.choice(MESSES[:8]))
        tree = store.edit(tree, edits)
        assert project.suite().run(tree, LOOK).output == from_nothing(project, tree), edits
    project.world.commit({"top.txt": "pot\n"})
    assert project.run(LOOK).output == from_nothing(project, project.base)


def test_only_what_differs_is_written_again(project):
    look = "stat -c '%i %z' a/same.txt"
    assert project.run(look).output == project.run(look, {"top.txt": "new\n", "a/new": "new\n"}).output


@both_ways
def test_an_edit_of_the_same_size_never_runs_stale_bytecode(bench, world, mode):
    world.configure(sandbox=mode)
    command = "env -u PYTHONDONTWRITEBYTECODE python3 -S -c 'import m; print(m.X)'; ls __pycache__ | wc -l"
    for value in "1231":
        assert bench.run(command, {"m.py": f"X = {value}\n"}).output.split() == [value, "1"]


def test_what_one_command_left_never_reaches_the_next_ones_commit(project):
    project.run("echo left > a/left.txt; echo left > a/same.txt")
    draft = project.draft("a/")
    assert run_on(project.suite().sandbox, draft, "echo new > a/deep/file.txt").kept == ["a/deep/file.txt"]
    assert [file.path for file in project.store.changes(project.base, draft.tree())] == ["a/deep/file.txt"]


def test_a_command_may_change_more_files_than_a_command_line_holds(project):
    draft, sandbox = project.draft("a/"), project.suite().sandbox
    assert len(run_on(sandbox, draft, "cd a; seq 450 | xargs touch").kept) == 450
    assert len(run_on(sandbox, draft, "cd a; for n in $(seq 450); do echo > $n; done").kept) == 450


def test_runs_at_the_same_time_have_a_checkout_each(project):
    trees = [project.edited({"top.txt": f"{number}\n"}) for number in range(6)]
    suite = project.suite()
    with ThreadPoolExecutor(3) as threads:
        runs = threads.map(
            lambda tree: suite.run(tree, "echo end >> top.txt; sleep 0.05; cat top.txt"), trees
        )
    assert [run.output for run in runs] == [f"{number}\nend\n" for number in range(6)]


def test_a_kill_at_any_write_leaves_no_checkout_that_lies(project):
    changed = project.edited({"top.txt": "pot\n", "c/new.txt": "new\n"})
    suite, base = project.suite(), project.base
    expected = suite.run(base, LOOK).output
    writes = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "subprocess.Popen"}

    def is_killed_at(point):
        if not (child := os.fork()):
            left = iter(range(point, -1, -1))
            sys.addaudithook(lambda event, _: event in writes and not next(left) and os._exit(9))
            try:
                suite.run(changed, "echo mess > a/same.txt; touch b/mess")
            finally:
                os._exit(0)
        return os.waitpid(child, 0)[1] != 0

    point = 0
    while is_killed_at(point):
        # With none left the next run starts from nothing, and this makes one for the next kill.
        assert suite.run(base, LOOK).output == expected, point
        point += 2
    assert point > 20 and suite.run(base, LOOK).output == expected


def test_one_that_lost_a_file_while_it_was_idle_is_not_used(project):
    project.run("true")
    (warm(project)[0] / "checkout/a/deep/file.txt").unlink()
    assert project.run("cat a/deep/file.txt").output == "deep\n"


def test_none_is_kept_if_the_clock_went_back_or_without_the_sandbox(project, monkeypatch):
    with project.suite().sandbox.checkout(project.base) as checkout:
        checkout.run("true")
        now = export.time.time_ns
        monkeypatch.setattr(export.time, "time_ns", lambda: now() - 10**9)
    assert not warm(project)
    project.world.configure(sandbox="off")
    project.run("true")
    assert not warm(project)


def test_finished_tasks_leave_one_checkout_and_gc_takes_that_too(world):
    for name in ("one", "two", "three"):
        world.submit(name)
    world.run()
    assert len(list(world.board.glob("work/repos/*/warm/*"))) == 1
    world.submit("open", test="false")
    world.run(code=3)
    world.cli("gc")
    until(lambda: not list(world.board.glob("work/checkouts/*")))
    assert list(world.board.glob("work/repos/*/git")) and not list(world.board.glob("work/repos/*/warm"))
