"""Reads a Makefile's test target. Make is not asked, as even `make -n` runs parts of the file."""

import re
from dataclasses import dataclass, field

from workspace.runners.declared.steps import UNKNOWN, Step, of_script
from workspace.runners.project import Project

_TARGETS = ("test", "tests", "check")
_VARIABLE = re.compile(r"(export\s+)?([\w.-]+)\s*([:?+!]*)=\s*(.*)")
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?(?![:=])([^;#]*)(?:;(.*))?(?:#.*)?")
_REFERENCE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]")
_MAX_DEPTH, _MAX_LENGTH = 8, 10_000


@dataclass
class Makefile:
    variables: dict[str, str] = field(default_factory=lambda: {"MAKE": "make", "CURDIR": "."})
    exported: list[str] = field(default_factory=list)
    prerequisites: dict[str, list[str]] = field(default_factory=dict)
    recipes: dict[str, list[str]] = field(default_factory=dict)

    @property
    def target(self) -> str | None:
        return next((name for name in _TARGETS if name in self.recipes), None)

    def steps(self, target: str, seen: set[str]) -> list[Step]:
        """What `make TARGET` would run, with the targets that are not in `seen` yet."""
        if target in seen:
            return []
        seen.add(target)
        steps = []
        for prerequisite in self.prerequisites.get(target, []):
            steps += self.steps(prerequisite, seen)
        env = {name: self._expand(f"$({name})").replace("$", UNKNOWN) for name in self.exported}
        for line in self.recipes.get(target, []):
            steps += of_script(self._expand(line).lstrip("@+- \t").replace("$$", "$"), env)
        return steps

    def _expand(self, text: str) -> str:
        for _ in range(_MAX_DEPTH):
            if len(text) > _MAX_LENGTH:
                return UNKNOWN
            text = _REFERENCE.sub(lambda found: self.variables.get(found[1], ""), text)
        return text


def read(project: Project) -> Makefile:
    text = project.text("GNUmakefile") or project.text("makefile") or project.text("Makefile")
    found = Makefile()
    targets: list[str] = []
    for line in re.sub(r"\\\r?\n\s*", " ", text).splitlines():
        if line.startswith("\t"):
            for target in targets:
                found.recipes[target].append(line)
        elif variable := _VARIABLE.fullmatch(line.partition("#")[0].strip()):
            export, name, operator, value = variable.groups()
            if operator == "+":
                value = f"{found.variables.get(name, '')} {value}"
            found.variables[name] = UNKNOWN if operator == "!" else value
            if export:
                found.exported.append(name)
        elif rule := _RULE.fullmatch(line):
            targets = rule[1].split()
            for target in targets:
                found.prerequisites.setdefault(target, []).extend(rule[2].split())
                found.recipes.setdefault(target, []).extend(filter(None, [rule[3]]))
    return found
