from types import SimpleNamespace

import pytest

from agents.runtime.tools.running import RunCommand
from tests.support.bench import needs_sandbox
from tests.support.script import FIXED
from workspace.sandbox.commands import run_on

pytestmark = needs_sandbox
NOTES = "Notes\nAdding is mended now.\n"


@pytest.fixture
def draft(bench, world):
    """An edit, an addition, a new file and a deletion."""
    world.commit({"notes.md": "Notes\n", "old.txt": "old\n"})
    draft = bench.draft("calc.py", "notes.md", "old.txt", "new.py", "moved.py", "new.py/")
    for path, text in {"calc.py": FIXED, "notes.md": NOTES, "new.py": "x = 1\ny = 2\n"}.items():
        draft.write(path, text)
    draft.delete("old.txt")
    return draft


def run(bench, draft, command, **more):
    step = SimpleNamespace(sandbox=bench.suite().sandbox, item=SimpleNamespace(tests=bench.policy()))
    return RunCommand(command, **more).run(step, draft)


def test_no_accident_loses_earlier_work(bench, draft):
    before = draft.tree()
    for command in (
        "git stash && false && git stash pop",
        "git checkout .",
        "git reset --hard",
        "git reset -q && git clean -fd",
        "git checkout -q calc.py notes.md && echo '# more' | tee -a calc.py notes.md",
        "mv new.py $TMPDIR/aside && no-such-program > calc.py; true",
        "sed -i 's/y = 2/y = 3/' new.py && false && sed -i 's/y = 3/y = 2/' new.py",
        "mv new.py $TMPDIR && mkdir new.py && echo z > new.py/inside",
    ):
        said = run(bench, draft, command)
        assert draft.tree() == before, command
        assert "would lose earlier work" in said and "Changes kept" not in said, said
    assert not draft.refused


def test_nor_does_the_time_limit(bench, world, draft):
    world.configure(test_timeout_s=1)
    before = draft.tree()
    assert "timed out" in run(bench, draft, "git checkout calc.py; sed -i 1d new.py; sleep 600")
    assert draft.tree() == before


def test_edits_moves_and_a_stash_that_comes_back_are_kept(bench, draft):
    said = run(bench, draft, "sed -i 's/a + b/b + a/' calc.py; sed -i s/mended/fixed/ notes.md")
    assert (
        "[Changes kept: calc.py, notes.md]\n[That changed or removed earlier work in: calc.py, notes" in said
    )
    said = run(
        bench,
        draft,
        "git stash -q; ls new.py 2>&-; git stash pop -q; mv new.py moved.py; echo z >> notes.md; false",
    )
    assert said == "exit code 1\n[Changes kept: moved.py, new.py, notes.md]"
    assert "b + a" in draft.read("calc.py") and draft.read("notes.md").endswith("fixed now.\nz\n")


def test_a_file_can_be_removed_by_name_or_moved_and_edited(bench, draft):
    run(bench, draft, "mv new.py moved.py && sed -i s/y/z/ moved.py")
    assert "new.py" not in draft.files and draft.read("moved.py") == "x = 1\nz = 2\n"
    run(bench, draft, "rm moved.py && false")
    assert "moved.py" in draft.files
    run(bench, draft, "git checkout -q calc.py; rm -f './moved.py' *.md")
    assert not {"moved.py", "notes.md"} & set(draft.files) and draft.read("calc.py") == FIXED


def test_work_is_taken_back_only_where_that_is_asked_for(bench, draft):
    said = run(bench, draft, "git checkout -q calc.py notes.md", discard=["./calc.py"])
    assert "[Changes kept: calc.py]" in said and "earlier work): notes.md]" in said
    assert "a - b" in draft.read("calc.py") and draft.read("notes.md") == NOTES


def test_a_formatter_that_fails_may_rewrite_work_but_not_wipe_it(bench, draft):
    command = "git checkout -q calc.py; sed -i 's/y = 2/y = (2)/' new.py; false"
    run_on(bench.suite().sandbox, draft, command, is_formatter=True)
    assert draft.read("calc.py") == FIXED and "(2)" in draft.read("new.py")


def test_a_run_may_print_colours_and_its_log_has_none(bench, draft):
    done = run_on(bench.suite().sandbox, draft, r"""[ -z "$NO_COLOR" ] && printf '\033[31mred\033[0m'""")
    assert done.finished.output == "red"
