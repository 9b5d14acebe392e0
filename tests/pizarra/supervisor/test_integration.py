"""Several deliveries become one branch, and a task starts from the work of others."""

import json

import pytest

from blackboard.board import open_board
from pizarra.inbox.post import post_answer
from pizarra.tasks.record import TaskRecord
from schemas.inbox import Answer, PullFeedback
from tests.support import script
from tests.support.script import FIXED, unit_test

SUB, MUL = "\n\ndef sub(a, b):\n    return a - b\n", "\n\ndef mul(a, b):\n    return a * b\n"
WORK = {
    "sub": {"calc.py": FIXED + SUB},
    "mul": {"calc.py": FIXED + MUL},
    "doc": {"notes.md": "It adds.\n"},
    "more": {"more.md": "More.\n"},
    "web": {"web/a.md": "A.\n"},
    "last": {"last.md": "Last.\n"},
}


@pytest.fixture
def world(world):
    world.commit({"calc.py": FIXED})
    world.configure(unproven_timeout_s=0)
    world.roles["planner"] = lambda request: script.plan(files_to_modify=list(WORK[request.task]))
    world.roles["builder"] = script.writes(lambda request: WORK[request.task])
    return world


def deliver(world, *ids):
    for task_id in ids:
        world.submit(task_id, f"Add {task_id}")
    world.run()
    world.api.seen.clear()


def test_git_merges_what_it_can_with_no_call_onto_a_main_that_has_moved(world):
    deliver(world, "sub", "doc")
    world.commit({"mine.txt": "moved\n"})
    refs = world.git("for-each-ref")
    assert "no task starts with" in world.cli("integrate", "sub", "nope", code=1).stderr
    both = world.cli("integrate", "sub", "doc", "--onto", "main").stdout.strip()
    world.run()

    assert not world.api.seen and set(refs.split("\n")) < set(world.git("for-each-ref").split("\n"))
    status = world.status(both)
    assert (status["tests"], status["review"], status["merge"]) == ("passed", "approved", "ready")
    assert world.status("sub")["merge"] == "superseded"
    world.cli("audit")
    world.cli("replay", both)
    world.git("merge", "--ff-only", status["branch"])
    assert world.git("ls-files").split() == ["calc.py", "mine.txt", "notes.md", "test_calc.py"]
    assert world.status("doc")["merge"] == "merged"
    again = world.cli("integrate", "sub").stdout.strip()
    world.run()
    assert world.report(again).startswith("# Nothing to integrate")


def test_the_builder_resolves_in_the_conflicted_files_alone_and_no_marker_is_delivered(world):
    resolved = {"calc.py": FIXED + SUB + MUL, "notes.md": "Rewritten.\n"}
    deliver(world, "sub", "mul", "doc")
    world.roles["builder"] = script.in_turn(script.writes({"notes.md": "No.\n"}), script.writes(resolved))
    world.cli("integrate", "sub", "mul", "doc", "--id", "all", "--test", "true")
    world.run()

    first, second = world.api.conversations("builder")
    assert (
        "<<<<<<<" in first.prompt
        and "Add mul" in first.prompt
        and "leftover conflict marker" in second.prompt
    )
    assert world.delivered("calc.py", "all").decode() == FIXED + SUB + MUL
    assert world.delivered("notes.md", "all") == b"It adds.\n"
    (review,) = world.api.of("reviewer")
    assert "->>>>>>> pizarra/mul" in review.prompt and "It adds." not in review.prompt
    assert not world.api.of("planner") and world.status("all")["corrections"] == 1
    world.cli("replay", "all")


def test_the_builder_mends_a_clean_merge_that_fails_its_tests(world):
    deliver(world, "sub")
    world.commit({"test_names.py": unit_test("no_sub", "not hasattr(calc, 'sub')")})
    world.roles["builder"] = script.writes({"calc.py": FIXED + SUB.replace("sub", "minus")})
    world.cli("integrate", "sub", "--id", "all")
    world.run()
    assert "test_no_sub" in world.api.of("builder")[0].prompt
    assert len(world.api.of("reviewer")) == 1 and world.status("all")["tests"] == "passed"


def test_the_builder_is_told_what_a_person_added_and_a_file_that_git_moved_aside_is_not_delivered(world):
    world.submit("doc", "Add doc")
    world.cli("tell", "doc", "Keep the notes short")
    world.run()
    world.commit({"notes.md/index.md": "A folder now.\n"})
    world.roles["builder"] = script.writes({"notes.md~pizarra_doc": "Edited.\n"})
    world.cli("integrate", "doc", "--id", "all")
    world.run(code=3)
    assert "Keep the notes short" in world.api.of("builder")[-1].prompt
    assert "git's temporary name" in world.notice("all") and world.branches() == ["pizarra/doc"]


def test_a_task_starts_from_the_work_of_those_before_it_whichever_file_came_first(world):
    world.submit("last", after="more, sub")
    world.submit("more", after=["doc"])
    deliver(world, "doc", "sub")
    assert world.git("rev-parse", "pizarra/more^") == world.git("rev-parse", "pizarra/doc")
    assert world.status("more")["base"] == world.git("rev-parse", "pizarra/doc")
    assert world.delivered("calc.py", "last").decode() == FIXED + SUB
    assert world.delivered("notes.md", "last") and world.delivered("more.md", "last")
    assert [world.status(name)["merge"] for name in ("doc", "more", "last")] == ["superseded"] * 2 + ["ready"]
    world.cli("audit")
    world.cli("replay", "last")


def test_an_unknown_id_or_a_cycle_is_refused_and_a_cancelled_task_is_asked_about(world):
    assert "no task starts with" in world.cli("submit", "Add it", "--after", "nope", code=1).stderr
    world.submit("hen", after=["egg"])
    world.submit("egg", after=["hen"])
    world.drop("lost.json", json.dumps({"task": "Add it", "after": ["nope"]}))
    world.submit("sub", test="pytets")
    world.submit("doc", after=["sub"])
    world.run(code=3)
    causes = "".join(path.read_text() for path in (world.board / "rejected").glob("*.error.txt"))
    assert "hen -> egg -> hen" in causes and '"nope"' in causes
    assert {task["id"]: task["step"] for task in world.tasks()} == {"sub": "", "doc": "after sub"}

    world.cli("cancel", "sub")
    world.run(code=3)
    assert world.status("doc")["state"] == "waiting" and "cancelled" in world.notice("doc")
    assert not world.api.seen
    world.cli("answer", "doc", "yes")
    world.run()
    assert world.git("rev-parse", "pizarra/doc^") == world.git("rev-parse", "main")


def test_submit_wait_runs_the_tasks_before_its_own_and_no_other(world):
    world.submit("sub", "Add sub")
    world.submit("mul", "Add mul")
    world.drop("Write_Notes.md", "---\nskip_gates: true\ntest: 'true'\n---\nAdd doc")
    world.submit("more", after=["Write_Notes.md"])
    world.roles["planner"] = lambda request: script.plan(files_to_modify=list(work_of(request)))
    world.roles["builder"] = script.writes(work_of)
    done = world.cli("submit", "Add last", "--id", "last", "--skip-gates", "--after", "more,sub", "--wait")
    assert world.delivered("notes.md", "last") and world.delivered("calc.py", "last").decode() == FIXED + SUB
    assert "sub  delivered" in done.stdout and (world.board / "inbox" / "mul.json").exists()


def work_of(request):
    return WORK.get(request.task, WORK["doc"])


def test_submit_wait_asks_the_question_that_holds_up_a_task_before_its_own(world):
    plan, asks = world.roles["planner"], script.plan(questions=["Which heading?"])
    world.roles["planner"] = lambda request: (
        asks if (request.task, request.number) == ("doc", 0) else plan(request)
    )
    world.submit("doc", "Add doc")
    supervisor = world.start()
    world.wait_for("asked", "doc")
    arguments = ("submit", "Add more", "--id", "more", "--skip-gates", "--after", "doc", "--wait")
    assert "Which heading?" in world.cli(*arguments, stdin="None at all\n").stdout
    assert supervisor.poll() is None and world.delivered("notes.md", "more")


def test_after_work_that_is_merged_a_task_starts_from_its_own_base(world):
    deliver(world, "doc")
    world.git("merge", "--ff-only", "pizarra/doc")
    world.commit({"mine.txt": "moved\n"})
    world.submit("more", after=["doc"])
    world.run()
    assert world.git("rev-parse", "pizarra/more^") == world.git("rev-parse", "main")


def test_a_task_with_no_repository_goes_on_in_the_new_one_of_the_task_before_it(world):
    world.submit("doc", test="true")
    world.submit("more", test="true", after=["doc"])
    world.cli("run", "--once", cwd=world.home)
    repo = world.status("doc")["repo"]
    assert world.git("ls-tree", "--name-only", "pizarra/more", repo=repo).split() == ["more.md", "notes.md"]


def test_later_work_keeps_an_inner_folders_command_and_does_not_own_a_colleagues_test(world):
    world.commit({"web/package.json": "{}\n"})
    world.submit("web", "Add web", repo=str(world.repo / "web"), test="test -e package.json")
    world.submit("doc", "Add doc", test="true")
    world.run()
    world.drop("both.json", json.dumps({"id": "both", "integrate": ["web", "doc"]}))
    world.run()
    world.git("switch", "-q", "-c", "pushed", "pizarra/both")
    world.commit({"test_theirs.py": unit_test("theirs", "True")})
    board, pushed = open_board(world.board), PullFeedback("conflict", head=world.git("rev-parse", "HEAD"))
    main = world.git("rev-parse", "main")
    post_answer(board, Answer("revise", "both", text="Merge", id="caught", base=main, feedback=pushed))
    world.run()
    post_answer(board, Answer("revise", "caught", text="Add more", id="more"))
    world.run()
    state = TaskRecord.load(board, "more").state
    assert [(one.folder, one.command) for one in state.tests.others] == [("web", "test -e package.json")]
    assert state.submitted.inherits.own_tests == ()
