import pytest

from agents.gates.smells import find_smells


@pytest.mark.parametrize(
    ("smell", "english", "spanish"),
    [
        ("magic_words", "pick the plan automatically", "que sepa qué plan elegir"),
        ("scope_creep", "fix the menu and also the footer", "arregla el menú y de paso el pie"),
        ("implicit_context", "do it like before", "hazlo como antes"),
        ("vague_improvement", "clean it up", "mejóralo"),
        ("whole_system", "rewrite the whole app", "reescribe toda la app"),
        ("bug_without_repro", "the login doesn't work", "el login no me funciona"),
        ("performance_without_metric", "speed it up", "acelera el listado"),
    ],
)
def test_each_smell_is_found_in_both_languages(smell, english, spanish):
    assert find_smells(english) == find_smells(spanish) == (smell,)


@pytest.mark.parametrize("text", ["improve it like before", "clean it up as before", "mejóralo como antes"])
def test_a_reference_to_the_past_does_not_say_what_to_improve(text):
    assert find_smells(text) == ("implicit_context", "vague_improvement")


@pytest.mark.parametrize(
    "text",
    [
        "Automatically close tickets after 7 days",
        "Add a PATCH handler in the style of the one in users.py",
        "Optimiza la búsqueda para que responda en menos de 200 ms",
        "Replace `var` with `let` in the whole app",
        "Saving fails with a TypeError when the name is empty",
        "Make the export faster: under 2 s for 10,000 rows",
        'Change the label to "Improve your plan"',
        "Rename this\n```\n# broken, improve everything\n```",
    ],
)
def test_a_cue_is_no_smell_when_the_request_supplies_what_it_leaves_open(text):
    assert find_smells(text) == ()
