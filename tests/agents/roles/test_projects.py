"""Each changed file is judged by the project that holds it."""

import pytest

from agents.runtime.projects import follow_cd
from agents.runtime.tools.running import RunTests
from pizarra.tasks import settings
from schemas.config import Config
from schemas.work import Stopped
from tests.support import script

CHECKS_VALUE = "grep -q good value.txt"
SHOP = {
    "README.md": "A shop.\n",
    "backend/pyproject.toml": "[project]\nname = 'api'\n",
    "backend/value.txt": "good\n",
    "frontend/package.json": "{}\n",
    "frontend/value.txt": "good\n",
}


@pytest.fixture
def shop(bench):
    def configure(files=SHOP, **folders):
        repo = bench.use(files)
        tables = [f'[repos."{repo / folder}"]\n{table}\n' for folder, table in folders.items()]
        bench.board.config.write_text('sandbox = "off"\nunproven_timeout_s = 0\n' + "".join(tables))
        return bench

    return configure


def results(verified):
    return {project.folder: project.result for project in verified.projects}


@pytest.mark.parametrize("folder", ["", "backend"])
def test_a_fault_in_another_project_fails_the_work(shop, folder):
    bench = shop(backend=f'test = "{CHECKS_VALUE}"', frontend=f'test = "{CHECKS_VALUE}"')
    edits = {"backend/value.txt": "good too\n", "frontend/value.txt": "bad\n"}
    verified = bench.verify(edits, folder=folder)
    assert (verified.result, verified.run.project) == ("failed", "frontend")
    assert results(verified) == {"backend": "passed", "frontend": "failed"}


def test_a_project_with_only_checks_is_checked_and_not_tested(shop):
    bench = shop(backend='test = "true"', frontend='checks = ["! grep -Hn bad value.txt"]')
    verified = bench.verify({"backend/value.txt": "x\n", "frontend/value.txt": "bad\n"}, folder="backend")
    assert (verified.result, results(verified)) == ("untested", {"backend": "passed", "frontend": "untested"})
    assert [found.files for found in verified.findings] == [("frontend/value.txt",)]


def test_a_broken_project_stops_only_the_work_that_touches_it(shop):
    bench = shop(backend='test = "true"', frontend='test = "no-such-program"')
    verified = bench.verify({"backend/value.txt": "x\n", "README.md": "Our shop.\n"})
    assert (verified.result, verified.loose) == ("passed", ("README.md",))
    with pytest.raises(Stopped) as stopped:
        bench.verify({"frontend/value.txt": "x\n"})
    assert stopped.value.outcome.reason == "environment"
    assert "frontend" in stopped.value.outcome.detail


def test_another_projects_protected_files_are_guarded(shop):
    bench = shop(backend='test = "true"', frontend='test = "true"\nprotect = ["frontend/value.txt"]')
    verified = bench.verify({"frontend/value.txt": "other\n"}, folder="backend")
    assert [edit.path for edit in verified.guarded] == ["frontend/value.txt"]


@pytest.mark.parametrize(
    ("manifest", "result"),
    [
        ("tests/data/package.json", "passed"),
        ("examples/small/pyproject.toml", "passed"),
        ("web/package.json", "untested"),
    ],
)
def test_a_guessed_project_never_fails_the_work(shop, manifest, result):
    source = manifest.rpartition("/")[0] + "/new.txt"
    broken = '{"scripts": {"test": "exit 1"}}' if manifest.endswith("json") else ""
    bench = shop({"pyproject.toml": "", manifest: broken}, **{"": 'test = "true"'})
    assert bench.verify({source: "x\n"}).result == result


def test_run_tests_runs_the_projects_of_the_work(shop):
    bench = shop(backend='test = "echo of the back"', frontend='test = "echo of the front"')
    step = bench.step({"frontend/value.txt": "x\n"}, folder="backend")
    draft = bench.draft("frontend/value.txt")
    draft.write("frontend/value.txt", "x\n")
    assert "of the front" in RunTests().run(step, draft)
    assert "of the front" not in RunTests(["backend/value.txt"]).run(step, draft)
    there, command = follow_cd(step, "cd ../frontend/ && ls")
    assert (there.item.tests.command, command.strip()) == ("echo of the front", "ls")
    assert follow_cd(step, "cd .. && ls") == (step, "cd .. && ls")


def test_the_report_names_the_untested_project_and_the_trail_replays(shop, world):
    files = {f"backend/{name}": text for name, text in script.FILES.items()}
    repo = shop(SHOP | files).world.repo
    world.configure(repos={f"{repo}/backend": {"test": script.TEST_COMMAND}})
    world.roles["tester"] = script.writes({"backend/test_sum.py": script.NEW_TEST})
    world.roles["planner"] = script.plan(
        files_to_modify=["backend/calc.py", "frontend/app.js"], test_files=["backend/test_sum.py"]
    )
    world.roles["builder"] = script.writes({"backend/calc.py": script.FIXED, "frontend/app.js": "go();\n"})
    done = world.cli("submit", "--skip-gates", script.REQUEST, "--id", "fix", "--wait", "--repo", str(repo))
    assert "not tested (frontend/)" in done.stdout
    report = world.cli("show", "fix").stdout
    assert "not tested (frontend/)" in report
    world.cli("replay", "fix")


@pytest.mark.parametrize(("shared", "root"), [("prices.json", {}), ("yarn.lock", {"": 'test = "true"'})])
def test_a_shared_file_is_tested_by_every_project_that_works(shop, shared, root):
    tests = {"backend": 'test = "false"', "frontend": f'test = "grep -q good ../{shared}"'}
    verified = shop(SHOP | {shared: "good\n"}, **tests, **root).verify({shared: "bad\n"})
    assert results(verified)["frontend"] == "failed"
    assert "backend" not in results(verified)


@pytest.mark.parametrize("folder", ["", "backend"])
def test_a_neighbour_with_no_manifest_does_not_pass_on_anothers_tests(shop, folder):
    files = {f"backend/{name}": text for name, text in script.FILES.items()}
    bench = shop(files | {"web/app.js": "", "web/app.test.js": ""}, backend='test = "true"')
    verified = bench.verify({"web/app.js": "broken(\n)\n"}, folder=folder)
    assert results(verified) == {"backend": "passed", "web": "untested"}


def test_an_integration_runs_each_deliverys_own_command_in_its_folder(tmp_path):
    given = [("api", "a"), ("api", "b"), ("web", "c"), ("docs", None)]
    others = settings.test_policy(Config(), tmp_path, None, "", given).others
    assert {other.folder: other.command for other in others} == {"api": "(a) && (b)", "web": "c"}


def test_a_guessed_project_whose_tests_are_red_does_not_pass_on_anothers(shop):
    member = {"lib/pyproject.toml": "", "lib/Makefile": "test:\n\tpython3 -S -m unittest\n"}
    red = {"lib/test_old.py": "import unittest\nclass T(unittest.TestCase):\n def test_a(self): assert 0\n"}
    bench = shop({"pyproject.toml": ""} | member | red, **{"": 'test = "true"'})
    assert results(bench.verify({"lib/new.py": "x = 1\n"})) == {"": "passed", "lib": "untested"}
