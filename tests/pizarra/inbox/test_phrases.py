import pytest

from pizarra.inbox.phrases import ACCEPT, APPROVE, CANCEL, is_one_of
from tests.support.world import ROOT


@pytest.mark.parametrize("text", ["yes please", "OK, go ahead!", "¡Sí!", "si", " Dale.\n", '"yes"', "lgtm"])
def test_case_accents_and_plain_punctuation_do_not_matter(text):
    assert is_one_of(APPROVE, text)


@pytest.mark.parametrize(
    "text",
    [
        *("Qué va!", "ok change the plan", "is this correct", "Correct the plan please", "ok?", "¿sí?"),
        *("ok...", "Si…", "y..."),
        *(
            "not ok",
            "yes 👎",
            "~~yes~~",
            "yes\nno",
            "sí, pero…",
            "ok 2",
            "please",
            "",
            "ya vale",
            "yeah right",
        ),
    ],
)
def test_anything_more_or_less_than_a_phrase_is_none(text):
    assert not is_one_of(APPROVE, text)


def test_the_manual_publishes_every_phrase():
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("tasks.md"))
    assert [phrase for phrase in APPROVE + ACCEPT + CANCEL if f"`{phrase}`" not in manual] == []
