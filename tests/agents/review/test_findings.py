import pytest

from agents.review import parts
from agents.review.diff import read_diff
from agents.review.findings import Places, gather, reconcile
from schemas.replies import Issue, MergedIssue
from schemas.review import Outline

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
INJECTION = Issue("The name reaches the query unescaped.", "critical", "new.py", 11)
LEAK = Issue("A password is logged.", "critical", "new.py", 11)
NOISE = Issue("Rename this.", "info", "new.py", 10)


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
    finding = PLACES.check(Issue("x", "warning", file, line), ())
    assert finding.flags == (() if confirmed_as else ("unconfirmed",))
    assert (finding.file, finding.line) == (confirmed_as or (file, line))


def test_duplicates_merge_under_the_higher_severity_and_the_worst_come_first():
    again = Issue(INJECTION.description.lower(), "warning", "b/new.py", 11)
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
