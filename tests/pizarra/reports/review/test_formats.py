import json

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pizarra.reports.review.formats import written
from schemas.review import Finding, NotReviewed, Review, Stretch
from tests.agents.review import scene
from tests.support.tokens import TOKENS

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
        Finding(text, "info", text, 2, ("quality",), ("reproduced",), text),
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


def adding(*lines, start=1):
    header = f"--- a/a.py\n+++ b/a.py\n@@ -0,0 +{start},{len(lines)} @@\n"
    return (header + "".join(f"+{line}\n" for line in lines)).encode()


def test_no_format_repeats_a_secret_from_the_diff_whole_or_in_part():
    token = TOKENS["aws"]
    diff = adding(
        f'KEY_ID = "{token}"', 'DB_PASSWORD = "tuliptree"', 'token = "access_token"', "pwd = read(1)"
    )
    said = (
        f"{token}, or ...{token[-10:]}, and tuliptree; DB_PASSWORD, access_token and read(1) in {'3f78' * 10}"
    )
    forms = written(review_with(said), "en", diff)
    cleaned = (
        f"[secret], or ...[secret], and [secret]; DB_PASSWORD, access_token and read(1) in {'3f78' * 10}"
    )
    assert json.loads(forms["json"])["issues"][0]["description"] == cleaned
    review = Review(True, (), said, (Finding(said, "critical", "a.py", 1, ("security",)),), ("a.py",))
    for form in written(review, "en", diff).values():
        assert token[-10:].encode() not in form and b"tuliptree" not in form


def test_the_review_command_prints_no_token(world):
    token = TOKENS["github"]
    scene.set_up(world, {"users.py": f'TOKEN = "{token}"\nPASSWORD = "tuliptree"\n'})
    found = scene.issue(f"{token} and tuliptree are in the code.", "critical", line=1)
    world.roles.update(security=scene.finds(found), synthesis=scene.merges(found))
    assert scene.review(world, code=3)["issues"][0]["description"] == "[secret] and [secret] are in the code."
    assert not any(token in path.read_text() for path in (world.board / "outbox").iterdir())


def test_sarif_tells_findings_on_one_line_apart_and_knows_them_after_a_move():
    def run(line, *said):
        issues = tuple(Finding(text, "warning", "a.py", line, ("security",)) for text in said)
        form = written(Review(True, (), "", issues, ("a.py",)), "en", adding("run(name)", start=line))[
            "sarif"
        ]
        return json.loads(form)["runs"][0]

    first, moved = run(1, "Injection.", "No login."), run(9, "A quote ends it.", "Anyone may call it.")
    marks = [
        [r["partialFingerprints"]["primaryLocationLineHash"] for r in one["results"]]
        for one in (first, moved)
    ]
    assert marks[0] == marks[1] and len(set(marks[0])) == 2
    for rule in first["tool"]["driver"]["rules"]:
        assert all(rule[part]["text"] for part in ("shortDescription", "fullDescription", "help"))
