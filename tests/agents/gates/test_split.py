import pytest

from agents.gates.evaluate import evaluate
from agents.gates.scope import find_parts

THREE = ("Add dark mode", "Fix the CSV export", "Upgrade Django")


@pytest.mark.parametrize(
    "text",
    [
        "Add dark mode, fix the CSV export and upgrade Django",
        "add dark mode; fix the CSV export; upgrade Django.",
        "Add dark mode. Also, fix the CSV export. Then upgrade Django.",
        "Three things: add dark mode, fix the CSV export, and upgrade Django",
        "Please do the following:\n1. Add dark mode\n2. Fix the CSV export\n3. Upgrade Django",
        "- Add dark mode\n- Fix the CSV export\n- Upgrade Django",
    ],
)
def test_a_bundle_is_cut_into_parts_without_its_connectives(text):
    assert find_parts(text) == THREE


def test_a_spanish_bundle_is_cut_into_parts():
    text = "Añade un login y también arregla el export y de paso actualiza las dependencias"
    assert find_parts(text) == ("Añade un login", "Arregla el export", "Actualiza las dependencias")


@pytest.mark.parametrize(
    "text",
    [
        "Allow ratings from 1 to 5",
        "Fix the rounding in total() and add a regression test",
        "Add name, phone and address fields to the form",
        "The cart empties.\nSteps to reproduce:\n1. Add a book\n2. Remove a pen\n3. Update the quantity",
        "Añade cupones.\nCriterios de aceptación:\n- crea el modelo\n- valida el código\n- muestra el total",
        "Explain this script\n```\nadd a user, fix the disk and upgrade the kernel\n```",
        "Switch to uv:\n1. Convert the requirements\n2. Update the CI\n3. Remove the old lockfile",
    ],
)
def test_steps_criteria_code_and_ranges_of_values_are_one_task(text):
    assert find_parts(text) == ()


def test_a_range_takes_its_words_from_the_previous_turn():
    previous = "I suggest:\n1. Add dark mode\n2. Fix the CSV export\n3. Upgrade Django\n4. Drop IE"
    result = evaluate("haz 1 a 3", previous)
    assert (result.action, result.parts) == ("split", THREE)


def test_a_range_with_no_list_keeps_its_source():
    assert find_parts("do items 2-3 from TODO.md") == ("Do item 2 from TODO.md", "Do item 3 from TODO.md")


def test_pasted_code_stays_with_its_own_part():
    code = "```\nKeyError: 'sku'\n```"
    first, second = find_parts(f"Fix the CSV export\n{code}\nAlso, add dark mode")
    assert code in first and second == "Add dark mode"


def test_a_part_that_says_the_same_file_is_told_which():
    parts = find_parts("In cart.py fix the rounding of the tax. In the same file add an export to Excel.")
    assert len(parts) == 2 and "cart.py" in parts[1]


def test_a_bundle_kept_together_is_judged_as_one_request():
    result = evaluate(", ".join(THREE), may_split=False)
    assert result.action in ("pass", "note") and result.parts == ()


@pytest.mark.parametrize(
    "text",
    [
        "Fix the cart total\n\nMake total() in cart.py multiply by the quantity.",
        "# Add coupons\n\nCreate a Coupon model with a code and a discount.",
        "Arregla el buscador\n\nHaz que el buscador ignore las tildes.",
    ],
)
def test_a_title_is_not_one_more_thing(text):
    assert find_parts(text) == ()


def test_a_first_line_on_another_subject_or_above_a_bundle_is_not_lost():
    assert find_parts("\n\n".join(THREE)) == THREE
    assert find_parts("Add dark mode\n\nFix the CSV export") == THREE[:2]
    assert (
        find_parts("Speed up the export\n\nFix the CSV export. Also upgrade Django.")[0]
        == "Speed up the export"
    )
