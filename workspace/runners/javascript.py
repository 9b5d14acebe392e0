"""What JavaScript's runners share: a script in `package.json` starts them, often among other steps."""

import re
import shlex
from collections.abc import Iterable

from workspace.runners.runner import Runner

_SCRIPT_CALL = re.compile(r"(?:npm|pnpm|yarn|bun(?= run))(?: run)? ([\w:.-]+)")
_LAST_SCRIPT_CALL = re.compile(r"(?:^|&&)\s*(npm|pnpm|yarn|bun(?= run))(?: run)? ([\w:.-]+)( [^;&|<>#]*)?$")
_LAUNCHERS = r"(?:^|&&)\s*(?:\w+=\S+ |cross-env |npx |bunx |pnpm exec |yarn )*(?:\S*/)?"
_LINTER = re.compile(r"(?:eslint|standard|prettier|biome|oxlint|xo|tsc --noEmit)\b")


class ScriptRunner(Runner):
    """It takes test files as its last arguments, so `ScriptRunners` can narrow it."""

    # A pattern for the words that start it.
    program = ""
    # What makes it write a report, with a space in front.
    report_options = ""
    # What makes it end at its first failure.
    bail_option = ""

    def stop_early(self, words: list[str]) -> list[str] | None:
        if not self.bail_option or not re.match(rf"{_LAUNCHERS}(?:{self.program})\b", " ".join(words)):
            return None
        return [*words, self.bail_option]

    def ask_for_names(self, command: str, scripts: dict[str, str]) -> str | None:
        if not self.report_options or "--outputFile" in command:
            return None
        script, dashes = "", ""
        if call := _LAST_SCRIPT_CALL.search(command):
            manager, name, arguments = call.groups("")
            script = scripts.get(name, "")
            if script and manager == "pnpm":  # pnpm 9 refuses options after `pnpm test`.
                command = f"{command[: call.start(1)]}pnpm run {command[call.start(2) :]}"
            if script and manager == "npm" and not arguments.startswith(" --"):
                dashes = " --"
        if scripts and "NODE_OPTIONS" not in f"{script} {command}":
            return None  # The hook asks, unless that variable is replaced.
        last_step = re.search(rf"{_LAUNCHERS}(?:{self.program})\b[^;&|<>#]*$", script or command)
        if not last_step or re.search("--outputFile| -- ", f"{script} {last_step[0]}"):
            return None
        return command + dashes + self.report_options


class ScriptRunners:
    """Narrows a command at the one step of its scripts that starts any of these runners.

    Arguments to `npm test` reach the last command of its script, which is often not the runner."""

    def __init__(self, runners: Iterable[Runner], scripts: dict[str, str]) -> None:
        self._runners = [runner for runner in runners if isinstance(runner, ScriptRunner)]
        self._scripts = scripts
        programs = "|".join(runner.program for runner in self._runners)
        # The coverage tool is in no group: its threshold would fail on part of a suite.
        self._step = re.compile(
            r"(?P<variables>(?:\w+=\S+ )*)(?:(?:c8|nyc) (?:-\S+ )*)?"
            rf"(?P<call>(?:npx |bunx |pnpm exec |yarn (?:run )?)?(?:{programs})(?: [^;&|<>#]*)?)"
        )

    def recognise(self, command: str) -> bool:
        command, _ = self._split_report_options(command)
        return bool(_SCRIPT_CALL.fullmatch(command) or self._step.fullmatch(command))

    def narrow(self, command: str, targets: list[str]) -> str | None:
        command, report_options = self._split_report_options(command)
        builds, found = [], []
        for step in steps(command, self._scripts):
            if start := self._step.fullmatch(step):
                found.append(start)
            elif not found and not _LINTER.match(step):
                builds.append(step)
        if len(found) != 1:
            return None
        variables, call = found[0].group("variables", "call")
        # With Plug'n'Play there is no `node_modules`, and only yarn can find a package.
        if command.startswith("yarn ") and call.split()[0] not in ("yarn", "npx", "pnpm", *self._scripts):
            call = f"yarn {call}"
        files = shlex.join(target.partition("::")[0] for target in targets)
        return " && ".join([*builds, f"{variables}{call} {files}{report_options}"])

    def _split_report_options(self, command: str) -> tuple[str, str]:
        for runner in self._runners:
            if runner.report_options and command.endswith(runner.report_options):
                return command.removesuffix(runner.report_options).removesuffix(" --"), runner.report_options
        return command, ""


def steps(command: str, scripts: dict[str, str]) -> list[str]:
    """The commands that `command` chains with `&&`, with calls to package scripts spelt out."""
    found = []
    for step in map(str.strip, command.split("&&")):
        call = _SCRIPT_CALL.fullmatch(step)
        if not call or call[1] not in scripts:
            found.append(step)
            continue
        others = dict(scripts)
        script = others.pop(call[1])  # A script may call itself.
        if f"pre{call[1]}" in scripts:
            found += steps(scripts[f"pre{call[1]}"], others)
        found += steps(script, others)
    return found
