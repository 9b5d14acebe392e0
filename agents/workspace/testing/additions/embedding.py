"""The old syntax tree must embed in the new one, which may grow only in its blocks and tables."""

from dataclasses import dataclass

from agents.workspace.testing.additions import names
from agents.workspace.testing.additions.reach import Place, focusing, is_table
from agents.workspace.testing.additions.syntax import Node

_BLOCKS = {"module", "program", "source_file", "block", "statement_block", "class_body", "declaration_list"}
# What these gain is a declaration, as in `const {a, b} = require("c")`.
_DECLARATIONS = {"object_pattern", "var_declaration", "const_declaration", "variable_declaration"}
_ROWS = {"list", "tuple", "array", "literal_value", "array_expression"}


@dataclass
class Lost(Exception):
    """The old node that the new tree lacks."""

    node: Node


def alteration(old: Node, new: Node) -> str | None:
    try:
        return _embed(old, new)
    except Lost as lost:
        shown = lost.node
        while shown.parent and shown.parent.line == shown.line and shown.parent.kind not in _BLOCKS:
            shown = shown.parent
        return f"old line {shown.line}: {shown.excerpt} is changed or removed"


def _embed(old: Node, new: Node) -> str | None:
    """Raises Lost unless `new` holds all of `old`. Returns how what it adds reaches the old code."""
    if old.kind != new.kind:
        raise Lost(old)
    reasons: list[str | None] = []
    if old.attributes or new.attributes:
        _, added, reasons = _align(old.attributes, new.attributes)
        harmless = ("#[case", "#[test_case", "#[allow", "#[derive")
        reasons += [f"line {a.line}: {a.excerpt} is new" for a in added if not a.text.startswith(harmless)]
    if old.text != new.text:
        reasons += _embed_children(old, new)
    return next(filter(None, reasons), None)


def _embed_children(old: Node, new: Node) -> list[str | None]:
    if old.kind in _BLOCKS | _DECLARATIONS:
        return _embed_block(old, new)
    if old.kind in _ROWS and len(new.children) > len(old.children) and is_table(new):
        _, added, reasons = _align(old.children, new.children)
        return [*reasons, *map(focusing, added)]
    if len(old.children) != len(new.children) or (not old.children and old.token != new.token):
        raise Lost(old)
    return [_embed(before, after) for before, after in zip(old.children, new.children, strict=True)]


def _embed_block(old: Node, new: Node) -> list[str | None]:
    """Imports are compared by what they bind, so that they may be sorted, split and merged."""
    had, has = _imports(old), _imports(new)
    for binding, statement in had.items():
        if binding not in has:
            raise Lost(statement)
    before, after = ([c for c in block.children if not names.is_import(c)] for block in (old, new))
    kept, added, reasons = _align(before, after)
    place = Place(old, new, kept)
    reasons += [place.import_reach(has[binding], binding[0]) for binding in has if binding not in had]
    return [*reasons, *map(place.reach, added)]


def _imports(block: Node) -> dict[tuple[str, str], Node]:
    statements = filter(names.is_import, block.children)
    return {binding: statement for statement in statements for binding in sorted(names.imported(statement))}


def _align(old: list[Node], new: list[Node]) -> tuple[list[Node], list[Node], list[str | None]]:
    """Finds each old node, in order. Gives the new nodes that hold them, the rest, and what `_embed` said."""
    kept, added, reasons = [], [], []
    candidates = iter(new)
    for node in old:
        furthest = node
        for candidate in candidates:
            try:
                reasons.append(_embed(node, candidate))
            except Lost as lost:
                furthest = max(furthest, lost.node, key=lambda found: found.offset)
                added.append(candidate)
            else:
                kept.append(candidate)
                break
        else:
            raise Lost(furthest)
    return kept, [*added, *candidates], reasons
