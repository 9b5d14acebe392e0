import json
import re
import subprocess
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.gates import dimensions
from agents.gates.continuation import is_continuation
from agents.gates.smells import find_smells
from blackboard.board import open_board
from pizarra.claude_code import instructions, settings, setup
from schemas.errors import PizarraError
from schemas.gates import Smell
from tests.support.world import snapshot, write_files
from text.messages import message

THEIRS = {"type": "command", "command": "echo pizarra hook"}
SETTINGS = {"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"UserPromptSubmit": [{"hooks": [THEIRS]}]}}
SERVERS = {"mcpServers": {"db": {"command": "db", "env": {"NAME": "señor"}}}}
INSTALL = ("install", "claude-code")


def test_install_shows_asks_merges_repeats_and_comes_out_without_a_trace(world):
    files = {
        "CLAUDE.md": "# Mío\r\n\r\nUsa tabs.".encode("utf-8-sig"),
        ".mcp.json": json.dumps(SERVERS, indent=4, ensure_ascii=False) + "\n",
        ".claude/settings.json": json.dumps(SETTINGS, indent="\t"),
    }
    write_files(world.repo, files)
    (world.repo / ".mcp.json").chmod(0o640)
    before = snapshot(world.repo)
    assert "--yes" in world.cli(*INSTALL, "--hook", code=1).stdout
    assert '+        "reflexivo": {' in world.cli(*INSTALL, stdin="n\n").stdout
    assert snapshot(world.repo) == before

    world.cli(*INSTALL, "--lang", "es", stdin="y\n")
    assert snapshot(world.repo)[".claude/settings.json"] == before[".claude/settings.json"]
    world.cli(*INSTALL, "--hook", "--yes")
    installed = snapshot(world.repo)
    assert "Already set up" in world.cli(*INSTALL, "--hook").stdout
    assert snapshot(world.repo) == installed
    text = (world.repo / "CLAUDE.md").read_bytes()
    assert text.startswith(files["CLAUDE.md"]) and b"Antes de empezar" in text
    assert f"\r\n@{world.board}/memory.md\r\n".encode() in text
    servers = json.loads((world.repo / ".mcp.json").read_bytes())["mcpServers"]
    assert servers["db"] == SERVERS["mcpServers"]["db"] and "mcp" in servers["reflexivo"]["args"]

    theirs, ours = json.loads((world.repo / ".claude/settings.json").read_bytes())["hooks"][
        "UserPromptSubmit"
    ]
    assert theirs == {"hooks": [THEIRS]}
    command = [ours["hooks"][0]["command"], *ours["hooks"][0]["args"]]
    env = {name: world.env[name] for name in ("HOME", "PYTHONPATH")}
    done = subprocess.run(command, input=b'{"prompt": "mejora toda la app"}', env=env, capture_output=True)
    assert b"additionalContext" in done.stdout and (world.board / "history.db").exists()

    world.cli(*INSTALL, "--uninstall", "-y")
    assert snapshot(world.repo) == before
    assert not list(world.home.iterdir())


def test_user_scope_writes_in_the_home_folder_and_removes_what_it_made(world):
    board = world.home / "my board"
    world.cli(*INSTALL, "--user", "--hook", "-y", "--board", board)
    assert set(snapshot(world.home, "my board")) == {
        ".claude.json",
        ".claude/CLAUDE.md",
        ".claude/settings.json",
    }
    assert "\n@~/my\\ board/memory.md\n" in (world.home / ".claude/CLAUDE.md").read_text()
    world.cli(*INSTALL, "--user", "--uninstall", "-y")
    assert list(world.home.iterdir()) == [board]
    assert world.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".claude/settings.json", '{\n// mine\n"a": 1}', "line 2"),
        (".claude/settings.json", '{"hooks": []}', "should be an object"),
        (".claude/settings.json", '{"a": 1, "a": 2}', "twice"),
        (".mcp.json", '{"mcpServers": {"reflexivo": {"command": "node"}}}', "another MCP server"),
        ("CLAUDE.md", f"{instructions.BEGIN}\nmine\n", "mend or remove"),
    ],
)
def test_a_file_that_cannot_be_merged_is_refused_by_name(tmp_path, name, content, cause):
    write_files(tmp_path, {name: content})
    with pytest.raises(PizarraError, match=f"{name}: .*{cause}"):
        setup.installing(setup.project_places(tmp_path), open_board(tmp_path / "board"), "en", hook=True)


def test_a_link_stays_a_link_and_an_edit_during_the_question_stops_everything(tmp_path):
    write_files(tmp_path, {"AGENTS.md": "Mine.\n"})
    (tmp_path / "CLAUDE.md").symlink_to("AGENTS.md")
    places, board = setup.project_places(tmp_path), open_board(tmp_path / "board")
    changes = setup.installing(places, board, "en", hook=False)
    (tmp_path / ".mcp.json").write_text("{}")
    with pytest.raises(PizarraError, match="in the meantime"):
        setup.apply(changes)
    assert (tmp_path / "AGENTS.md").read_text() == "Mine.\n"
    setup.apply(setup.installing(places, board, "en", hook=False))
    assert instructions.BEGIN in (tmp_path / "AGENTS.md").read_text()
    setup.apply(setup.uninstalling(places))
    assert (tmp_path / "CLAUDE.md").is_symlink() and (tmp_path / "AGENTS.md").read_text() == "Mine.\n"


def test_an_entry_from_another_installation_is_updated_in_place():
    old = {"type": "command", "command": "/old/bin/pizarra hook", "timeout": 9}
    text = json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [THEIRS, old]}]}})
    command = setup.launch("hook", Path("/boards/a&b"))
    updated = settings.with_hook(text, command)
    [group] = json.loads(updated)["hooks"]["UserPromptSubmit"]
    assert group["hooks"] == [THEIRS, old | {"command": command[0], "args": command[1:]}]
    assert json.loads(settings.with_hook(updated, None)) == {"hooks": SETTINGS["hooks"]}


@given(st.text("a\n\r #", max_size=8))
def test_the_protocol_comes_out_of_any_text_exactly(text):
    once = instructions.with_protocol(text, "one")
    assert instructions.with_protocol(instructions.with_protocol(text, "two"), "one") == once
    assert instructions.without_protocol(once) == text


@pytest.mark.parametrize("lang", ["en", "es"])
def test_the_protocol_follows_the_code(lang, monkeypatch):
    monkeypatch.setattr(dimensions, "WEIGHTS", (7, 2, 1, 2, 2))
    monkeypatch.setattr(dimensions, "PASS", 4.4)
    text = instructions.protocol(lang, Path("/board/memory.md"))
    assert " 7):" in text and " 4.4," in text
    examples = re.findall('"(.*?)"', next(line for line in text.splitlines() if line.startswith("1.")))
    assert examples and all(map(is_continuation, examples))
    for smell in get_args(Smell):
        cue = message(f"smell_example.{smell}", lang)
        assert f'"{cue}"' in text and smell in find_smells(cue)
