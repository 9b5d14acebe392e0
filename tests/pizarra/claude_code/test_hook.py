import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from blackboard import history
from blackboard.board import open_board
from pizarra.claude_code.transcript import previous_turn
from tests.pizarra.claude_code.transcripts import assistant, tool_result, user, write
from workspace.git.repository import person

VAGUE = "improve the whole app"


def hook(world, prompt=VAGUE, *flags, **fields):
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(world.repo), "prompt": prompt} | fields
    done = world.cli("hook", *flags, stdin=json.dumps(event))
    output = json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else None
    assert output is None or output["hookEventName"] == "UserPromptSubmit"
    done.note = output and output["additionalContext"]
    return done


def recorded(board):
    return history.evaluations(board / "history.db")


def test_two_smells_get_a_note_in_their_language_and_every_prompt_is_recorded(world):
    assert "a measurable goal (vague_improvement)" in hook(world).note
    assert "un objetivo medible" in hook(world, "mejora toda la app").note
    for quiet in ("improve the cart", "In calc.py, make add(2, 3) return 5", "1 y 2"):
        assert hook(world, quiet).output == ""
    rows = recorded(world.board)
    assert [row.action for row in rows] == ["note", "note", "pass", "pass", "pass"]
    assert rows[2].smells == ("vague_improvement",)
    assert {(row.source, row.user) for row in rows} == {("hook", person(world.repo, os.getuid()))}
    assert not world.api.seen


@pytest.mark.parametrize(
    ("prompt", "fields"),
    [
        (VAGUE, {"source": "loop_wakeup"}),
        (VAGUE, {"source": "system"}),
        (VAGUE, {"agent_id": "a1"}),
        (VAGUE, {"hook_event_name": "Stop"}),
        (f"<task-notification>{VAGUE}</task-notification>", {}),
        (f"/loop {VAGUE}", {}),
    ],
)
def test_a_turn_that_no_person_typed_is_ignored(world, prompt, fields):
    assert hook(world, prompt, **fields).output == ""
    assert not (world.board / "history.db").exists()


def test_the_previous_turn_and_the_memory_answer_smells(world):
    prompt = "it fails like before"
    listed = write(world.folder / "t.jsonl", assistant("Done:\n- one\n- two"), user(prompt))
    assert hook(world, prompt).note
    assert not hook(world, prompt, transcript_path=str(listed)).note
    assert "was a list" in hook(world, transcript_path=str(listed)).note
    line = '- "Improve" means easier to read.\n'
    (world.board / "memory.md").write_text(f"## Repository: /elsewhere\n{line}")
    assert hook(world).note
    (world.board / "memory.md").write_text(f"## Repository: {world.repo}\n{line}")
    assert not hook(world).note


def test_the_previous_turn_is_the_main_threads_last_message(tmp_path):
    rows = [assistant("old", "m0"), assistant("one"), tool_result("assistant"), assistant("two")]
    rows += [tool_result("x" * 300_000), assistant("aside", "m2", isSidechain=True), user("next")]
    path = write(tmp_path / "t.jsonl", *rows)
    path.write_bytes(path.read_bytes() + b'{"type": "assistant", "mess')
    assert previous_turn(str(path)) == "one\ntwo"
    os.mkfifo(tmp_path / "pipe")
    assert {
        previous_turn(str(odd)) for odd in (tmp_path / "pipe", tmp_path, tmp_path / "none", "", "\0")
    } == {""}


def test_the_opt_in_setting_uses_the_whole_gate(world):
    bundle = "Add a login page, fix the cart total and rename the Receipt class to Invoice"
    assert not hook(world, bundle).note
    world.configure(hook_gate=True)
    assert "3. " in hook(world, bundle).note
    assert "?" in hook(world, "make it better").note
    assert not hook(world, "In calc.py, add(2, 3) should return 5 instead of -1").note
    assert [row.action for row in recorded(world.board)][:2] == ["pass", "split"]
    assert recorded(world.board)[2].score < 3
    assert not world.api.seen
    (world.board / "config.toml").write_text("hook_gate = true\nnonsense")
    done = hook(world)
    assert done.note and "config.toml" in done.stderr


@pytest.mark.parametrize("stdin", ["", "{", "[]", '{"prompt": 3}', "[" * 100_000], ids=lambda text: text[:14])
def test_bad_input_is_explained_and_blocks_nothing(world, stdin):
    done = world.cli("hook", stdin=stdin)
    assert done.stdout == "" and done.stderr.startswith("pizarra hook: ")


def test_bad_flags_and_odd_fields_block_nothing(world):
    for flags in (["--nonsense"], ["--board"], ["--board", "a", "b"]):
        assert "--board DIR" in hook(world, VAGUE, *flags).stderr
    assert hook(world, VAGUE + " \ud83d", cwd="/no/such\0place", transcript_path=7).note
    assert len(recorded(world.board)) == 1
    assert "Example" in world.cli("hook", "--help").stdout


def test_a_board_that_the_hook_creates_is_valid_and_a_foreign_folder_is_left_alone(world):
    new = world.folder / "new" / "board"
    hook(world, VAGUE, "--board", new)
    hook(world, VAGUE, f"--board={new}")
    assert new.stat().st_mode & 0o777 == 0o700
    assert len(recorded(open_board(new).root)) == 2
    done = hook(world, VAGUE, "--board", world.repo)
    assert done.note and "is not a board" in done.stderr
    assert world.git("status", "--porcelain") == ""


def test_a_board_that_cannot_be_written_still_gets_the_note(world):
    hook(world)
    with closing(sqlite3.connect(world.board / "history.db", isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        done = hook(world)
    assert done.note and "locked; this prompt is not recorded" in done.stderr
    (world.board / "history.db").write_bytes(b"not a database" * 100)
    assert hook(world).note
    (world.board / "board.json").write_text('{"format": 99}')
    assert "newer format" in hook(world).stderr
    done = hook(world, VAGUE, "--board", world.repo / "calc.py" / "board")
    assert done.note and done.stderr


def test_the_usual_path_imports_nothing_heavy(world):
    hook(world)
    world.configure(hook_gate=False)
    command = [sys.executable, "-X", "importtime", *world.command[1:], "hook"]
    event = json.dumps({"prompt": VAGUE})
    done = subprocess.run(command, input=event, env=world.env, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout and "agents.gates.smells" in imported
    assert not imported & {"argparse", "msgspec", "jsonschema", "numpy", "subprocess", "logging", "tomllib"}
