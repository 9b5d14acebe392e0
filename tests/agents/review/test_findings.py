import pytest

from agents.review import parts
from agents.review.diff import read_diff
from agents.review.findings import Places, gather, reconcile
from agents.review.reproduction import reproducing
from schemas.replies import MergedIssue
from schemas.review import Outline, PanelIssue

DIFF = b"""diff --git a/old.py b/new.py
rename from old.py
rename to new.py
--- a/old.py
+++ b/new.py
@@ -10,3 +10,3 @@
 a
-b
+c
 d
diff --git a/gone.py b/gone.py
deleted file mode 100644
--- a/gone.py
+++ /dev/null
@@ -1,2 +0,0 @@
-a
-b
diff --git a/run.sh b/run.sh
old mode 100644
new mode 100755
"""
PLACES = Places(Outline(tuple(parts.outlined(file, None) for file in read_diff(DIFF))))
INJECTION = PanelIssue("The name reaches the query unescaped.", "critical", "new.py", 11)
LEAK = PanelIssue("A password is logged.", "critical", "new.py", 11)
NOISE = PanelIssue("Rename this.", "info", "new.py", 10)


@pytest.mark.parametrize(
    ("file", "line", "confirmed_as"),
    [
        ("new.py", 10, ("new.py", 10)),
        ("b/new.py", 12, ("new.py", 12)),
        ("./old.py", 11, ("new.py", 11)),
        ("gone.py", 2, ("gone.py", 2)),
        ("run.sh", 1, ("run.sh", None)),
        *(
            (file, line, None)
            for file, line in [("new.py", 9), ("new.py", 13), ("gone.py", 3), ("new.py", -1)]
        ),
        ("other.py", 11, None),
        (None, None, None),
    ],
)
def test_a_place_is_confirmed_only_if_the_change_shows_it(file, line, confirmed_as):
    finding = PLACES.check(PanelIssue("x", "warning", file, line), ())
    assert finding.flags == (() if confirmed_as else ("unconfirmed",))
    assert (finding.file, finding.line) == (confirmed_as or (file, line))


def test_duplicates_merge_under_the_higher_severity_and_the_worst_come_first():
    again = PanelIssue(INJECTION.description.lower(), "warning", "b/new.py", 11)
    found = gather(PLACES, [("quality", [NOISE, again]), ("security", [INJECTION, LEAK])])
    assert [(f.description, f.severity, f.found_by) for f in found] == [
        (INJECTION.description, "critical", ("quality", "security")),
        (LEAK.description, "critical", ("security",)),
        (NOISE.description, "info", ("quality",)),
    ]


def said(description="Merged.", severity="critical", line=11, sources=None, file="new.py"):
    return MergedIssue(description, sources, severity, file, line)


@pytest.mark.parametrize(
    ("issues", "disputed", "total"),
    [
        ([], [INJECTION, LEAK], 2),
        ([said(sources=(1, 2))], [], 1),
        ([said(sources=(2, 99, 0))], [INJECTION], 2),
        ([said("The password is logged in clear.")], [INJECTION], 2),
        ([said(LEAK.description, line=12), said("SQL injection through the name.")], [], 2),
        ([said("Something else.", line=12)], [INJECTION, LEAK], 3),
        ([said(severity="info", sources=(1, 2))], [INJECTION, LEAK], 2),
        ([said(sources=(1, 2), line=500)], [INJECTION, LEAK], 3),
        ([said(sources=(1, 2), file="gone.py", line=1)], [INJECTION, LEAK], 3),
    ],
)
def test_the_synthesis_cannot_lose_a_critical_finding(issues, disputed, total):
    found = gather(PLACES, [("security", [INJECTION, LEAK, NOISE])])
    report, left_out = reconcile(PLACES, found, len(found), issues)
    put_back = [(finding.description, finding.severity) for finding in report if "disputed" in finding.flags]
    assert put_back == [(issue.description, "critical") for issue in disputed]
    assert (len(report), left_out) == (total, 1)


def test_findings_that_the_synthesis_had_no_room_for_stand_as_they_are():
    found = gather(PLACES, [("security", [INJECTION, LEAK, NOISE])])
    report, left_out = reconcile(PLACES, found, 1, [said(sources=(1,))])
    assert (report[1:], left_out) == (found[1:], 0)


RUN = "python3 -c 'import new; new.find(\"\")'"
CRASH = PanelIssue("An empty name raises IndexError.", "warning", "new.py", 11, RUN)


@pytest.mark.parametrize(
    ("description", "command", "counts"),
    [
        ("It raises.", RUN, RUN),
        ("It raises.", f" {RUN}\n", RUN),
        (f"`{RUN}` raises.", None, RUN),
        (f"Reproduced with {RUN}: it raises.", "", RUN),
        (f"It raises:\n```sh\n$ {RUN}\n```", None, RUN),
        ("I ran `pytest` and it fails.", None, "pytest"),
        ("Reproduced.", None, None),
        ("Reproduced.", "python3 other.py", None),
        ("It returns `true` for tools that are false.", None, None),
        ("`make test TESTS=one` fails.", None, None),
        ("make test-all fails.", None, None),
        (f"I could not reproduce it with `{RUN}`.", None, None),
        (f"No pude reproducirlo con `{RUN}`.", None, None),
    ],
)
def test_a_finding_is_reproduced_only_by_a_command_that_was_run(description, command, counts):
    issue = PanelIssue(description, "warning", None, None, command)
    assert reproducing(issue, [RUN, "true", "ls", "pytest", "make test", " "]) == counts
    assert reproducing(issue, []) is None


def test_a_twin_that_was_reproduced_lends_its_proof_to_the_more_severe_one():
    graver = PanelIssue(CRASH.description, "critical", "new.py", 11)
    found = gather(PLACES, [("security", [INJECTION, graver]), ("quality", [CRASH])])
    assert [(f.severity, f.command) for f in found] == [("critical", RUN), ("critical", None)]


@pytest.mark.parametrize(
    ("issues", "first", "flags"),
    [
        ([], CRASH.description, ("reproduced", "disputed")),
        ([said("Reworded.", "warning", sources=(1,))], "Reworded.", ("reproduced",)),
        ([said(INJECTION.description), said("It raises.", "critical")], "It raises.", ("reproduced",)),
        ([said(INJECTION.description)], CRASH.description, ("reproduced",)),
        (
            [said("Elsewhere.", sources=(1,), file="gone.py", line=1)],
            CRASH.description,
            ("reproduced", "disputed"),
        ),
    ],
)
def test_the_synthesis_can_neither_lose_a_reproduction_nor_give_it_to_another_fault(issues, first, flags):
    found = gather(PLACES, [("security", [INJECTION]), ("quality", [CRASH])])
    report, _ = reconcile(PLACES, found, len(found), issues)
    assert (report[0].description, report[0].flags, report[0].command) == (first, flags, RUN)
    assert report[1:] and not any(finding.command for finding in report[1:])
