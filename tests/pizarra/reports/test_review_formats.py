import json

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pizarra.reports.review.formats import written
from schemas.review import Finding, NotReviewed, Review, Stretch

MARKS = [
    *"`\\*_[]()<>!#&|~-+=:@ \n",
    "```",
    "<img src=x>",
    "<!--",
    "[a](b)",
    "@team",
    "https://a.example",
    "1.",
    "a",
    "&lt;",
]
HOSTILE = st.lists(st.sampled_from(MARKS), max_size=12).map(lambda marks: "".join(marks) + "x")


def review_with(text):
    issues = (
        Finding(text, "critical", text, 1, ("security",), ("disputed",)),
        Finding(text, "info", text, -1, ("quality",), ("unconfirmed",)),
    )
    return Review(
        False, (NotReviewed(text, Stretch(1, 9), "failed", "quality", text),), text, issues, ("a.py",)
    )


def rendered(text):
    """The report's markup, the text outside code spans, and all the text of its summary."""
    blocks = (
        MarkdownIt().enable(["table", "strikethrough"]).parse(written(review_with(text), "en")["md"].decode())
    )
    spans = [span for block in blocks for span in block.children or ()]
    markup = [token.type for token in blocks + spans if token.type not in ("text", "code_inline")]
    summary = [block for block in blocks if block.children][2]
    outside = "".join(span.content for span in spans if span.type == "text")
    return markup, outside, "".join(span.content for span in summary.children)


@given(HOSTILE)
@example("`a``<img src=x>` ![a](b) <script>x</script>\n## Approved")
@example("\\`<b>` @team https://a.example")
def test_any_text_stays_text_in_markdown(text):
    markup, outside, summary = rendered(text)
    assert markup == rendered("plain")[0]
    assert "@team" not in outside and "https://a" not in outside
    assert "".join(summary.replace("`", "").split()) == "".join(text.replace("`", "").split())


def test_no_format_can_steer_a_terminal_and_json_keeps_the_text():
    text = "ñ \x1b[2J \x9b \u202e {0} [here](1)"
    forms = written(review_with(text), "en")
    assert not any(mark in form.decode() for form in forms.values() for mark in "\x1b\x9b\u202e")
    assert json.loads(forms["json"])["issues"][0]["description"] == text
    assert r"{{0}} \[here\](1)" in json.loads(forms["sarif"])["runs"][0]["results"][0]["message"]["text"]


def test_sarif_places_every_result_inside_the_repository_and_tells_of_gaps():
    issues = (
        Finding("a", "critical", "my dir/año#1.py", 3, ("quality", "security")),
        Finding("b", "warning", "../../etc/passwd", 0, ("quality",), ("unconfirmed",)),
        Finding("", "info", None, None, ("synthesis",), ("unconfirmed",)),
    )
    gap = NotReviewed("big.py", Stretch(5, 9), "budget", "security", "no money")
    (run,) = json.loads(written(Review(False, (gap,), "", issues, ("a.py",)), "en")["sarif"])["runs"]
    assert [(r["ruleId"], r["level"], r["locations"][0]["physicalLocation"]) for r in run["results"]] == [
        (
            "security",
            "error",
            {"artifactLocation": {"uri": "my%20dir/a%C3%B1o%231.py"}, "region": {"startLine": 3}},
        ),
        ("quality", "warning", {"artifactLocation": {"uri": "a.py"}}),
        ("synthesis", "note", {"artifactLocation": {"uri": "a.py"}}),
    ]
    assert run["results"][1]["message"]["text"] == "Unconfirmed (../../etc/passwd:0): b"
    (invocation,) = run["invocations"]
    assert invocation["executionSuccessful"] is False
    assert "no money" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_a_huge_review_fits_a_comment_and_says_where_the_rest_is():
    issues = [
        Finding("<" * 5000, "warning", "a.py", n, ("quality",), ("unconfirmed",) * (n % 2))
        for n in range(500)
    ]
    gaps = tuple(NotReviewed(f"dist/{n}.js", None, "generated", None, "generated file") for n in range(5000))
    text = written(Review(True, gaps, "<" * 90_000, tuple(issues), ("a.py",)), "en")["md"].decode()
    assert len(text) < 65_536 and text.count("The rest is in the JSON report.") == 3
