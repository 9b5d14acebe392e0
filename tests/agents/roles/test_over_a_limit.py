"""What follows when a run passes a limit."""

from workspace.sandbox.commands import run_on

WRITES = "head -c 3000000 /dev/zero > big"
REPORT = """echo '<testsuite><testcase name="old"><failure/></testcase><testcase name="good"/></testsuite>'"""
KNOWN_TO_FAIL = f'{REPORT} > "$PIZARRA_JUNIT"; sh work.sh; exit 1'


def test_the_run_has_no_excuse_and_no_second_chance(bench, tmp_path):
    bench.use({"work.sh": "true\n"})
    bench.world.configure({"test": KNOWN_TO_FAIL, "known_failures": ["old"]}, test_disk_mb=2, sandbox="off")
    assert bench.verify({"work.sh": "true; true\n"}).result == "passed"
    verified = bench.verify({"work.sh": f"echo run >> {tmp_path}/runs; {WRITES}\n"})
    assert verified.result == "failed"
    assert "test_disk_mb" in verified.doubt
    assert "test_disk_mb" in bench.log(verified)
    assert (tmp_path / "runs").read_text() == "run\n"


def test_a_base_that_passed_is_run_again_under_a_lower_limit(bench):
    assert bench.suite().run_once(bench.base, WRITES).ending == "passed"
    bench.world.configure(test_disk_mb=2)
    assert bench.suite().run_once(bench.base, WRITES).ending == "failed"


def test_each_stop_names_the_setting_and_raising_it_lets_the_task_go_on(world):
    """The check writes 3 MB on the base, and 6 MB on the work."""
    check = f"{WRITES}; ! grep -q + calc.py || cp big bigger"
    world.configure({"checks": [check]}, test_disk_mb=2)
    world.submit()
    for reason, raised in (("environment", 5), ("no_progress", 50)):
        world.cli("run", "--once", code=None)
        assert world.status()["reason"] == reason
        assert "test_disk_mb" in world.notice()
        world.configure({"checks": [check]}, test_disk_mb=raised)
        world.cli("answer", "fix", "try again")
    world.run()
    assert world.delivered("calc.py")
    assert "test_disk_mb" in world.api.conversations("builder")[1].prompt


def test_init_names_the_setting(world):
    world.configure(test_disk_mb=2)
    assert "test_disk_mb" in world.cli("init", "--test", WRITES, code=None).stderr


def test_setup_names_the_setting(bench):
    bench.world.configure({"setup": f"seq 5000; {WRITES}"}, test_disk_mb=2)
    run = bench.run("true")
    assert run.ending == "cannot_start"
    assert "test_disk_mb" in run.output[-200:]


def test_nothing_that_a_stopped_command_wrote_is_kept(bench):
    bench.world.configure(test_disk_mb=2)
    draft = bench.draft("big")
    run = run_on(bench.suite().sandbox, draft, WRITES)
    assert "test_disk_mb" in run.finished.death
    assert draft.tree() == bench.base
