import json
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import pytest

from agents.gates.evaluate import evaluate
from agents.gates.settled import remembered_topics
from agents.gates.topics import TOPICS
from blackboard import history
from blackboard.board import open_board
from blackboard.memory import KEEP_TOGETHER
from pizarra.curation import rules, sources
from pizarra.curation.reminder import remind
from pizarra.curation.session import Session
from schemas.errors import Invalid
from schemas.gates import Smell
from tests.pizarra.claude_code.transcripts import assistant, tool_result, user, write


def override(world, times=3):
    db = open_board(world.board).root / "history.db"
    for number in range(times):
        history.record_override(db, user="ana", task_id=f"t{number}", text="Add the login and fix the cart")


def propose(world, since=None, transcript=None):
    session = Session(open_board(world.board), world.repo, world.board / "memory.md")
    return session, session.propose(since, transcript)


def answered(task_id, question, answer, repo="/shop"):
    return sources.Exchange(datetime.now(UTC), task_id, Path(repo), "request", (question,), "", answer)


def evaluation(text, smell, source="hook", task_id=None):
    return history.Evaluation("2026-12-01T10:00:00", "ana", source, task_id, text, "note", None, (smell,))


def test_no_answer_comes_back_and_a_refusal_does_not(world):
    del world.env["ANTHROPIC_API_KEY"]
    override(world, 2)
    assert not propose(world)[1]
    override(world)
    done = world.cli("curate")
    assert "rules alone: there is no Anthropic key" in done.stdout and "task t2" in done.stdout
    assert f"+- {KEEP_TOGETHER['en']}" in done.stdout
    assert "0 of 1 written" in world.cli("curate", stdin="maybe\nn\ny\n").stdout
    override(world, 5)
    assert not propose(world)[1]
    assert not (world.board / "memory.md").exists() and not world.api.seen


def test_an_edit_made_while_the_question_waits_is_kept(world):
    override(world)
    path = world.board / "memory.md"
    path.write_text("- Old.\n")
    session, [proposal] = propose(world)
    path.write_bytes("- Años.\r\n".encode("utf-16"))
    assert session.accept(proposal)
    assert path.read_bytes() == f"- Años.\r\n- {KEEP_TOGETHER['en']}\r\n".encode("utf-16")


def test_the_git_log_shows_which_lines_are_out_of_date(world):
    path = world.board / "memory.md"
    lines = "- Sums live in calc.py.\n- Run test_calc.py first.\n- Keep old/calc.py.\n"
    path.write_text(f"## Repository: {world.repo}\n{lines}")
    for command in (("mv", "calc.py", "math.py"), ("mv", "math.py", "sums.py"), ("rm", "test_calc.py")):
        world.git(*command)
        world.commit({})
    assert len(propose(world, "HEAD~1")[1]) == 1
    assert not propose(world, "2099-01-01")[1]
    with pytest.raises(Invalid, match="neither a commit nor a time"):
        propose(world, "01/02/2026")
    session, (change, removal) = propose(world, "2 days ago")
    assert world.git("rev-parse", "--short", "HEAD") in removal.evidence[0]
    assert session.accept(change)
    assert path.read_text().count("- Sums live in sums.py.\n- Run test_calc.py first.\n") == 1
    path.write_text(mine := path.read_text().replace("first", "last"))
    assert not session.accept(removal) and path.read_text() == mine


@pytest.mark.parametrize("text", ["improve the cart", "mejora el carrito"])
def test_a_smell_recurs_over_requests_and_its_line_silences_no_question(text):
    once = [evaluation(text, "whole_system"), evaluation(text, "whole_system", "mcp")]
    rounds = [evaluation(text, "whole_system", "inbox", "task")] * 3
    assert not list(rules.recurring_smells(once + rounds))
    found = list(rules.recurring_smells([evaluation(text, smell) for smell in get_args(Smell)] * 3))
    assert len(found) == 7 and all(text in proposal.evidence[0] for proposal in found)
    assert not remembered_topics("\n".join(proposal.new for proposal in found))


@pytest.mark.parametrize("lang", ["en", "es"])
def test_an_answer_given_twice_is_worded_so_that_the_gate_stops_asking(lang):
    request = {"en": "improve the cart", "es": "mejora el carrito"}[lang]
    first = evaluate(request).questions[0].text
    answer = {
        "en": "Shorter functions, with the same behaviour",
        "es": "Funciones más cortas, sin cambiar la API",
    }
    [proposal] = rules.repeated_answers(
        [answered("a", first, answer[lang]), answered("b", first, answer[lang].lower())]
    )
    assert proposal.repo == "/shop" and len(proposal.evidence) == 2
    assert first not in [question.text for question in evaluate(request, memory=proposal.new).questions]


@pytest.mark.parametrize("lang", ["en", "es"])
@pytest.mark.parametrize("topic", ["metric", "start", "reference", "cases", "focus", "look"])
def test_each_lasting_topic_is_remembered(lang, topic):
    question = TOPICS[lang][topic].question("")
    [proposal] = rules.repeated_answers([answered(task, question, "api.py, 200 ms") for task in "ab"])
    assert topic in remembered_topics(proposal.new)


def test_only_a_real_answer_in_two_tasks_counts():
    question = "Which currency?"
    for answer, tasks in (
        ("Euros, in cents", "aa"),
        ("yes", "ab"),
        ("1 a", "ab"),
        ("no idea, you decide", "ab"),
        ("whatever", "ab"),
    ):
        assert not list(rules.repeated_answers([answered(task, question, answer) for task in tasks]))
    [proposal] = rules.repeated_answers([answered(task, question, "Euros", f"/{task}") for task in "ab"])
    assert (proposal.new, proposal.repo) == ("Which currency? Euros", None)


def test_a_transcript_gives_only_what_the_person_typed(world):
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "y usa años"}}
    machine = [user("meta", isMeta=True), user("aside", isSidechain=True), user("sum", isCompactSummary=True)]
    machine += [
        tool_result("out"),
        user("<command-name>/x</command-name>"),
        user("[Request interrupted by user]"),
    ]
    typed = user([{"type": "text", "text": "<system-reminder>x</system-reminder>todas juntas"}])
    old = user("old", timestamp="2020-01-01T00:00:00.000Z")
    for encoding in ("utf-8", "utf-16"):
        rows = [old, *machine, assistant("¿Orden?"), typed, queued, typed, typed]
        path = write(world.folder / "t.jsonl", *rows, encoding=encoding)
        turns = sources.turns(path, datetime(2021, 1, 1, tzinfo=UTC))
        assert [turn.said for turn in turns] == ["todas juntas", "y usa años", "todas juntas", "todas juntas"]
        assert turns[0].told == "¿Orden?"
    assert [proposal.new for proposal in propose(world, transcript=path)[1]] == [KEEP_TOGETHER["es"]]
    path.write_text(json.dumps(rows, indent=1))
    with pytest.raises(Invalid, match="not a Claude Code transcript"):
        sources.turns(path, None)


def test_damage_in_a_transcript_spoils_only_its_own_line(world, caplog):
    first, last = (json.dumps(user(said), ensure_ascii=False).encode() for said in ("años", "¿sí?"))
    path = world.folder / "t.jsonl"
    path.write_bytes(b"\n".join([first, b"\0" * 9, last, b'{"type": "user", "torn": "\xc3']))
    assert [(turn.number, turn.said) for turn in sources.turns(path, None)] == [(1, "años"), (3, "¿sí?")]
    assert "line 2 is not understood and is left out (2 in all)" in caplog.text


def test_the_reminder_survives_a_damaged_board(world, capsys, caplog):
    override(world)
    remind(open_board(world.board))
    assert "pizarra curate" in capsys.readouterr().out
    (world.board / "history.db").write_bytes(b"not a database" * 100)
    remind(open_board(world.board))
    assert "history.db" in caplog.text + capsys.readouterr().err
