"""On a machine with no sandbox, nothing runs and nothing is paid for until the user turns the sandbox off."""

import dataclasses

import pytest
from msgspec.structs import replace

from agents import jobs
from pizarra.ui.cli.main import main
from schemas.base import Work
from schemas.errors import PizarraError
from tests.support import script
from workspace.sandbox import landlock, seatbelt

REMEDIES = ("bubblewrap", 'sandbox = "off"')


@pytest.fixture
def neither(no_bubblewrap, world, monkeypatch):
    """It holds in this process alone, so the commands run here."""
    for way in (landlock, seatbelt):
        monkeypatch.setattr(way, "works", lambda: False)
    for name in ("PIZARRA_BOARD", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, world.env[name])
    monkeypatch.chdir(world.repo)


@pytest.mark.parametrize(
    "command",
    [
        ["run", "--once"],
        ["run", "--demo"],
        ["submit", script.REQUEST, "--wait"],
        ["review", "HEAD~..HEAD"],
        ["init"],
        ["doctor"],
        ["agent", "builder"],
    ],
    ids=lambda command: f"{command[0]} {command[-1]}",
)
def test_a_command_refuses_and_names_the_remedies(world, neither, monkeypatch, capsys, caplog, command):
    monkeypatch.setattr("pizarra.ui.cli.agent.serve", lambda *_: pytest.fail("it serves"))
    world.commit({"test_marks.py": f"open({str(world.folder / 'ran')!r}, 'w')\n"})
    assert main(command) == 1
    said = "".join(capsys.readouterr()) + caplog.text
    assert all(remedy in said for remedy in REMEDIES), said
    assert not world.api.seen and not (world.folder / "ran").exists()
    assert not list(world.board.glob("inbox/*")) and not list(world.board.glob("tasks/*"))


def test_a_step_is_refused_before_its_job_begins(bench, world, neither, monkeypatch):
    """As when `sandbox = "off"` is taken out while the agents run."""
    world.configure(sandbox="off")
    step = bench.step({"calc.py": script.FIXED}, script.TEST_COMMAND)
    world.configure()
    item = replace(step.item, tests=bench.policy(), work=Work("build"))
    monkeypatch.setitem(jobs.JOBS, "build", lambda step: pytest.fail("it began"))
    outcome = jobs.perform(dataclasses.replace(step, item=item))
    assert all(remedy in repr(outcome) for remedy in REMEDIES)


def test_a_strangers_code_is_not_run(bench, world, neither):
    with pytest.raises(PizarraError), bench.suite().sandbox.for_strangers().checkout(bench.base) as checkout:
        checkout.run(f"touch {world.folder}/ran")
    assert not (world.folder / "ran").exists()


def test_turning_the_sandbox_off_is_a_way_on(world, neither, capsys):
    world.configure(sandbox="off")
    assert main(["init", "--test", script.TEST_COMMAND]) == 0
    assert "Sandbox    none (turned off)" in capsys.readouterr().out
