import io
import json
import subprocess

import pytest

from blackboard import history
from pizarra.ui.cli.main import main


@pytest.fixture
def board(tmp_path):
    return tmp_path / "board"


@pytest.fixture
def run(board, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words, stdin="", code=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        assert main([*words, "--board", str(board)]) == code
        printed = capsys.readouterr()
        return printed.out + printed.err * bool(code and not printed.out)

    return run


def test_gate_prints_every_field_of_the_result_as_json(run):
    result = json.loads(run("gate", "no funciona el login", "--json"))
    fields = """action skipped lang score context_bonus category smells dimensions questions reformulation
        parts confidence model model_failure"""
    assert set(result) == set(fields.split())
    assert (result["lang"], result["category"], result["smells"]) == ("es", "bug", ["bug_without_repro"])


def test_gate_leads_with_the_template_when_it_asks_to_reformulate(run):
    printed = run("gate", "optimiza toda la app")
    assert printed.startswith("reformulate")
    assert printed.index("[un módulo]") < printed.index("Para ejecutar esto bien, necesito")


def test_gate_numbers_the_parts_of_a_bundle_read_from_standard_input(run):
    assert "  2. Fix the CSV export\n" in run(
        "gate", "-", stdin="Add dark mode, fix the CSV export and upgrade Django"
    )


def test_gate_reads_the_previous_turn_from_a_file(run, tmp_path):
    (tmp_path / "turn.md").write_text("- one\n- two\n")
    assert json.loads(run("gate", "use the cache", "--prev", "turn.md", "--json"))["context_bonus"] == 1.0


def test_gate_names_a_previous_turn_that_cannot_be_read(run):
    assert "gone.md: No such file" in run("gate", "x", "--prev", "gone.md", code=1)


def test_gate_offers_the_files_of_the_repository_it_is_run_in(run, tmp_path):
    (tmp_path / "checkout.py").touch()
    subprocess.run("git init -q && git add checkout.py", shell=True, check=True)
    assert "a) checkout.py" in run("gate", "improve the whole app")


def test_gate_uses_general_memory_but_not_another_repositorys(run, board):
    run("gate", "yes")
    (board / "memory.md").write_text("## Repository: /elsewhere\n- Fast means under 200 ms.\n")
    assert "What number" in run("gate", "make the search faster")
    (board / "memory.md").write_text("- Fast means under 200 ms.\n")
    assert "What number" not in run("gate", "make the search faster")


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_gate_sends_no_control_character_to_the_terminal(run, flags):
    printed = run("gate", "improve it \x1b[2J", *flags)
    assert "improve it" in printed and "\x1b" not in printed


def test_jsonl_answers_line_for_line_and_keeps_no_state(run, board):
    lines = [
        '{"text": "sí"}',
        "oops",
        '{"text": 3}',
        '{"text": "use the cache", "prev_assistant": "- a\\n- b"}',
    ]
    first, broken, mistyped, last = map(
        json.loads, run("gate", "--jsonl", stdin="\n".join(lines), code=1).splitlines()
    )
    assert first["skipped"] and last["context_bonus"] == 1.0
    assert broken == {"error": "line 2: not valid JSON"} and mistyped["error"].startswith("line 3")
    assert not board.exists()


def test_stats_shows_what_gate_recorded_and_one_line_for_a_rising_trend(run):
    for text in ["improve the app"] * 2 + ["Fix add() in calc.py so that add(2, 3) returns 5"] * 2:
        run("gate", text)
    (state,) = json.loads(run("stats", "--json"))
    assert (len(state["scores"]), state["trend"], state["smells"]) == (4, "rising", {"vague_improvement": 2})
    assert run("stats").count("getting clearer") == 1


def test_stats_can_be_narrowed_to_one_user_and_lists_what_waits(run, board):
    assert run("stats").startswith("No evaluations yet")
    db = board / history.FILE_NAME
    for user in ("ana", "bo"):
        history.record_evaluation(db, user=user, source="inbox", text="x", action="clarify", score=2.0)
        history.open_clarification(db, user=user, task_id=f"task-of-{user}", questions=["Where?"])
    printed = run("stats", "--user", "ANA")
    assert "task-of-ana  Where?" in printed and "task-of-bo" not in printed
