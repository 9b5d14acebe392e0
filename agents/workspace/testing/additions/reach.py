"""Whether added code can reach the old cases, judged by where it stands and by what runs when it does."""

import re
from collections.abc import Iterator
from functools import cached_property

from agents.workspace.testing.additions import names
from agents.workspace.testing.additions.syntax import CALLS, FUNCTIONS, LOOPS, Node

_SUITE = re.compile(r"(x?describe|x?context|suite|(test|t)\.(describe|suite))(\.\w+)*")
_CASE = re.compile(r"(x?it|x?test|specify|bench)(\.(?!before|after|use|set|describe)\w+)*|\w+\.(Run|test)")
_CHECK = re.compile(
    r"(?i)(.*\.)?_?(assert|expect|check|verify|should|fail).*|require\..+|[tb]\.\w+|print.*|.*\.(log|raises)"
)
_FOCUS = re.compile(
    r"\b(it|test|describe|context|suite|specify)[.\w]*\.only\b|(?<![.\w])f(it|describe)\(['\"`]"
)
_ONLY_OPTION = re.compile(r"\bonly['\"]?: *true")
_STOP = re.compile(
    r"(.*\.)?(skip|skipTest|importorskip|xfail|todo|pending|Skip(f|Now)?|_?exit|Exit|Goexit|recover)"
    r"|t\.(end|plan)|done"
)
_PATCH = re.compile(
    r"(.*\.)?(patch(\.\w+)*|[sd]e[tl]attr|setitem|[sS]etenv|exec|eval|reload|spyOn.*|stub.*|useFakeTimers|set_hook)"
    r"|(monkeypatch|jest|vi|sinon|td|(t\.)?mock)\.(?!fn|Mock|MagicMock|call|spy$).*|expect\.(extend|add.*)"
    r"|Object\.(assign|defineProperty|setPrototypeOf)|Reflect\.set"
)
_MUTATION = re.compile(
    r".+\.(pop\w*|clear|append|extend|insert|remove|update|sort|reverse|push|shift|splice)"
)
_HOOK = re.compile(
    r"(?i:(async)?(set_?up|tear_?down)_?(class|module|method|function|test|suite|testdata)?)"
    r"|pytestmark|pytest_\w+|load_tests|__(?!all__)\w+__|(before|after)(Each|All)?"
)
_GO_HOOK = re.compile(r"init|TestMain")
_INHERITED = re.compile(
    r"assert[A-Z_]\w*|fail\w*|run|runTest|debug|subTest|skipTest|addCleanup|_[a-z]+[A-Z]\w*"
)
_EXPECTS_ERROR = re.compile(r"(?i)raises|throws|rejects|panics|warns|suppress|^expect$")
_GLOBALS = {"sys", "os", "builtins", "globals", "vars", "global", "globalThis", "window", "process"}
_HOISTED = {"function_declaration", "variable_declaration", "function_item", "const_item"}
_JUMPS = {"return", "raise", "throw", "goto", "yield", "break", "continue"}
_DIRECTIVES = {"comment", "line_comment", "block_comment", "inner_attribute_item", "future_import_statement"}


class Place:
    """A block that has grown. `kept` are the statements of `new` that were in `old`."""

    def __init__(self, old: Node, new: Node, kept: list[Node]) -> None:
        self.old, self.new, self.kept = old, new, kept

    @cached_property
    def _function(self) -> Node | None:
        """The test or helper that the block is in. None where cases are declared, as in a class."""
        scope = next((node for node in self.new.ancestors() if node.kind in FUNCTIONS | names.CLASSES), None)
        if scope is None or scope.kind in names.CLASSES or _SUITE.fullmatch(_given_to(scope)):
            return None
        return scope

    @cached_property
    def _is_meant_to_fail(self) -> bool:
        """Where a test expects an error, any statement may be what raises it."""
        if self._function is None:
            return False
        for node in [self.new, *_up_to(self.new, self._function)]:
            if node.kind == "with_statement" and _EXPECTS_ERROR.search(node.children[1].text):
                return True
            if node.parent and node.parent.field("handler") and node.parent.field("body") is node:
                return True
        return bool(_EXPECTS_ERROR.search(_given_to(self._function)))

    @cached_property
    def _file(self) -> Node:
        return [self.old, *self.old.ancestors()][-1]

    @cached_property
    def _class(self) -> Node | None:
        parent = self.old.parent
        return parent if parent and parent.kind in ("class_definition", "class_declaration") else None

    def import_reach(self, statement: Node, name: str) -> str | None:
        if name == "*":
            return f"line {statement.line}: {statement.excerpt} may change what the old cases use"
        # `import a.b` binds `a` again, but to the same package.
        if "." in name or not (why := self._binding(name, self.old.children)):
            return None
        return f"line {statement.line}: the import {why}"

    def reach(self, statement: Node) -> str | None:
        if focus := focusing(statement):
            return focus
        if re.match(r"if __name__ == .__main__.:\s+[\w.]*main\(.*\)\s*$", statement.text):
            return None
        exposed = self._exposed(statement)
        if self._is_meant_to_fail:
            return f"line {statement.line}: {statement.excerpt} stands where the old test expects an error"
        for node in _running(statement):
            if why := self._effect(node, statement, exposed):
                return f"line {node.line}: {node.excerpt} {why}"
        return None

    def _exposed(self, statement: Node) -> list[Node]:
        """The old code that may run after the statement."""
        if self.new.kind == "object_pattern" or self.new.kind.endswith("declaration"):
            return next((n for n in self.old.ancestors() if n.kind in FUNCTIONS), self._file).children
        if self._function is None or statement.kind in _HOISTED:
            return self.old.children
        later = [node for node in self.kept if node.offset > statement.offset]
        inner = self.old
        for outer in self.old.ancestors():
            if outer.kind in FUNCTIONS and _is_case(outer):
                return later
            later += [n for n in outer.children if n.offset > inner.offset or outer.kind in LOOPS]
            inner = outer
        # A helper or a fixture runs before any case.
        return [*later, self._file]

    def _effect(self, node: Node, statement: Node, exposed: list[Node]) -> str | None:
        around = _up_to(node, statement)
        scopes = [outer for outer in around if outer.kind in FUNCTIONS | names.CLASSES]
        if node.kind in _DIRECTIVES:
            return "changes how the file is built or checked"
        if node.kind in _JUMPS and not node.children and not scopes:
            own_loop = node.kind in ("break", "continue") and any(outer.kind in LOOPS for outer in around)
            fails = node.kind in ("raise", "throw") and "AssertionError" in around[0].text
            return None if own_loop or fails else "may leave before the old checks"
        if node.kind == "decorator" and len(around) == 1 and re.search(r"autouse(?! *= *False)", node.text):
            return "runs with the old cases"
        if node.kind == "decorator" and (alias := re.search(r"fixture\(.*name *= *.(\w+)", node.text, re.S)):
            return self._binding(alias[1], exposed)
        if node.kind == "method_declaration":
            return self._method(node)
        if node.callee:
            return self._call(node, around, exposed)
        if node is not statement and names.is_import(node) and not scopes:
            return next(filter(None, (self._binding(name, exposed) for name in names.bound(node))), None)
        is_pattern = node is statement and self.new.kind == "object_pattern"
        for target in names.places(node) if is_pattern else names.targets(node):
            name = names.root(target)
            if any(name in names.bound_in(_own_statements(scope)) for scope in scopes):
                continue
            if target.children or scopes:
                if self._is_shared(name, exposed) or name in _GLOBALS:
                    return f"changes `{name}`, which old code uses"
            elif why := self._binding(name, exposed):
                return why
        return None

    def _binding(self, name: str, exposed: list[Node]) -> str | None:
        hook = _GO_HOOK if self.old.language == "go" else _HOOK
        is_python = self.old.language == "python"
        if self._function is None and self.old.language in ("go", "python") and hook.fullmatch(name):
            return "runs with the old cases"
        if self._class and self._function is None:
            overrides = (is_python and _INHERITED.fullmatch(name)) or name in self._members
            taken = overrides or _uses([self._file], f"self.{name}")
        else:
            taken = name == "*" or (name != "_" and _uses(exposed, name))
        return f"rebinds `{name}`, which old code uses" if taken else None

    @cached_property
    def _members(self) -> set[str]:
        """The names in this class, and in the classes of this file that it derives from."""
        classes = {name: node for node in self._file.children for name in names.bound(node)}
        found, waiting = set(), [self._class]
        while waiting:
            if definition := waiting.pop():
                definition = definition.field("definition") or definition
                body, bases = definition.field("body"), definition.field("superclasses")
                found |= names.bound_in(body.children if body else [])
                waiting += [classes.pop(base.text, None) for base in (bases.children if bases else [])]
        return found

    def _method(self, method: Node) -> str | None:
        """A Go type that gains an exported method may come to satisfy an interface, or gain a hook."""
        receiver, name = method.field("receiver"), method.field("name")
        if not (receiver and name) or name.text[0].islower() or name.text.startswith("Test"):
            return None
        types = [node.text for node in receiver.walk() if node.kind == "type_identifier"]
        return "changes a type that old code uses" if _uses([self._file], types[0]) else None

    def _call(self, call: Node, around: list[Node], exposed: list[Node]) -> str | None:
        callee = call.callee
        if _CASE.fullmatch(callee) or _SUITE.fullmatch(callee) or any(n.kind == "decorator" for n in around):
            return None
        in_new_suite = any(_SUITE.fullmatch(outer.callee) for outer in around)
        if _HOOK.fullmatch(callee.rpartition(".")[2]) and callee.count(".") < 2 and not callee.endswith("__"):
            return None if in_new_suite else "runs with the old cases"
        if _STOP.fullmatch(callee) and ".mark." not in f".{callee}":
            return "may skip or end the old checks"
        if not exposed:
            return None
        if _PATCH.fullmatch(callee) and not any(outer.kind == "with_item" for outer in around):
            return "patches what the old cases run"
        if helper := self._new_helpers.get(callee.removeprefix("self.")):
            for node in _running(helper):
                if node.callee and (_STOP.fullmatch(node.callee) or _PATCH.fullmatch(node.callee)):
                    return f"runs {node.excerpt} before the old checks"
                if any(t.children and self._is_shared(names.root(t), exposed) for t in names.targets(node)):
                    return f"runs {node.excerpt} before the old checks"
        return None if in_new_suite else self._side_effect(call, exposed)

    def _side_effect(self, call: Node, exposed: list[Node]) -> str | None:
        if _MUTATION.fullmatch(call.callee) and self._is_shared(name := names.root(call), exposed):
            return f"changes `{name}`, which old code uses"
        user = next(node for node in call.ancestors() if not node.kind.startswith("await"))
        # A call whose result is dropped is made for its effect.
        if user.kind != "expression_statement" or _CHECK.fullmatch(call.callee):
            return None
        if self._function is None:
            declares_cases = any(_CASE.fullmatch(node.callee) for node in call.walk())
            return None if declares_cases else "runs before the old cases"
        if any(_CHECK.fullmatch(node.callee) for node in call.walk()):
            return None
        receiver = [call.children[0]] if "." in call.callee else []
        for name in map(names.root, receiver + call.children[-1].children):
            if self._is_shared(name, exposed):
                return f"may change `{name}`, which old code uses later"
        return None

    def _is_shared(self, name: str, exposed: list[Node]) -> bool:
        # Whatever is imported outlives the test that changes it.
        return _uses(exposed, name) or name in self._imported

    @cached_property
    def _imported(self) -> set[str]:
        file = [self.new, *self.new.ancestors()][-1]
        imports = [node for node in file.children if names.is_import(node) or "= require(" in node.text[:200]]
        return names.bound_in(imports)

    @cached_property
    def _new_helpers(self) -> dict[str, Node]:
        """The bodies of the functions that are in view here and were not in the old file."""
        statements = [child for block in (self.new, *self.new.ancestors()) for child in block.children]
        functions = [(s.field("name"), s.field("body")) for s in statements if s.kind in FUNCTIONS]
        old_words = set(re.findall(r"\w+", self._file.text))
        return {name.text: body for name, body in functions if name and body and name.text not in old_words}


def is_table(rows: Node) -> bool:
    """Whether each item is a case: the list, or the only use of its name, is to be gone through by a test."""
    if rows.kind == "literal_value":
        # The fields of a struct are written like rows.
        if not rows.parent or not re.match(r"\[|map\[", rows.parent.text):
            return False
        rows = rows.parent
    if _is_iterated(rows):
        return True
    binding = next((node for node in rows.ancestors() if node.kind != "expression_list"), rows)
    targets = names.targets(binding)
    if len(targets) != 1:
        return False
    scope = next((node for node in binding.ancestors() if node.kind in FUNCTIONS or not node.parent), binding)
    statements = (scope.field("body") or scope).children
    uses = [use for s in statements for use in names.mentions(s, targets[0].text) if use is not targets[0]]
    return bool(uses) and all(map(_is_iterated, uses))


def _is_iterated(rows: Node) -> bool:
    parent, outer, *_ = [*rows.ancestors(), rows, rows]
    if parent.kind == "keyword_argument":
        callee = outer.parent.callee if outer.parent else ""
        is_rows = parent.children[0].text in ("params", "argvalues", "ids")
        return is_rows and callee.endswith(("fixture", "parametrize"))
    if outer.callee.endswith("parametrize"):
        return parent.children[1:2] == [rows]
    if outer.callee.endswith((".each", ".expand")):
        return parent.children[0] is rows
    loop = next((node for node in (parent, outer) if node.kind in LOOPS), None)
    if parent.kind in names.MEMBERS and outer.callee.endswith(".forEach"):
        loop = outer
    elif parent.field("right", "value") is not rows:
        return False
    return loop is not None and any(
        node.kind == "assert_statement" or _CHECK.fullmatch(node.callee) or _CASE.fullmatch(node.callee)
        for node in loop.walk()
    )


def focusing(node: Node) -> str | None:
    if node.language not in ("javascript", "typescript"):
        return None
    if found := _FOCUS.search(node.text) or _ONLY_OPTION.search(node.text):
        line = node.line + node.text.count("\n", 0, found.start())
        return f"line {line}: `{found[0]}` keeps the old cases from running"
    return None


def _running(node: Node) -> Iterator[Node]:
    """What runs when the statement does: not the bodies of the functions and cases that it defines."""
    yield node
    body = None
    if node.kind in FUNCTIONS:
        caller = _given_to(node)
        called_here = node.parent is not None and node.parent.kind in CALLS
        deferred = _CASE.fullmatch(caller) or _HOOK.fullmatch(caller.rpartition(".")[2])
        if not called_here and (deferred or not caller):
            body = node.field("body")
    for child in node.children:
        if child is not body:
            yield from _running(child)


def _given_to(function: Node) -> str:
    """The callee that the function is an argument of."""
    arguments = function.parent
    if arguments and arguments.parent and arguments.kind in ("arguments", "argument_list"):
        return arguments.parent.callee
    return ""


def _is_case(function: Node) -> bool:
    name = function.field("name")
    if name and re.match(r"test|Test(?!Main$)|Example|Benchmark|Fuzz", name.text):
        return True
    is_marked = any("test" in attribute.text for attribute in function.attributes)
    return is_marked or bool(_CASE.fullmatch(_given_to(function)))


def _own_statements(scope: Node) -> list[Node]:
    """The statements by which a class or function binds names of its own."""
    statements = (scope.field("body") or scope).children
    if scope.kind in names.CLASSES or scope.language == "python":
        return statements
    return [inner for inner in scope.walk() if inner.kind.endswith("declaration")]


def _up_to(node: Node, statement: Node) -> list[Node]:
    found = []
    while node is not statement and node.parent:
        node = node.parent
        found.append(node)
    return found


def _uses(code: list[Node], name: str) -> bool:
    return any(next(names.mentions(node, name), None) for node in code)
