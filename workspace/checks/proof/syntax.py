"""Reads a source file's syntax tree, and tells its code from its comments and layout."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LANGUAGES = {
    **dict.fromkeys([".py", ".pyi", ".pyw"], "python"),
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs"], "javascript"),
    **dict.fromkeys([".ts", ".mts", ".cts"], "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}
STRINGS = {"string", "template_string", "string_literal", "raw_string_literal", "interpreted_string_literal"}
COMMENTS = {"comment", "line_comment", "block_comment"}
# Read as one token, since the tree leaves out some of their text.
WHOLE = STRINGS | COMMENTS | {"token_repetition", "token_repetition_pattern"}
# Comments that a compiler, a bundler or the kernel obeys.
DIRECTIVE = re.compile(rb"//(go:|export |line | \+build|/\s*<reference)|/[/*\s]*(@jsx|webpack[A-Z])")
PYTHON_HEADER = re.compile(rb"#!|#.*coding[:=]")
# Where a last comma means nothing. It does in `x[1,]`.
LISTS = {"argument_list", "arguments", "parameters", "formal_parameters", "parameter_list", "list", "set"}
LISTS |= {"tuple", "dictionary", "object", "literal_value", "array_expression", "field_initializer_list"}


class Source:
    """A parsed file. Offsets count bytes, and lines count line feeds from 1, as git does."""

    def __init__(self, language: str, content: bytes) -> None:
        from tree_sitter import Parser

        self.language = language
        self.content = content
        # The parser takes only UTF-8. A letter in place of each other byte keeps the offsets.
        text = re.sub("[\udc80-\udcff]", "x", content.decode(errors="surrogateescape"))
        self.root = Parser(_grammar(language)).parse(text.encode()).root_node
        self._breaks = [found.end() for found in re.finditer(b"\n", content)]

    def text(self, node: Node) -> bytes:
        return self.content[node.start_byte : node.end_byte]

    def line(self, offset: int) -> int:
        return bisect_right(self._breaks, offset) + 1

    def lines(self, node: Node) -> range:
        return range(self.line(node.start_byte), self.line(node.end_byte - 1) + 1)

    def is_prose(self, node: Node) -> bool:
        """Whether this is a comment or a docstring, which the program does not act on."""
        if node.type in COMMENTS:
            return not self._is_directive(node)
        if self.language != "python" or node.type != "expression_statement" or node.child_count != 1:
            return False
        strings = node.children
        if strings[0].type == "concatenated_string":
            strings = parts(strings[0])
        for string in strings:
            if string.type != "string" or any(part.type == "interpolation" for part in string.children):
                return False
        return True

    def _is_directive(self, comment: Node) -> bool:
        if self.language == "python":
            return self.line(comment.start_byte) <= 2 and bool(PYTHON_HEADER.match(self.text(comment)))
        if self.language == "go" and b'"C"' in self.content:
            following = comment.next_named_sibling
            while following and following.type == "comment":
                following = following.next_named_sibling
            if following and re.fullmatch(rb'(import[\s(]*)?"C"[\s)]*', self.text(following)):
                return True
        return bool(DIRECTIVE.match(self.text(comment)))

    def code(self) -> Iterator[tuple[int, Node, bool]]:
        """Each node of code in order, with its depth and whether it is a single token."""
        stack = [(0, self.root)]
        while stack:
            depth, node = stack.pop()
            if self.is_prose(node) or node.type == "line_continuation":
                continue
            if node.type in WHOLE or not node.children:
                yield depth, node, node.type != "block" and depth > 0
                continue
            yield depth, node, False
            children = [child for child in node.children if not self.is_prose(child)]
            if node.type in LISTS and len(children) > 2 and children[-2].type == ",":
                del children[-2]
            if (
                node.type != "for_clause"
                and self.language != "rust"
                and children
                and children[-1].type == ";"
            ):
                del children[-1]
            stack.extend((depth + 1, child) for child in reversed(children))


@cache
def _grammar(language: str) -> Language:
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(import_module(f"tree_sitter_{language}").language())


def parse(path: str | PurePath, content: bytes) -> Source | None:
    language = LANGUAGES.get(PurePath(path).suffix.lower())
    if language is None:
        return None
    return Source(language, content)


def parts(node: Node) -> list[Node]:
    """A node's children, without punctuation and comments."""
    return [child for child in node.named_children if not child.is_extra]


def code_of(path: str | PurePath, content: bytes) -> object | None:
    """Equal for contents that differ only in comments, docstrings and layout. None if it cannot be read."""
    source = parse(path, content)
    if source is None or source.root.has_error:
        return None
    shape = []
    for depth, node, is_token in source.code():
        text = b""
        if is_token:
            text = source.text(node).replace(b"\r\n", b"\n")
        shape.append((depth, node.type, text))
    return tuple(shape)


def code_lines(path: str | PurePath, content: bytes) -> set[int] | None:
    """The lines that hold code. None if the file cannot be read."""
    source = parse(path, content)
    if source is None or source.root.has_error:
        return None
    lines: set[int] = set()
    for _, node, is_token in source.code():
        if is_token and source.text(node).strip():
            lines.update(source.lines(node))
    return lines
