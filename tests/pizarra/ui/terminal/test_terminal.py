"""The commands on a real pseudo-terminal."""

import io
import os
import pty
import re
import signal
import subprocess
import threading
from contextlib import suppress

import pytest
from rich.console import Console

from blackboard.board import open_board
from pizarra.tasks.record import TaskRecord
from pizarra.ui.terminal.live import LiveTable
from pizarra.ui.terminal.screen import THEME, Report
from tests.pizarra.ui.web import scene
from tests.support import script
from tests.support.world import World, until

# What Rich itself sends: styles, the cursor's visibility, and erasing its own lines.
OURS = re.compile(r"\x1b\[(?:[0-9;]*m|\?25[lh]|2K|1A)|\r")
COLOUR = re.compile(r"\x1b\[(?:\d+;)*3[0-8][;m]")
DETAIL = "total() in shop/cart.py must count quantities: three teas at 250 cost 750, in under 5 ms"


class Terminal:
    def __init__(self, world, *arguments, **env):
        self._ours, theirs = pty.openpty()
        usual = {name: value for name, value in world.env.items() if not name.endswith("_COLOR")}
        env = usual | {"TERM": "xterm", "COLUMNS": "160", "LINES": "40"} | env
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen([*world.command, *arguments], cwd=world.repo, env=env, **streams)
        world.started.append(self.process)
        os.close(theirs)
        self._bytes = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def raw(self):
        return self._bytes.decode(errors="replace")

    @property
    def text(self):
        return OURS.sub("", self.raw)

    def answer(self, prompt, text):
        until(lambda: prompt in self.text and self.text.endswith("> "), 300)
        os.write(self._ours, f"{text}\n".encode())

    def end(self, code=0):
        assert self.process.wait(300) == code, self.text
        self._reader.join()
        os.close(self._ours)
        assert "Traceback (most" not in self.text
        assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", self.text)
        return self

    def _read(self):
        with suppress(OSError):
            while chunk := os.read(self._ours, 65536):
                self._bytes += chunk


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """One task was waiting before the supervisor started on a terminal; another was delivered there."""
    world = World(tmp_path_factory.mktemp("terminal").resolve())
    try:
        scene.set_up(world)
        world.submit("poor", budget_usd=0)
        world.piped = world.run(code=3).output
        world.submit("nasty", scene.NASTY)
        world.screen = Terminal(world, "run")
        until(lambda: "✓ Delivered" in world.screen.text, 300)
        world.screen.process.send_signal(signal.SIGINT)
        world.screen.end()
        yield world
    finally:
        world.close()


def test_the_supervisor_shows_its_set_up_and_then_a_table_with_what_needs_you_on_top(ran):
    text = ran.screen.text
    for fact in (str(ran.board / "inbox"), str(ran.repo), "claude-opus", "$2.00 a task", "Sandbox"):
        assert fact in text and fact in ran.piped
    assert all(f" {kind} " in text for kind in ran.kinds("nasty"))
    last_table = text.rpartition("State")[2]
    assert re.search(r"Over budget +poor +\d+ \w+ .*\n✓ Delivered +nasty +\d+ \w+ +\$0\.0\d+", last_table)
    assert ran.screen.raw.rfind("\x1b[?25h") > ran.screen.raw.rfind("\x1b[?25l")


def test_show_colours_the_diff_and_obeys_nothing_in_it(ran):
    shown = Terminal(ran, "show", "nasty").end()
    assert "\x1b[32m+    return sum" in shown.raw and "\x1b[31m-    return sum" in shown.raw
    assert "[bold red]x[/]" in shown.text


def test_show_has_the_plan_of_a_task_that_is_at_work(world):
    may_reply = threading.Event()
    world.roles["builder"] = lambda request: may_reply.wait(300) and script.APPROVE
    world.submit(test="true")
    world.start()
    until(lambda: world.api.of("builder"))
    shown = Terminal(world, "show", "fix").end().text
    may_reply.set()
    assert "Make add() add" in shown and "add(2, 3) is 5" in shown


@pytest.mark.parametrize("command", ["show nasty", "show poor", "status", "costs"])
def test_no_color_is_honoured_and_a_pipe_gets_plain_lines_without_rich(ran, command):
    assert COLOUR.search(Terminal(ran, *command.split()).end().raw)
    assert not COLOUR.search(Terminal(ran, *command.split(), NO_COLOR="1").end().raw)
    env = ran.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    piped = subprocess.run([*ran.command, *command.split()], env=env, capture_output=True, text=True)
    assert piped.stdout and "\x1b" not in piped.stdout + ran.piped
    assert "msgspec" in piped.stderr and not re.search(r"\brich\b", piped.stderr)


def test_a_frozen_terminal_does_not_hold_up_the_supervisor(ran):
    thawed = threading.Event()

    class Frozen(io.StringIO):
        def write(self, text):
            assert thawed.wait(300)
            return super().write(text)

    board, screen = open_board(ran.board), Frozen()
    task = TaskRecord.load(board, "nasty")
    with LiveTable(board, Console(file=screen, force_terminal=True, width=40, theme=THEME)) as table:
        for entry in task.trail.entries:
            table(task, entry)
        assert not screen.getvalue()
        thawed.set()
    assert all(entry.kind in screen.getvalue() for entry in task.trail.entries)


def test_an_entity_in_a_report_does_not_become_a_control_character():
    console = Console(file=io.StringIO(), theme=THEME)
    console.print(Report("one&#x202e;two&#27;[2J"))
    assert console.file.getvalue().strip() == "one\ufffdtwo\ufffd[2J"


def test_submit_wait_asks_its_questions_there_and_then_offers_the_escalated_work(world):
    scene.set_up(world)
    screen = Terminal(world, "submit", scene.VAGUE, "--id", "stuck", "--wait")
    screen.answer("What number", DETAIL)
    screen.answer("1  shop/cart.py", "1")
    screen.answer('"accept" delivers', "accept")
    assert "Its report and diff: pizarra show stuck" in screen.end().text
    answered = next(entry for entry in world.trail("stuck") if entry["kind"] == "answered")
    assert answered["event"]["text"] == f"1. {DETAIL}\n2. shop/cart.py"
    assert world.branches() == ["pizarra/stuck"]
