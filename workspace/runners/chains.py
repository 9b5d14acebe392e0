"""In a command such as `a && b`, a known failure in `a` would keep `b` from ever running."""

import re

from workspace.runners import javascript

_FAILED = "[A step of the command failed.]"
# From 126 up, the step could not start or was killed, and no known failure explains that.
_ON_FAILURE = (
    f"pizarra_code=0; pizarra_failed() {{ pizarra_code=$?; printf '\\n{_FAILED}\\n'; "
    "[ $pizarra_code -lt 126 ] || exit $pizarra_code; }"
)
_TOKEN = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|&&|\|\||[<>]&|\[\[|[()&;#`'"\n]""", re.DOTALL)
_MORE_THAN_A_CHAIN = ("||", "[[", "&", ";", "#", "`", "'", '"', "\n")
# Later steps depend on these, and no test fails in them.
_PREPARES = re.compile(
    r"(cd|pushd|source|\.|export|test|\[)\s|.*\s(install|add)\s|(?!.*test).*\b(install|sync|build|tsc|cmake)\b"
)
_RUNS_TESTS = re.compile(r"test\b|\b(jest|mocha|ava|tap|tox|nox)\b")
_STOPS_EARLY = re.compile(r"\s(--bail|--?fail-?fast)(?!=(0|false))\b")
_PYTEST_STOPPED = re.compile(r"!+ (xdist\S+ )?stopping after \d+ failures !+")


def going_on(command: str) -> str:
    """`command`, made to run its later steps after a failed one. It still fails if any of them does."""
    *before, last = _steps(command)
    if all(map(_PREPARES.match, before)):
        return command
    chain = [step if _PREPARES.match(step) else f"{{ {step} || pizarra_failed; }}" for step in before]
    return f"{_ON_FAILURE}\n{' && '.join([*chain, last])} || pizarra_failed\nexit $pizarra_code"


def failed_steps(output: str) -> list[str]:
    """Of a command that was made to go on, the output that leads up to each failure."""
    return output.split(_FAILED)[:-1]


def may_be_cut_short(command: str, scripts: dict[str, str], output: str) -> bool:
    """Whether a failed test may have kept others from running."""
    if _PYTEST_STOPPED.search(output):
        return True
    for step in _steps(command) if failed_steps(output) else [command]:
        inner = [one.lstrip("( ") for one in javascript.steps(step, scripts)]
        suites = [one for one in inner if _RUNS_TESTS.search(one) and not _PREPARES.match(one)]
        if len(suites) > 1 or any(map(_STOPS_EARLY.search, suites)):
            return True
    return False


def _steps(command: str) -> list[str]:
    """Those that `&&` joins outside quotes and parentheses. Anything more intricate is one step."""
    command = command.strip()
    steps, start, depth = [], 0, 0
    for token in _TOKEN.finditer(command):
        if token[0] == "(":
            depth += 1
        elif token[0] == ")":
            depth -= 1
        elif depth == 0 and token[0] in _MORE_THAN_A_CHAIN:
            return [command]
        elif depth == 0 and token[0] == "&&":
            steps.append(command[start : token.start()].strip())
            start = token.end()
    steps.append(command[start:].strip())
    if depth or any(step.startswith(("exec ", "exit", "set ")) for step in steps):
        return [command]
    return steps
