"""Reads the test session of noxfile.py from its syntax tree. None of it is run."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from workspace.runners.declared import python_steps
from workspace.runners.declared.candidate import Candidate, Needs
from workspace.runners.declared.steps import UNKNOWN, Step
from workspace.runners.project import Project

_USUAL_NAMES = ("test", "tests", "unit", "pytest")


@dataclass
class _Session:
    """`names` holds the variables so far, each as the words that it would add to a command."""

    names: dict[str, list[str]] = field(default_factory=dict)
    tables: dict[str, dict[str, str]] = field(default_factory=dict)
    folder: str = "."

    def follow(self, body: list[ast.stmt]) -> list[Step]:
        steps = []
        for statement in body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    self.names[name] = self._words(value)
                    self.tables[name] = self._table(value)
                case ast.AugAssign(target=ast.Name(id=name), value=value):
                    self.names[name] = self.names.get(name, [UNKNOWN]) + self._words(value)
                case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method)) as call):
                    steps += self._call(ast.unparse(owner), method, call)
                case ast.With(items=[ast.withitem(ast.Call(ast.Attribute(attr="chdir"), args=place))]):
                    before, self.folder = self.folder, "".join(self._words(*place))
                    steps += self.follow(statement.body)
                    self.folder = before
                case ast.With() | ast.Try():
                    steps += self.follow(statement.body)
                case ast.If():
                    steps += self._branch(statement)
        return steps

    def _branch(self, choice: ast.If) -> list[Step]:
        """A condition marks the special case, unless only that case runs tests."""
        if ast.unparse(choice.test) == "not session.posargs":
            return self.follow(choice.body)
        usual = self.follow(choice.orelse)
        if any(map(python_steps.is_test, usual)) or ast.unparse(choice.test) == "session.posargs":
            return usual
        special = _Session(dict(self.names), dict(self.tables), self.folder).follow(choice.body)
        if any(map(python_steps.is_test, special)):
            return special
        return usual

    def _call(self, owner: str, method: str, call: ast.Call) -> list[Step]:
        words = self._words(*call.args)
        if method in ("append", "extend") and owner in self.names:
            self.names[owner] = self.names[owner] + words
        elif method in ("chdir", "cd"):
            self.folder = "".join(words)
        elif method == "install":
            return [Step(["pip", "install", *words])]
        elif method in ("run", "run_install", "run_always") and words:
            env = {}
            for keyword in call.keywords:
                if keyword.arg == "env":
                    env = self._table(keyword.value)
            return [Step(words, env, self.folder)]
        return []

    def _table(self, node: ast.expr) -> dict[str, str]:
        table = {}
        if isinstance(node, ast.Name):
            return self.tables.get(node.id, {})
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if key:
                    table["".join(self._words(key))] = "".join(self._words(value))
        return table

    def _words(self, *nodes: ast.expr) -> list[str]:
        words = []
        for node in nodes:
            match node:
                case ast.Constant(value=str(text)):
                    words.append(text)
                case ast.Attribute(attr="posargs"):
                    pass
                case ast.Name(id=name) if name in self.names:
                    words += self.names[name]
                case ast.Name(id="posargs"):
                    pass
                case ast.Starred(value=inner) | ast.FormattedValue(value=inner):
                    words += self._words(inner)
                case ast.List(elts=items) | ast.Tuple(elts=items):
                    words += self._words(*items)
                case ast.JoinedStr(values=parts):
                    words.append("".join(self._words(*parts)))
                case ast.BinOp(left=ast.Constant() as left, op=ast.Add(), right=right):
                    words.append("".join(self._words(left, right)))
                case ast.BinOp(left=left, op=ast.Add(), right=right):
                    words += self._words(left, right)
                case ast.BoolOp(op=ast.Or(), values=[first, second]):
                    words += self._words(first) or self._words(second)
                case ast.IfExp(orelse=usual):
                    words += self._words(usual)
                case ast.Call(func=ast.Attribute(attr="dependency_groups"), args=[_, *groups]):
                    words += [f"--group={group}" for group in self._words(*groups)]
                case _:
                    words.append(UNKNOWN)
        return words


def read(project: Project) -> Iterator[Candidate | None]:
    module, shared = ast.parse(project.text("noxfile.py")), _Session()
    shared.follow(module.body)
    sessions = []
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and "session" in " ".join(map(ast.unparse, node.decorator_list)):
            sessions.append(node)
    for session in sorted(sessions, key=lambda one: one.name not in _USUAL_NAMES):
        steps = _Session(dict(shared.names), dict(shared.tables)).follow(session.body)
        if any(map(python_steps.is_test, steps)):
            yield python_steps.candidate(project, "noxfile.py", steps, Needs())
            return
