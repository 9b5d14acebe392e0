import os

import pytest

from schemas.errors import Invalid
from tests.support import script
from tests.support.bench import both_ways
from tests.support.script import FIXED, plan, writes
from tests.support.world import snapshot, write_files
from workspace.git import repository
from workspace.git.command import GitError

HOOKS = ("pre-commit", "post-commit", "post-checkout", "reference-transaction", "post-index-change")


def clone(world, name, *options):
    world.git("config", "uploadpack.allowFilter", "true")
    world.git("clone", "-q", *options, f"file://{world.repo}", str(world.folder / name))
    return world.folder / name


def test_each_kind_of_repository_gets_its_branch(world):
    world.commit({"history.txt": "1"})
    world.commit({"history.txt": "2"})
    repos = {
        "shallow": clone(world, "shallow", "--depth=1"),
        "blobless": clone(world, "blobless", "--filter=blob:none"),
        "treeless": clone(world, "treeless", "--filter=tree:0"),
        "detached": clone(world, "mi código, año 1"),
        "linked": world.folder / "linked",
        "sha256": world.folder / "sha256",
    }
    world.git("checkout", "-q", "--detach", "HEAD^", repo=repos["detached"])
    world.git("worktree", "add", "-q", str(repos["linked"]))
    world.git("init", "-q", "--object-format=sha256", str(repos["sha256"]))
    for name, value in (("user.name", "Ana"), ("user.email", "ana@example.com")):
        world.git("config", name, value, repo=repos["sha256"])
    world.commit(script.FILES, repos["sha256"])
    # A partial clone that went back to its origin would now fail.
    for name in ("blobless", "treeless"):
        world.git("remote", "set-url", "origin", str(world.folder / "gone"), repo=repos[name])
    odd = "más datos/año 1.txt"
    world.roles["planner"] = plan(files_to_modify=["calc.py", odd])
    world.roles["builder"] = writes({"calc.py": FIXED, odd: "ñ\n"})
    for name, repo in repos.items():
        world.submit(name, repo=str(repo))
    world.run()
    for name, repo in repos.items():
        assert world.git("show", f"pizarra/{name}:{odd}", repo=repo) == "ñ"
        assert len(set(world.git("rev-parse", f"pizarra/{name}^", "HEAD", repo=repo).split())) == 1
        world.git("fsck", repo=repo)
        world.git("apply", str(world.board / "outbox" / f"{name}.patch"), repo=repo)
    no_identity = world.git("log", "-1", "--format=%an <%ae>", "pizarra/shallow", repo=repos["shallow"])
    assert no_identity == "Pizarra <pizarra@localhost>"


def test_the_users_hooks_filters_and_signing_programs_never_run(world):
    world.commit({".gitattributes": "*.py filter=mine diff=mine\n"})
    ran, program = world.folder / "ran", world.folder / "program"
    program.write_text(f'#!/bin/sh\necho "$0 $*" >> {ran}\nexit 1\n')
    program.chmod(0o755)
    (world.repo / ".git/hooks").mkdir(exist_ok=True)
    for hook in HOOKS:
        (world.repo / ".git/hooks" / hook).symlink_to(program)
    programs = (
        "filter.mine.clean",
        "filter.mine.smudge",
        "diff.mine.textconv",
        "gpg.program",
        "core.fsmonitor",
    )
    settings = dict.fromkeys(programs, str(program))
    settings |= dict.fromkeys(
        ("commit.gpgSign", "tag.gpgSign", "filter.mine.required", "core.autocrlf"), "true"
    )
    for name, value in settings.items():
        world.git("config", "--global", name, value)
    os.utime(world.repo / "calc.py", (1, 1))
    world.configure({"setup": "true"})
    world.submit()
    world.run()
    assert not ran.exists()
    assert world.delivered("calc.py").decode() == FIXED
    assert "uncommitted" not in world.report()


def test_a_partial_clone_that_lacks_the_base_says_how_to_fetch_it(bench, world):
    world.repo = clone(world, "partial", "--filter=blob:none", "--no-checkout")
    before = snapshot(world.repo)
    with pytest.raises(GitError, match="partial clone does; fetch them with `git archive"):
        bench.draft()
    assert snapshot(world.repo) == before
    world.git("archive", "HEAD", raw=True)
    assert bench.draft().read("calc.py") == script.BROKEN


def test_no_commits_and_no_repository_get_a_clear_message(world):
    with pytest.raises(Invalid, match="not a git repository; run `git init`"):
        repository.find_root(world.home)
    world.git("init", "-q", repo=world.home)
    assert "has no commits yet; make a first commit" in world.cli("init", cwd=world.home, code=1).stderr


@both_ways
def test_a_submodule_is_lent_to_tests_and_cannot_be_edited(bench, world, mode):
    library = world.make_repo("library", {"data.txt": "from the submodule"})
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor/lib")
    world.commit({})
    world.configure(sandbox=mode)
    step = bench.step({"calc.py": FIXED}, "grep -q submodule vendor/lib/data.txt")
    assert (step.item.baselined.run.outcome, step.item.baselined.caveats) == ("passed", ("submodules",))
    assert step.store.files(step.tree)["vendor/lib"] == bench.draft().files["vendor/lib"]
    with pytest.raises(Invalid, match="a submodule"):
        bench.draft("vendor/lib/data.txt").write("vendor/lib/data.txt", "mine")


def test_a_tests_git_commands_do_not_find_a_repository_around_the_board(bench, world):
    world.git("init", "-q", repo=world.folder)
    world.configure(sandbox="off")
    assert "not a git repository" in bench.run("rm -rf .git; git status").output


def test_a_file_name_that_is_not_utf_8_survives(bench, world):
    try:
        (world.repo / os.fsdecode(b"a\xf1o.txt")).write_text("kept")
    except OSError:
        pytest.skip("this file system takes UTF-8 names only")
    world.commit({})
    assert bench.run("cat a*o.txt", {"calc.py": FIXED}).output == "kept"


def test_a_branch_is_created_past_a_stale_lock_and_never_moved(world):
    first = world.git("rev-parse", "HEAD")
    world.commit({})
    write_files(world.repo, {".git/refs/heads/pizarra/fix.lock": ""})
    for _ in range(2):
        repository.create_branch(world.repo, "pizarra/fix", first)
    with pytest.raises(GitError, match="pizarra/fix"):
        repository.create_branch(world.repo, "pizarra/fix", world.git("rev-parse", "HEAD"))
    assert world.git("rev-parse", "pizarra/fix") == first
