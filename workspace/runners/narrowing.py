"""Turns the test command into one that runs some test files only."""

import json
import re
import shlex

# Words are split and quoted again, which would change the meaning of these.
_SHELL = re.compile(r"""[;&|<>`$()\n#*~]|^\s*(\w+=\S*\s+)*\w+=['"]""")
_TAKES_A_PATH = {"-c", "-k", "-m", "-p", "--confcutdir", "--cov", "--deselect", "--ignore", "--rootdir"}
_SCRIPT_CALL = re.compile(r"(?:npm|pnpm|yarn)(?: run)? ([\w:.-]+)")
_NODE_RUNNER = re.compile(
    r"(?P<variables>(?:\w+=\S+ )*)(?:(?:c8|nyc) (?:-\S+ )*)?"
    r"(?P<runner>(?:npx |pnpm exec |yarn (?:run )?)?"
    r"(?:vitest|jest|mocha|borp|ava|(?:node|tsx) (?:\S+ )*--test)(?: [^;&|<>#]*)?)"
)
_LINTER = re.compile(r"(?:eslint|standard|prettier|biome|oxlint|xo|tsc --noEmit)\b")
VITEST_REPORT = ' --reporter=default --reporter=junit --outputFile.junit="$PIZARRA_JUNIT"'


def narrowed(command: str, targets: list[str], package: str = "") -> str | None:
    """None if this runner cannot be narrowed safely. `package` is the text of `package.json`."""
    if command.endswith(VITEST_REPORT):
        plain = narrowed(command.removesuffix(VITEST_REPORT).removesuffix(" --"), targets, package)
        return plain and plain + VITEST_REPORT
    if _SCRIPT_CALL.fullmatch(command) or _NODE_RUNNER.fullmatch(command):
        chain = steps(command, known := scripts(package))
        if command.startswith("yarn "):
            chain = [_by_yarn(step, known) for step in chain]
        return _node(chain, [target.partition("::")[0] for target in targets])
    try:
        words = [] if _SHELL.search(command) else shlex.split(command)
    except ValueError:
        return None
    names = [word.rpartition("/")[2] for word in words]
    if "pytest" in names:
        return _pytest(words, len(names) - names[::-1].index("pytest"), targets)
    if "unittest" in names and "discover" not in names:
        dotted = [re.sub(r"(\.py)?::|/", ".", t) if "::" in t else t for t in targets]
        return shlex.join(words + dotted) if all(".py" in target for target in targets) else None
    if "unittest" in names and len(targets) == 1 and targets[0].endswith(".py"):
        return shlex.join([*words, "-p", targets[0].rpartition("/")[2]])
    if names[:2] == ["go", "test"]:
        packages = {"./" + re.sub(r"/?[^/]*\.go(::.*)?$", "", target) for target in targets}
        return shlex.join([word for word in words if word != "./..."] + sorted(packages))
    crates = [re.fullmatch(r"tests/([\w-]+)\.rs", target) for target in targets]
    if names[:2] == ["cargo", "test"] and all(crates):
        return shlex.join(words[:2] + [f"--test={crate[1]}" for crate in crates if crate] + words[2:])
    return None


def scripts(package: str) -> dict[str, str]:
    try:
        return {name: text for name, text in json.loads(package)["scripts"].items() if isinstance(text, str)}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def steps(command: str, known: dict[str, str]) -> list[str]:
    """The commands that `command` chains with `&&`, with calls to package scripts spelt out."""
    found = []
    for step in map(str.strip, command.split("&&")):
        if (call := _SCRIPT_CALL.fullmatch(step)) and (name := call[1]) in known:
            others = {other: text for other, text in known.items() if other != name}
            found += steps(known[f"pre{name}"], others) if f"pre{name}" in known else []
            found += steps(known[name], others)
        else:
            found.append(step)
    return found


def _by_yarn(step: str, known: dict[str, str]) -> str:
    """With Plug'n'Play there is no `node_modules`, and only yarn can find a package."""
    found = _NODE_RUNNER.fullmatch(step)
    if not found or found["runner"].split()[0] in ("yarn", "npx", "pnpm", *known):
        return step
    return f"{found['variables']}yarn {found['runner']}"


def _pytest(words: list[str], start: int, targets: list[str]) -> str:
    # A folder named in the command would bring the whole suite back.
    folders = {".", *(target.partition("/")[0] for target in targets)}
    pairs = zip(words[start - 1 :], words[start:], strict=False)
    tail = [word for last, word in pairs if last in _TAKES_A_PATH or word.partition("/")[0] not in folders]
    return shlex.join(words[:start] + tail + targets)


def _node(chain: list[str], targets: list[str]) -> str | None:
    """Arguments to `npm test` reach the last command of its script, which is often not the runner."""
    runners = [(at, found) for at, step in enumerate(chain) if (found := _NODE_RUNNER.fullmatch(step))]
    if len(runners) != 1:
        return None
    at, found = runners[0]
    builds = [step for step in chain[:at] if not _LINTER.match(step)]
    # The coverage tool is left out: its threshold would fail on part of a suite.
    return " && ".join([*builds, f"{found['variables']}{found['runner']} {shlex.join(targets)}"])
