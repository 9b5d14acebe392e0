import json
import signal

import pytest

from tests.support import script
from tests.support.api import KEY, Say, final, use
from tests.support.script import FIXED, plan, writes
from tests.support.world import snapshot, until


def test_a_dropped_file_becomes_a_branch_a_patch_and_a_report(world):
    world.roles["planner"] = plan(test_files=["test_sum.py"])
    world.drop("fix-add.md", script.REQUEST)
    output = world.run().stdout
    (task,) = world.tasks()
    assert world.kinds(task["id"]) == [
        *("submitted", "reflected", "scoped", "baselined", "planned", "tests_written", "probed"),
        *("built", "verified", "reviewed", "delivering", "delivered"),
    ]
    assert all(kind in output for kind in world.kinds(task["id"]))
    assert task["id"].startswith("fix-add-")
    expected = {"state": "done", "source": "fix-add.md", "tested": True, "reviewed": True, "corrections": 0}
    assert expected.items() <= task.items()
    assert task["cost_usd"] > 0
    assert world.branches() == [task["branch"]]
    assert world.delivered("calc.py", task["id"]).decode() == FIXED
    report = world.report(task["id"])
    for part in (script.REQUEST, "Done.", "add(2, 3) is 5", "`calc.py` +1 -1", "passed, 2 ran"):
        assert part in report
    for part in ("failed on the base", "Approved", "claude-opus-5-6", f"git merge {task['branch']}"):
        assert part in report
    world.git("apply", str(world.board / "outbox" / f"{task['id']}.patch"))
    assert (world.repo / "test_sum.py").read_text() == script.NEW_TEST
    assert not any(KEY.encode() in data for data, _ in snapshot(world.board).values())
    assert not list(world.board.glob("work/checkouts/*"))
    assert not world.processes()


def test_the_users_checkout_stays_byte_for_byte(world):
    (world.repo / "calc.py").write_text("stashed")
    world.git("stash")
    (world.repo / "staged.py").write_text("staged")
    world.git("add", "staged.py")
    (world.repo / "calc.py").write_text("# work in progress\n")
    (world.repo / "untracked.txt").write_text("mine")
    ours = (".git/objects/", ".git/refs/heads/pizarra/", ".git/logs/refs/heads/pizarra/")
    before = snapshot(world.repo, ours)
    world.submit()
    world.run()
    assert snapshot(world.repo, ours) == before
    assert "uncommitted work, which is not included" in world.report()
    world.git("fsck", "--strict")


def test_the_report_says_when_new_tests_pass_on_the_base(world):
    world.roles["planner"] = plan(test_files=["test_sum.py"])
    world.roles["tester"] = writes({"test_sum.py": script.unit_test("nothing", "calc.add(1, 0) == 1")})
    world.submit()
    world.run()
    assert "did not fail on the base" in world.report()
    assert "did not fail without the change" in world.api.of("reviewer")[0].prompt


def test_with_no_test_command_the_first_line_says_not_tested(world):
    world.git("rm", "-q", "test_calc.py")
    world.commit({})
    world.submit(test=None)
    world.run()
    assert "not tested" in world.report().splitlines()[0]
    assert world.status()["tested"] is False


def test_a_question_is_answered_with_no_branch(world):
    world.roles["planner"] = plan(files_to_modify=[], answer="It subtracts.")
    world.submit(task="What does add() do?")
    world.run()
    assert "It subtracts." in world.report()
    assert (world.status()["state"], world.branches(), world.api.of("builder")) == ("done", [], [])


def test_a_spanish_request_gets_a_spanish_report(world):
    world.submit(task="Corrige add() en calc.py para que add(2, 3) devuelva 5 en vez de -1.")
    world.run()
    assert world.report().startswith("# Entregado")
    assert "Spanish" in world.api.of("reviewer")[0].text


def test_the_planner_sees_the_index_the_conventions_and_the_memory(world):
    world.commit({"AGENTS.md": "Use tabs.", "app.py": "import calc\n"})
    memory = f"Be brief.\n\n## Repository: {world.repo}\nNo floats.\n\n## Repository: /other\nElsewhere.\n"
    (world.board / "memory.md").write_text(memory)
    world.submit(acceptance=["Zero is neutral"])
    world.run()
    for role in ("planner", "builder"):
        prompt = world.api.of(role)[0].prompt
        assert all(part in prompt for part in ("Use tabs.", "Be brief.", "No floats.", "Zero is neutral"))
        assert "Elsewhere" not in prompt
    assert "app.py | imports calc" in world.api.of("planner")[0].prompt


def test_several_tasks_are_at_work_at_once(world):
    def wait_for_all(request):
        until(lambda: len(world.api.of("planner")) == 3)
        return plan()

    world.roles["planner"] = wait_for_all
    for name in "abc":
        world.submit(name)
    world.run()
    assert world.branches() == ["pizarra/a", "pizarra/b", "pizarra/c"]


def test_parallel_bounds_the_tasks_at_work(world):
    world.configure(parallel=1)
    for name in "ab":
        world.submit(name)
    world.run()
    first, second = sorted((world.trail(name) for name in "ab"), key=lambda trail: trail[1]["at"])
    assert first[-1]["at"] < second[1]["at"]


def test_a_task_with_no_repository_gets_a_new_one(world):
    world.roles["planner"] = plan(files_to_modify=["calc.py"])
    world.submit(test=None)
    world.cli("run", "--once", cwd=world.home)
    repo = world.status()["repo"]
    assert world.git("show", "pizarra/fix:calc.py", repo=repo) == FIXED.strip()


def test_older_models_work_through_the_config(world):
    models = {"planner": "claude-opus-4-6", "builder": "claude-sonnet-4-6"}
    models["reviewer"] = "claude-haiku-4-5-20251001"
    world.configure(models=models)
    world.submit()
    world.run()
    assert {request.role: request.body["model"] for request in world.api.seen} == models


def test_the_openai_backend_runs_the_tool_loop(world):
    world.configure(backend="openai", base_url=f"{world.api.url}/v1", models={"default": "some-model"})
    del world.env["ANTHROPIC_API_KEY"]
    world.roles["reviewer"] = Say('Here it is:\n```json\n{"approved": true, "issues": []}\n```')
    world.submit()
    world.run()
    assert world.status()["reviewed"] is True
    assert world.api.of("builder")[1].body["messages"][-1]["role"] == "tool"


def test_whole_files_go_through_the_same_checks(world):
    world.configure(whole_files=True)
    world.roles["builder"] = Say(f"test_calc.py\n```python\npass\n```\ncalc.py\n```python\n{FIXED}```")
    world.submit()
    world.run()
    assert world.git("diff", "--name-only", "main", "pizarra/fix") == "calc.py"


def test_a_file_that_is_only_copied_out_is_asked_for_again_at_no_correction(world):
    world.configure(whole_files=True)
    copied = Say(f"```\n# calc.py\n{script.BROKEN}```\n\n# Request\n```\n{script.REQUEST}\n```")
    world.roles["builder"] = lambda request: Say(f"```\n{FIXED}```") if request.turn else copied
    world.submit()
    world.run()
    assert (world.delivered("calc.py").decode(), world.status()["corrections"]) == (FIXED, 0)
    assert "passed before the change too" in world.report()


def test_a_tool_loop_marks_its_unchanged_prefix_for_the_cache(world):
    turns = [use("read_file", path="calc.py"), use("edit_file", path="calc.py", old="a - b", new="a + b")]
    turns += [use("run_tests", paths=["test_calc.py"]), final(summary="Done.", blocker=None)]
    world.roles["builder"] = lambda request: turns[request.turn]
    world.submit()
    world.run()
    first, *_, before, last = world.api.of("builder")
    assert last.body["messages"][:-2] == before.body["messages"]
    assert (last.body["system"], last.body["tools"]) == (first.body["system"], first.body["tools"])
    assert last.body["cache_control"] and last.body["stream"]
    assert "Ran 1 test" in last.results[0]["content"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_the_task_goes_on_later(world, number):
    world.submit(test=f"test -e calc.py && sleep 0.5 && {script.TEST_COMMAND}")
    supervisor = world.start()
    world.wait_for("planned")
    supervisor.send_signal(number)
    assert supervisor.wait(30) == 0
    assert "Traceback" not in supervisor.log.read_text()
    until(lambda: not world.processes())
    world.run()
    assert world.status()["state"] == "done"
    assert "crashed" not in world.kinds()


def test_a_second_supervisor_exits_1(world):
    world.start()
    world.agent("planner")
    assert "already running" in world.run(code=1).stderr


def test_an_agent_started_by_hand_takes_its_role(world):
    world.configure(remote_roles=["builder"])
    world.start("agent", "builder")
    world.submit()
    world.run()
    assert world.status()["state"] == "done"


def test_with_no_credentials_one_message_names_both_ways_forward(world):
    del world.env["ANTHROPIC_API_KEY"]
    world.submit()
    (message,) = world.run(code=1).stderr.splitlines()
    assert "ANTHROPIC_API_KEY" in message and '"local"' in message
    assert json.loads((world.board / "inbox" / "fix.json").read_text())["task"] == script.REQUEST


def test_revise_starts_from_the_delivered_commit_and_knows_its_plan(world):
    world.submit()
    world.run()
    world.roles["builder"] = writes(script.fresh_fix)
    revision = world.cli("revise", "fix", "Add a comment to add()").stdout.strip()
    world.run()
    assert world.status(revision)["parent"] == "fix"
    assert world.git("rev-parse", f"pizarra/{revision}^") == world.git("rev-parse", "pizarra/fix")
    assert "Make add() add" in world.api.of("builder")[-1].prompt
