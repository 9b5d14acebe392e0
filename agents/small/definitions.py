"""Divides a source file into its imports, definitions and other statements, by the syntax tree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from workspace.checks.proof.syntax import COMMENTS, LANGUAGES, parse

if TYPE_CHECKING:
    from tree_sitter import Node

_CLASSES = {"class_definition", "class_declaration", "abstract_class_declaration"}
_CLASSES |= {"impl_item", "trait_item", "mod_item"}
_IMPORTS = {"import_statement", "import_from_statement", "future_import_statement", "import_declaration"}
_IMPORTS |= {"use_declaration", "package_clause"}
_VARIABLES = {"assignment", "assignment_expression", "variable_declarator", "const_spec", "var_spec"}
_WRAPPERS = {"expression_statement", "lexical_declaration", "variable_declaration", "type_declaration"}
_WRAPPERS |= {"const_declaration", "var_declaration", "var_spec_list"}
# What tells apart the definitions that rightly share a name.
_VARIANT = re.compile(r"^\s*(?:@[\w.]*\b(setter|deleter|overload)\b|(?:static )?([gs]et) \w)", re.MULTILINE)


@dataclass
class Block:
    """The rows from `start` are its comments, from `marks` its decorators, and from `head` its code."""

    node: Node
    name: str
    file: list[str]
    start: int
    marks: int
    head: int
    end: int
    members: list[Block]

    @property
    def text(self) -> str:
        return "\n".join(self.file[self.marks : self.end])

    @property
    def indent(self) -> str:
        row = self.file[self.head]
        return row[: len(row) - len(row.lstrip())]

    @property
    def key(self) -> tuple[str, object, bool]:
        variants = _VARIANT.findall("\n".join(self.file[self.marks : self.head + 1]))
        return self.name, variants, self.node.type in ("function_signature", "method_signature")

    @property
    def is_import(self) -> bool:
        return self.node.type in _IMPORTS

    @property
    def is_variable(self) -> bool:
        value = self.node.child_by_field_name("value")
        return self.node.type in _VARIABLES and not (value and "function" in value.type)


def blocks_of(path: str, text: str) -> list[Block]:
    """Empty if the file has no grammar."""
    source = parse(path, text.encode())
    return _blocks(source.root, text.split("\n")) if source else []


def has_definitions(path: str, text: str) -> bool:
    return path.endswith(tuple(LANGUAGES)) and any(block.name for block in blocks_of(path, text))


def descendants(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.children)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def end_of(node: Node) -> int:
    row, column = node.end_point
    return row + 1 if column else row


def _blocks(parent: Node, file: list[str]) -> list[Block]:
    found: list[Block] = []
    comments: list[int] = []
    marks: list[int] = []
    for node in parent.named_children:
        row = node.start_point[0]
        if found and row < found[-1].end:
            if node.type not in COMMENTS:  # Two statements on a row: to replace one would lose the other.
                found[-1].name, found[-1].end = "", end_of(node)
        elif node.type in COMMENTS:
            comments += range(row, end_of(node))
        elif node.type in ("attribute_item", "decorator"):
            marks.append(row)
        else:
            start = first = min([row, *marks])
            while start - 1 in comments and not file[start - 1].startswith("#!"):
                start -= 1
            inner = _unwrapped(node)
            head = inner.start_point[0] if node.type == "decorated_definition" else row
            members = _members(inner, file)
            found.append(Block(inner, _name(inner), file, start, first, head, end_of(node), members))
            comments, marks = [], []
    return found


def _members(node: Node, file: list[str]) -> list[Block]:
    body = node.child_by_field_name("body")
    if node.type not in _CLASSES or not body:
        return []
    return [member for member in _blocks(body, file) if member.marks > node.start_point[0]]


def _unwrapped(node: Node) -> Node:
    if inner := node.child_by_field_name("definition") or node.child_by_field_name("declaration"):
        return _unwrapped(inner)
    if node.type in _WRAPPERS and node.named_child_count == 1:
        return _unwrapped(node.named_children[0])
    return node


def _name(node: Node) -> str:
    def field(name: str) -> str:
        return text_of(node.child_by_field_name(name))

    if node.type in _IMPORTS:
        return ""
    if node.type == "impl_item":
        return f"{field('trait')} {field('type')}".strip()
    if node.type == "method_declaration":
        return ".".join([*re.findall(r"(\w+)(?:\[.*\])?\)", field("receiver")), field("name")])
    if node.type == "call_expression" and (title := re.match(r"\(([\"'`]).*?\1,.*=>", field("arguments"))):
        return field("function") + title[0].rpartition(title[1])[0]  # A test, in JavaScript.
    if node.type in _VARIABLES:
        return field("name") or field("left")
    if node.type == "field_definition":
        return field("property")
    return field("name")
