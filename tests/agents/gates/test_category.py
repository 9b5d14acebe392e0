import pytest

from agents.gates.evaluate import evaluate


@pytest.mark.parametrize(
    ("category", "english", "spanish"),
    [
        (
            "architecture",
            "Design the architecture for multi-tenant billing",
            "Diseña la arquitectura de cobros",
        ),
        ("feature", "Add a logout button", "Añade un botón de salir"),
        ("bug", "Fix the crash on empty carts", "Corrige el redondeo del total"),
        ("tests", "Write unit tests for the parser", "Escribe pruebas para el lector"),
        ("refactor", "Refactor parse() into two functions", "Renombra cfg a ajustes"),
        ("review", "Review main..feature", "Revisa la rama pagos"),
        ("question", "Where is the tax computed?", "¿Dónde se calcula el IVA?"),
        ("mixed", "Add dark mode, fix the export and upgrade Django", "haz 1 a 3"),
    ],
)
def test_each_category_is_named_in_both_languages(category, english, spanish):
    assert evaluate(english).category == evaluate(spanish).category == category


@pytest.mark.parametrize("text", ["Can you add a logout button?", "¿Se puede añadir un botón de salir?"])
def test_a_polite_request_is_not_a_question(text):
    assert evaluate(text).category == "feature"
