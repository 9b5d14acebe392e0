"""pytest. The sandbox's environment asks it for a JUnit report; its log names only the failures."""

import configparser
import tomllib

from workspace.runners.runner import Case, Log, Runner, find, program_names

_TAKES_A_PATH = {"-c", "-k", "-m", "-p", "--confcutdir", "--cov", "--deselect", "--ignore", "--rootdir"}


class Pytest(Runner):
    logs_only_failures = True
    summary_lines = (r"^(?:=+ )?((?:\d+ [a-z ]+?, )*\d+ [a-z ]+?) in [\d.]+s",)
    error_lines = (r"^INTERNALERROR>",)
    low_coverage_lines = (r"^FAIL Required test coverage", r"^Coverage failure: ")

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
