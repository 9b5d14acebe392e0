import os
import shutil

import pytest

from tests.support import script
from tests.support.api import final, use
from tests.support.bench import needs_sandbox
from tests.support.script import FIXED, plan, turns

pytestmark = needs_sandbox
DONE = final(summary="Done.", blocker=None)
MEND = "sed -i 's/a - b/a + b/' calc.py"


def command(text):
    return use("run_command", command=text)


def said(world, role):
    return [request.results[0]["content"] for request in world.api.of(role) if request.turn]


def test_a_command_keeps_what_the_role_may_write_and_names_what_is_undone(world):
    world.commit({".gitignore": "*.log\n", "old.txt": "text\n", "notes.md": "Notes\n"})
    world.roles["planner"] = plan(files_to_modify=["calc.py", "logo.png", "old.txt", "docs/"])
    edits = (
        f"{MEND}; chmod +x calc.py; printf 'P\\0\\377' > logo.png; mkdir docs; git mv old.txt docs/new.txt"
    )
    strays = (
        "echo > test_calc.py; rm notes.md; touch stray.py docs/test_it.py docs/run.log; ln -s /etc docs/out"
    )
    look = "git status --short || uv add left"
    world.roles["builder"] = turns(command(f"{edits}; {strays}"), command(look), DONE)
    world.submit()
    world.run()

    changed = world.git("diff", "--name-only", "--no-renames", "main", "pizarra/fix").split()
    assert changed == ["calc.py", "docs/new.txt", "logo.png", "old.txt"]
    assert world.delivered("logo.png") == b"P\0\xff"
    assert world.git("ls-tree", "pizarra/fix", "calc.py").startswith("100755")
    first, status = said(world, "builder")
    assert "(not yours to change): docs/test_it.py, notes.md, stray.py, test_calc.py]" in first
    assert "a link out of the repository): docs/out" in first and "run.log" not in first
    assert " M calc.py" in status and "AM logo.png" in status and "stray" not in status
    assert "list it in the manifest" in status and "manifest" not in first


def test_readers_run_the_code_and_change_nothing(world):
    show = "python3 -S -c 'import calc; print(calc.add(2, 3))'; echo mine > calc.py; exit 3"
    world.roles.update(planner=turns(command(show), plan()), reviewer=turns(command(show), script.APPROVE))
    world.submit()
    world.run()
    undone = "[Changes undone (not yours to change): calc.py]"
    assert said(world, "planner") + said(world, "reviewer") == [
        f"exit code 3\n{n}\n{undone}" for n in (-1, 5)
    ]
    assert world.delivered("calc.py").decode() == FIXED


def test_a_retry_and_a_replay_run_nothing_again(world):
    stamp = command(f'{MEND}; echo "# $(date +%N)" >> calc.py; cat calc.py')

    def builder(request):
        if request.turn == 1 and len(world.api.of("builder")) == 2:
            world.agent("builder").kill()
        return DONE if request.turn else stamp

    world.roles["builder"] = builder
    world.submit()
    world.run()
    first, second = said(world, "builder")
    assert "crashed" in world.kinds() and first == second and world.delivered("calc.py").decode() in first
    shutil.rmtree(world.board / "work")
    assert world.git("rev-parse", "pizarra/fix^{tree}") in world.cli("replay", "fix").stdout


def test_output_keeps_both_ends_time_is_limited_and_no_secret_is_kept(world):
    world.env["TOKEN"] = "a-granted-secret"
    world.configure({"env": ["TOKEN"]}, test_timeout_s=4)
    steps = ["seq 1 500000", r"printf 'be\033[1mgun'; sleep 600", 'echo "# $TOKEN" | tee -a calc.py', MEND]
    world.roles["builder"] = turns(*map(command, steps), DONE)
    world.submit()
    world.run()
    long, slow, leaky, _ = said(world, "builder")
    assert long.startswith("exit code 0\n1\n2\n") and long.endswith("500000") and len(long) < 13_000
    assert "timed out" in slow and "begun" in slow
    assert "# [TOKEN]" in leaky and "undone (it holds the value of a granted variable): calc.py" in leaky
    assert world.delivered("calc.py").decode() == FIXED


def test_without_a_sandbox_no_command_is_offered_or_run(world):
    world.configure(sandbox="off")
    world.roles["planner"] = turns(command(f"touch {world.folder}/ran"), plan())
    world.submit()
    world.run()
    assert not any("run_command" in request.tools for request in world.api.seen)
    assert "refused" in said(world, "planner")[0] and not os.path.lexists(world.folder / "ran")


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_a_checkout_has_the_bases_history_and_nothing_else_of_the_users(bench, world, sandbox):
    world.configure(sandbox=sandbox)
    world.git("tag", "-a", "v1.0", "-m", "One")
    world.git("switch", "-qc", "private")
    world.commit({"secret.txt": "unpublished"})
    world.git("switch", "-q", "main")
    look = (
        "git log --all --oneline | wc -l; git describe --abbrev=0; git blame calc.py | wc -l; git fsck 2>&1"
    )
    for commits in ("1", "2"):
        assert bench.run(look).output.split() == [commits, "v1.0", "2"]
        assert "unpublished" not in bench.run("git cat-file --batch-all-objects --batch").output
        world.commit({"later.txt": commits})


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_a_clone_that_lacks_history_gets_what_there_is(bench, world, option):
    world.commit({"calc.py": FIXED})
    world.git("config", "uploadpack.allowFilter", "true")
    world.git("clone", "-q", option, f"file://{world.repo}", str(world.folder / "clone"))
    shutil.rmtree(world.repo)
    world.repo = world.folder / "clone"
    assert bench.run("git log -1 --format=%s && git status --short").output == "Work\n"
