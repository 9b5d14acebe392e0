"""Maven and Gradle, which leave a JUnit file for each class in each module, unasked."""

import posixpath
import re
from collections.abc import Collection
from pathlib import Path

from workspace.runners.junit import JUnit
from workspace.runners.runner import Report, Runner, program_names

_MANIFESTS = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_REPORTS = ("target/*-reports/TEST-*.xml", "build/test-results/*/TEST-*.xml")
# The classes that surefire runs by default. `-Dtest` would make it run any other too.
_UNIT_TEST = re.compile(r"(?:.*/)?src/test/\w+/((?:\w+/)*(?:Test\w*|\w*Tests?|\w*TestCase))\.(?:java|kt)")


def report_globs(files: Collection[str]) -> list[tuple[str, str]]:
    """Each module's folder, with a glob for its reports."""
    modules = {posixpath.dirname(path) for path in files if posixpath.basename(path) in _MANIFESTS}
    if modules:
        # A Gradle module needs no build file of its own.
        modules.update(path.partition("/src/")[0] for path in files if "/src/" in path)
    return [(module, pattern) for module in sorted(modules) for pattern in _REPORTS]


class Jvm(Runner):
    report_name = "TEST-*.xml"
    error_lines = (
        r"^\[ERROR\] Failed to execute goal (?!\S*(?:surefire|failsafe))",
        r"^\[ERROR\] .*The forked VM terminated",
        r"^Execution failed for task .*\n(?!> There were failing tests)",
    )

    def narrow(self, words: list[str], targets: list[str]) -> list[str] | None:
        """Not Gradle, whose filter fails in each module that has no such test."""
        if not _is_maven(words) or any(word.startswith("-Dtest=") for word in words):
            return None
        classes = []
        for target in targets:
            found = _UNIT_TEST.fullmatch(target)
            if not found:
                return None
            classes.append(found[1].rpartition("/")[2])
        return [*words, f"-Dtest={','.join(classes)}", "-Dsurefire.failIfNoSpecifiedTests=false"]

    def stop_early(self, words: list[str]) -> list[str] | None:
        if _is_maven(words):
            return [*words, "-Dsurefire.skipAfterFailureCount=1"]
        return None

    def read_report(self, path: Path, project: Path) -> Report:
        """A name starts with its module, since two modules may have a class of the same name."""
        report, prefix = JUnit().read_report(path, project), ""
        if found := re.match(rf"{re.escape(str(project))}/(.+)/(?:target|build)/", str(path)):
            prefix = f"{found[1]}::"
        report.cases = [case._replace(name=prefix + case.name.removesuffix("()")) for case in report.cases]
        return report


def _is_maven(words: list[str]) -> bool:
    return program_names(words)[:1] in (["mvn"], ["mvnw"]) and "test" in words
