"""A syntax tree without its formatting. It is built only as far as it is read, so large files stay quick."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module

import tree_sitter

_GRAMMARS = {
    ".py": ("python", "language"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript")),
    ".tsx": ("typescript", "language_tsx"),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
}
_LAYOUT = {*",;(){}[]'\"\n", "line_continuation", "string_end", "pass_statement", "empty_statement"}
_WRAPPERS = {"parenthesized_expression", "statement_list", "import_spec_list", "var_spec_list"}
# These have children that do not cover their text.
_ATOMS = {"string_content", "format_specifier", "line_comment", "block_comment"}
_DIRECTIVE = re.compile(
    r"//go:|// *\+build|.*?(@(jest|vitest)-environment|@ts-(nocheck|ignore|expect-error))", re.S
)
_EXAMPLE_OUTPUT = re.compile(r"(?i)/[/*]\s*(unordered )?output:")

FUNCTIONS = {
    *("function_definition", "lambda", "function_declaration", "function_expression", "arrow_function"),
    *("generator_function", "generator_function_declaration", "method_definition", "method_declaration"),
    *("func_literal", "function_item", "closure_expression"),
}
CALLS = {"call", "call_expression", "macro_invocation"}
LOOPS = {
    *("for_statement", "for_in_statement", "while_statement", "do_statement"),
    *("for_expression", "while_expression", "loop_expression"),
}


class Node:
    def __init__(self, raw: tree_sitter.Node, parent: "Node | None", language: str) -> None:
        self._raw = raw
        self.parent = parent
        self.language = language
        self.kind = raw.type
        # Rust writes these before an item, as its siblings.
        self.attributes: list[Node] = []

    @property
    def line(self) -> int:
        return self._raw.start_point[0] + 1

    @property
    def offset(self) -> int:
        return self._raw.start_byte

    @cached_property
    def text(self) -> str:
        return (self._raw.text or b"").decode()

    @property
    def token(self) -> str:
        """What a node without children says."""
        if self.kind == "string_start":
            return self.text.rstrip("'\"").lower()
        if self._raw.child_count and self.kind not in _ATOMS:
            return ""
        return " ".join(self.text.split()) if self.kind == "jsx_text" else self.text

    @cached_property
    def children(self) -> list["Node"]:
        if self.kind in _ATOMS:
            return []
        found: list[Node] = []
        attributes: list[Node] = []
        for raw in _meaningful(self._raw, self.language):
            child = Node(raw, self, self.language)
            if child.kind == "attribute_item":
                attributes.append(child)
            else:
                child.attributes, attributes = attributes, []
                found.append(child)
        return found + attributes

    def field(self, *names: str) -> "Node | None":
        """The child in the first of these fields that the node has."""
        for name in names:
            if raw := self._raw.child_by_field_name(name):
                return next((c for c in self.children if raw.start_byte <= c.offset < raw.end_byte), None)
        return None

    def fields(self, name: str) -> list["Node"]:
        wanted = self._raw.children_by_field_name(name)
        return [child for child in self.children if child._raw in wanted]

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    @property
    def callee(self) -> str:
        """What a call calls, as in `it.each` or `expect.toBe`; empty for any other node."""
        return _dotted(self) if self.kind in CALLS else ""

    @property
    def excerpt(self) -> str:
        first = self.text.strip().partition("\n")[0]
        return f"`{first}`" if len(first) <= 60 else f"`{first[:59]}…`"


def parse(suffix: str, text: str) -> Node | None:
    """None if no grammar reads the text."""
    if suffix not in _GRAMMARS:
        return None
    language, function = _GRAMMARS[suffix]
    root = tree_sitter.Parser(_grammar(language, function)).parse(text.encode()).root_node
    return None if root.has_error else Node(root, None, language)


@cache
def _grammar(language: str, function: str) -> tree_sitter.Language:
    return tree_sitter.Language(getattr(import_module(f"tree_sitter_{language}"), function)())


def _meaningful(parent: tree_sitter.Node, language: str) -> Iterator[tree_sitter.Node]:
    in_output = False
    for raw in parent.children:
        if raw.type.endswith("comment"):
            text = (raw.text or b"").decode()
            # A Go example's assertion is the comment that ends it.
            in_output |= language == "go" and bool(_EXAMPLE_OUTPUT.match(text))
            if in_output or _DIRECTIVE.match(text):
                yield raw
        elif raw.type in _WRAPPERS or _is_lone_parameter(raw):
            yield from _meaningful(raw, language)
        elif raw.type not in _LAYOUT and not (language == "python" and _is_prose(raw)):
            yield raw


def _is_lone_parameter(raw: tree_sitter.Node) -> bool:
    return raw.type == "formal_parameters" and [child.type for child in raw.named_children] == ["identifier"]


def _is_prose(raw: tree_sitter.Node) -> bool:
    """A docstring that is no doctest."""
    if raw.type != "expression_statement" or [child.type for child in raw.children] != ["string"]:
        return False
    return b">>>" not in (raw.text or b"") and all(
        c.type != "interpolation" for c in raw.children[0].children
    )


def _dotted(node: Node) -> str:
    if node.kind.endswith("identifier") and not node.children:
        return node.text
    if node.kind in CALLS:
        return _dotted(node.children[0])
    if member := node.field("attribute", "property", "field", "name"):
        return f"{_dotted(node.children[0])}.{member.text}"
    return node.text if node.kind in ("this", "self") else ""
