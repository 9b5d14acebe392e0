"""JUnit XML, which pytest and vitest are asked for, and which any runner may leave."""

from pathlib import Path

from workspace.runners.runner import Case, CaseState, Report, Runner, relative


class JUnit(Runner):
    report_name = "*"
    own_reports = ("junit*.xml", "report.xml", "*/junit*.xml", "target/surefire-reports/TEST-*.xml")

    def read_report(self, path: Path, project: Path) -> Report:
        from junitparser import JUnitXml  # Late: most commands of the CLI read no report.

        report = Report()
        for suite in JUnitXml.fromfile(str(path)):
            for case in suite:
                group, own_name = case.classname or "", case.name or ""
                file = case._elem.get("file", "").removeprefix("./")
                if file.startswith("/"):
                    file = relative(file, project)
                state: CaseState = "failed"
                if case.is_skipped:
                    state = "skipped"
                elif case.is_passed:
                    state = "passed"
                elif group == own_name or any(one.message == "collection failure" for one in case.result):
                    state = "unloaded"
                report.cases.append(Case(_full_name(group, own_name, project), state, file))
        return report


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
