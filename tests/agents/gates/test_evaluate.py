import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.gates import dimensions
from agents.gates.evaluate import evaluate
from agents.gates.language import detect
from agents.gates.prose import fold, plain
from agents.gates.spelling import mended
from benchmarks.gates import examples
from schemas.gates import GateResult

CLEAR = [
    "Fix add() in calc.py so that add(2, 3) returns 5",
    "Add a greet(name) function to hello.py that returns 'Hello, NAME'",
    "Show the invoice date in the orders table",
    "What does calc.py do?",
    "Review main..feature",
    "Añade un botón para cerrar sesión en la cabecera",
    "Haz que total() redondee a dos decimales",
    "Agrega un timeout de 5 s al request de fetch_users, and log the error",
]
VAGUE = [
    "improve the app",
    "it doesn't work",
    "optimiza toda la aplicación",
    "hazlo más rápido",
    "haz un cleanup del code",
    "mejora la tienda",
    "Improve the app, make it faster",
    "no funciona",
    "the page is broken",
]
BUNDLES = [
    "Add a login page, fix the CSV export and upgrade Django",
    "Añade el modo oscuro y también arregla la exportación de facturas",
]
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    go()\nKeyError: 0'
FRAGMENTS = [
    "fix it",
    "add a page",
    " and ",
    " y ",
    ", ",
    ". ",
    ": ",
    "\n",
    "\n- ",
    "\n1. ",
    "```",
    "also",
    "a.py",
    "é",
    "\u2423",
    "?",
]


def outcome(text, *previous):
    action = evaluate(text, *previous).action
    return {"note": "pass", "clarify": "ask", "reformulate": "ask"}.get(action, action)


@pytest.mark.parametrize("text", CLEAR)
def test_a_short_clear_request_passes_in_silence(text):
    result = evaluate(text)
    assert (result.action, result.questions, result.parts) == ("pass", (), ())


@pytest.mark.parametrize("text", VAGUE)
def test_a_vague_request_is_stopped_with_questions_and_a_template(text):
    result = evaluate(text)
    assert outcome(text) == "ask" and 1 <= len(result.questions) <= 3
    assert result.reformulation.startswith(text) and "[" in result.reformulation


@pytest.mark.parametrize(
    ("words", "margin", "action"),
    [(6, 0.2, "note"), (6, 0.5, "clarify"), (7, 0.5, "note"), (7, 0.9, "clarify")],
)
def test_a_longer_request_takes_more_doubt_to_stop_and_slight_doubt_is_noted(
    monkeypatch, words, margin, action
):
    monkeypatch.setattr("agents.gates.evaluate.vagueness", lambda *_: margin)
    text = "Change the colour of the" + " menu" * (words - 5)
    assert evaluate(text).action == action


@pytest.mark.parametrize("text", [*CLEAR, *VAGUE, *BUNDLES])
@pytest.mark.parametrize("respell", [fold, str.upper, "  {}\r\n".format])
def test_accents_capitals_and_spacing_do_not_change_the_outcome(text, respell):
    assert outcome(respell(text)) == outcome(text)


@pytest.mark.parametrize("text", [*CLEAR, *BUNDLES])
@pytest.mark.parametrize("pasted", [TRACEBACK, "```\n# improve everything, and also fix it\nrun()\n```"])
def test_pasted_code_neither_stops_a_clear_request_nor_hides_a_bundle(text, pasted):
    assert outcome(f"{text}\n{pasted}") == outcome(text)


@pytest.mark.parametrize(
    ("typed", "intended"),
    [
        ("imrpove the app", "improve the app"),
        ("optimzia toda la app", "optimiza toda la app"),
        ("the page is brokken", "the page is broken"),
    ],
)
def test_a_typo_is_judged_as_the_word_meant_and_shown_as_typed(typed, intended):
    result = evaluate(typed)
    assert (result.score, result.smells) == (evaluate(intended).score, evaluate(intended).smells)
    assert result.reformulation.startswith(typed)


def test_names_in_code_are_not_taken_for_typos():
    text = "call imrpove() in imrpove.py and `imrpove`"
    assert mended(text) == text


@pytest.mark.parametrize(
    "text", ["Verbessere die App", "Melhore o desempenho do sistema", "Améliore tout", "修复登录页面的错误"]
)
def test_a_third_language_passes_with_a_note(text):
    result = evaluate(text)
    assert (result.action, result.lang, result.questions) == ("note", "other", ())
    assert "Not judged" in result.confidence


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("no funciona", "es"),
        ("no tests for me", "en"),
        ("haz un refactor del login handler", "es"),
        ('Change the title to "Добро пожаловать домой"', "en"),
        (f"me sale esto al arrancar\n{TRACEBACK}", "es"),
        ("", "en"),
    ],
)
def test_the_language_is_that_of_the_persons_own_words(text, lang):
    assert detect(text) == lang


@pytest.mark.parametrize("text", ["", " \n", "???", "🙂", "\0"])
def test_a_request_with_no_words_is_asked_for_again(text):
    assert evaluate(text).action == "reformulate"


@pytest.mark.parametrize("shape", ["a", "a.", "(", "- x\n", "fix it, ", "<!--", "á ", "9"])
def test_a_hundred_kilobytes_get_a_short_result(shape):
    assert len(msgspec.json.encode(evaluate(shape * (100_000 // len(shape))))) < 5000


@given(
    st.text(max_size=200) | st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join),
    st.none() | st.text(),
)
def test_any_text_gets_a_valid_and_consistent_result(text, previous):
    result = evaluate(text, previous, files=["src/a.py", "README.md"])
    assert msgspec.json.decode(msgspec.json.encode(result), type=GateResult) == result
    assert bool(result.questions) == (result.action in ("clarify", "reformulate"))
    assert (len(result.parts) > 1) == (result.action == "split") == (result.category == "mixed")
    assert all(part.strip() for part in result.parts)
    if not result.skipped:
        assert result.score == pytest.approx(
            min(5, dimensions.score(result.dimensions) + result.context_bonus)
        )


@pytest.mark.parametrize("folder", examples.TEST_SETS.values())
def test_no_held_out_request_is_in_the_training_data(folder):
    trained, held_out = ({plain(e.text) for e in examples.read(f)} for f in (examples.DATA, folder))
    assert held_out and not trained & held_out


def test_the_hooks_modules_load_nothing_outside_the_standard_library():
    program = (
        "import agents.gates.smells, agents.gates.continuation, agents.gates.language, blackboard.history;"
        "import agents.gates.settled; agents.gates.settled.remembered_topics('Fast means 200 ms');"
        "print(*agents.gates.smells.find_smells('improve it'))"
    )
    # -S hides every installed package.
    done = subprocess.run(
        [sys.executable, "-S", "-c", program], cwd=Path(__file__).parents[3], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("vague_improvement\n", "")
