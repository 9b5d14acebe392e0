"""JUnit XML, which pytest and vitest are asked for, and which any runner may leave."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from workspace.runners import node
from workspace.runners.runner import SUBTEST, Case, CaseState, Report, Runner, relative

_NODE_TOTALS = re.compile(rb"<!-- fail (\d+) -->")


class JUnit(Runner):
    report_name = "*"
    own_reports = ("junit*.xml", "report.xml", "*/junit*.xml", "target/surefire-reports/TEST-*.xml")

    def read_report(self, path: Path, project: Path) -> Report:
        from junitparser import JUnitXml  # Late: most commands of the CLI read no report.

        report, root = Report(), JUnitXml.fromfile(str(path))._elem
        node_totals = _NODE_TOTALS.search(path.read_bytes()[-1000:])
        # At any depth: node puts a test that is in no suite straight under the root.
        for element in root.iter("testcase"):
            group, own_name = element.get("classname", ""), element.get("name", "")
            file = element.get("file", "").removeprefix("./")
            if file.startswith("/"):
                file = relative(file, project)
            name, state = _full_name(group, own_name, project), _state(element)
            if node_totals:
                report.cases += [case._replace(file=file) for case in node.cases_of(own_name, state, project)]
                continue
            report.cases.append(Case(name, state, file))
            report.more_failures += max(len(_failures(element)) - 1, 0)
            for _ in filter(_is_of_a_subtest, element.findall("skipped")):
                report.cases.append(Case(name + SUBTEST, "skipped", file))
        if node_totals:
            _add_parents(report, root, int(node_totals[1]))
        return report


def _state(case: Element) -> CaseState:
    """A failure outweighs a skip, since each may be a subtest's. node's `todo` is meant to fail."""
    failures, skips = _failures(case), case.findall("skipped")
    if failures and not any(skip.get("type") == "todo" for skip in skips):
        is_a_file = case.get("classname", "") == case.get("name", "")
        if is_a_file or any(one.get("message") == "collection failure" for one in failures):
            return "unloaded"
        return "failed"
    if all(map(_is_of_a_subtest, skips)):
        return "passed"
    return "skipped"


def _failures(case: Element) -> list[Element]:
    return case.findall("failure") + case.findall("error")


def _is_of_a_subtest(skip: Element) -> bool:
    """The sandbox's pytest plugin marks them."""
    return skip.get("message", "").startswith("(subtest) ")


def _add_parents(report: Report, root: Element, failed: int) -> None:
    """node writes a test that has subtests as a suite, and only its total shows its own failure."""
    for suite in root.iter("testsuite"):
        if any(_state(case) == "failed" for case in suite.iter("testcase")):
            report.more_failures += 1
        else:
            report.cases.append(Case(suite.get("name", ""), "passed"))
    named = sum(case.state in ("failed", "unloaded") for case in report.cases)
    report.unnamed_failure = failed > named + report.more_failures


def _full_name(group: str, name: str, project: Path) -> str:
    """pytest's own id where the group is a Python file, so that the name can be pasted into a command."""
    parts = _from_the_project(group.split("."), project)
    for end in range(len(parts), 0, -1):
        file = "/".join(parts[:end]) + ".py"
        if len(file) < 250 and (project / file).is_file():
            return "::".join([file, *parts[end:], name])
    if group:
        return f"{group}::{name}"
    return name


def _from_the_project(parts: list[str], project: Path) -> list[str]:
    """Settings in a folder above the project make pytest start its names from there."""
    for depth in range(1, len(parts)):
        if tuple(parts[:depth]) == project.parts[-depth:] and not (project / parts[0]).is_dir():
            return parts[depth:]
    return parts
