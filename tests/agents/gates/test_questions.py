import pytest

from agents.gates.evaluate import evaluate
from agents.gates.settled import asked_topics
from agents.gates.topics import TOPICS

FILES = [
    "src/cart.py",
    "src/checkout.py",
    "src/invoices.py",
    "src/search.py",
    "web/app.tsx",
    "tests/test_cart.py",
]


def asked(text, **context):
    return [question.text for question in evaluate(text, **context).questions]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("improve the checkout page", "about the checkout page"),
        ("Mejora el buscador", "del buscador"),
        ("Implement the remaining endpoints", '"the remaining endpoints"'),
        ("Manda un correo cuando haga falta", "«cuando haga falta»"),
        ("Change the limit to something reasonable", '"reasonable"'),
        ("Déjalo como antes", "«como antes»"),
    ],
)
def test_the_first_question_uses_the_requests_own_words(text, words):
    assert words in asked(text)[0]


@pytest.mark.parametrize("text", ["make it better", "optimiza toda la app"])
def test_a_request_about_nothing_in_particular_is_offered_the_repositorys_parts(text):
    assert ("src/", "web/") in [question.options for question in evaluate(text, files=FILES).questions]


@pytest.mark.parametrize("text", ["improve the checkout page", "Mejora el buscador"])
def test_what_the_agents_can_find_out_is_not_asked(text):
    (question,) = asked(text, files=FILES)
    assert "bothers" in question or "molesta" in question


def test_a_spanish_clause_is_not_quoted_as_if_it_were_a_thing():
    questions = asked("Necesito que la app haga más cosas")
    assert questions and not any("app haga" in question for question in questions)


def test_a_file_that_does_not_exist_is_pointed_out_with_its_likely_match():
    first = evaluate("improve chekout.py", files=FILES).questions[0]
    assert "can't find chekout.py" in first.text and first.options == ("src/checkout.py",)


def test_a_clear_request_for_a_missing_file_goes_on_with_the_doubt_noted():
    result = evaluate("Fix add() in calc.py so that add(2, 3) returns 5", files=FILES)
    assert not result.questions and "calc.py is not in the repository" in result.confidence


def test_a_file_to_be_created_is_not_reported_missing():
    assert "repository" not in evaluate("Create tax.py with a vat(amount) function", files=FILES).confidence


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("improve the app", "Make the orders page load in under 1 s by paginating 50 per page"),
        ("no funciona", "al pulsar guardar en el perfil se borra el nombre; debería conservarlo"),
        ("optimiza toda la app", "Empieza por carrito.py: total() debe tardar menos de 50 ms"),
        ("It is all a bit off somehow. " * 300, "total() in cart.py should return 0 for an empty cart"),
    ],
    ids=["goal", "steps", "metric", "after a long request"],
)
def test_an_answer_with_real_detail_lets_the_request_go_on(text, answer):
    assert evaluate(text, answers=[answer], asked=asked(text)).action in ("pass", "note")


@pytest.mark.parametrize("answer", ["no idea", "just make it better", "yes", ""])
def test_an_empty_answer_gets_different_questions(answer):
    first = asked("improve the app")
    second = asked("improve the app", answers=[answer], asked=first)
    assert second and not set(first) & set(second)


def test_the_template_sent_back_blank_is_no_answer():
    assert asked("improve the app", answers=[evaluate("improve the app").reformulation])


@pytest.mark.parametrize("text", ["improve the app", "no funciona el login", "haz lo de siempre"])
def test_nothing_is_asked_twice_and_the_request_goes_on_when_questions_run_out(text):
    so_far = []
    for _ in range(6):
        so_far += asked(text, asked=so_far)
    assert so_far and len(so_far) == len(set(so_far))
    assert evaluate(text, asked=so_far).action == "note"


def test_what_memory_answers_is_not_asked():
    memory = "- Fast means a p95 under 200 ms."
    assert any("What number" in question for question in asked("make the search faster"))
    assert not any("What number" in question for question in asked("make the search faster", memory=memory))


def test_a_memory_line_with_no_figure_does_not_settle_the_metric():
    assert "What number" in asked("make the search faster", memory="- I like fast code.")[0]


def test_both_languages_have_the_same_topics_and_placeholders():
    def shape(lang):
        return {
            t: (w.about.count("{}"), bool(w.bare), len(w.options), "[" in w.blank)
            for t, w in TOPICS[lang].items()
        }

    assert shape("en") == shape("es")


@pytest.mark.parametrize("lang", ["en", "es"])
@pytest.mark.parametrize("words", ["", "the cart", "el carrito"])
def test_every_question_is_recognised_once_asked(lang, words):
    for topic, wording in TOPICS[lang].items():
        if question := wording.question(words):
            assert topic in asked_topics([question])
