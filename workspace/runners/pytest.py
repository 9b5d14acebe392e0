"""pytest. The sandbox's environment asks it for a JUnit report; its log names only the failures."""

import configparser
import tomllib

from workspace.runners.project import Project
from workspace.runners.runner import Case, Log, Runner, find, program_names

_MAY_MENTION_IT = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
_OWN_FILES = ("conftest.py", "pytest.ini", "pytest.toml")
_TAKES_A_PATH = {"-c", "-k", "-m", "-p", "--confcutdir", "--cov", "--deselect", "--ignore", "--rootdir"}


class Pytest(Runner):
    logs_only_failures = True
    summary_lines = (r"^(?:=+ )?((?:\d+ [a-z ]+?, )*\d+ [a-z ]+?) in [\d.]+s",)
    error_lines = (r"^INTERNALERROR>",)
    low_coverage_lines = (r"^FAIL Required test coverage", r"^Coverage failure: ")

    def detect(self, project: Project) -> str | None:
        if not project.python_tests or not _is_needed(project):
            return None
        if "uv.lock" in project.locks:
            return "uv run pytest -q"
        return "python3 -m pytest -q"

    def narrow(self, words: list[str], targets: list[str]) -> list[str] | None:
        names = program_names(words)
        if "pytest" not in names:
            return None
        start = len(names) - names[::-1].index("pytest")
        # A folder named in the command would bring the whole suite back.
        folders = {"."} | {target.partition("/")[0] for target in targets}
        kept = words[:start]
        for at in range(start, len(words)):
            if words[at - 1] in _TAKES_A_PATH or words[at].partition("/")[0] not in folders:
                kept.append(words[at])
        return kept + targets

    def stop_early(self, words: list[str]) -> list[str] | None:
        if "pytest" not in program_names(words):
            return None
        return [*words, "-x"]

    def read_cases(self, log: Log) -> list[Case]:
        names = find(r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$", log.text)
        return [Case(name, "failed") for name in names]

    def settings(self, manifest: str, text: str, command: str) -> object:
        if manifest == "pyproject.toml":
            return tomllib.loads(text).get("tool", {}).get("pytest") or None
        if manifest == "setup.cfg":
            parser = configparser.RawConfigParser(strict=False)
            parser.read_string(text)
            if "tool:pytest" in parser:
                return dict(parser["tool:pytest"])
        return None


def _is_needed(project: Project) -> bool:
    """It is, unless nothing mentions it and the tests are all unittest's."""
    for name in _MAY_MENTION_IT:
        if "pytest" in project.text(name):
            return True
    for path in project.files:
        if path.endswith(_OWN_FILES):
            return True
    for path in project.python_tests[:10]:
        text = project.text(path)
        if "TestCase" not in text or find(r"^def test|pytest", text):
            return True
    return False
