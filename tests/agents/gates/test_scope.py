from pathlib import Path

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
        "1. Add a book\n2. Remove a pen\n3. Update the quantity\nThe total is now negative",
        "Add coupons. It needs three things:\n- create the model\n- validate the code\n- show the total",
        "The cart page needs two things:\n- add a total\n- show the tax",
        "Switch to uv:\n1. Convert the requirements\n2. Update the CI\n3. Remove the old lockfile",
    ],
)
def test_steps_criteria_code_and_ranges_of_values_are_one_task(text):
    assert find_parts(text) == ()


def test_the_example_bundle_is_split():
    text = (Path(__file__).parents[3] / "examples/tasks/three-things.md").read_text()
    assert [part.split()[0] for part in evaluate(text).parts] == ["Add", "Show", "Write"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Add dark mode and add a sitemap and add Apple Pay", 3),
        ("1. Fix the login\n2. Add dark mode\n3. Update the README", 3),
        ("Add subtract to calc.py, and also add multiply to calc.py, and also upgrade Django", 3),
        ("Quita el banner, arregla el buscador y documenta la API", 3),
        ("Add dark mode. Another thing: the invoices have the wrong date", 2),
        ("Dos cosas: el buscador ignora las tildes y las facturas salen sin fecha", 2),
        ("Pendientes:\n- modo oscuro\n- la fecha de las facturas", 2),
    ],
)
def test_each_plain_signal_splits(text, count):
    assert len(find_parts(text)) == count


@pytest.mark.parametrize(
    "text",
    [
        "Add dark mode and fix the CSV export",
        "Create a coupons table, add a form for coupons and show the coupon on the receipt",
        "Add a banner, center it and hide it on phones",
        "Dockeriza la API: escribe el Dockerfile, expón el puerto 8000 y añade un healthcheck",
        "Add a CSV export, and also update the README",
        "Add a CSV export, write tests and update the docs",
        "Añade un buscador y también ponle un icono",
        "Upgrade Django. Also make sure the build passes",
        "Add dark mode. One more thing: don't touch the logo",
        "Make three changes to the header:\n- add a logo\n- remove the border\n- center the menu",
        "Looks good. Another thing: the invoices have the wrong date",
    ],
)
def test_edits_towards_one_goal_and_doubtful_cases_go_on_as_one_task(text):
    assert find_parts(text) == ()


def test_two_parts_do_not_overrule_a_model_or_split_a_reply_to_a_question():
    text = "Add dark mode and also upgrade Django"
    assert len(find_parts(text)) == 2
    assert find_parts(text, named=()) == find_parts(text, "What should I do next?") == ()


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
    assert find_parts("Add dark mode\n\nAlso fix the CSV export") == THREE[:2]
    first, second = find_parts("Speed up the export\n\nFix the CSV export. Also upgrade Django.")
    assert first.startswith("Speed up the export") and second == "Upgrade Django"
