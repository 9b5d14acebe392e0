"""Faults that drop a statement, or the value that it hands on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from workspace.checks.proof.faults import (
    BINARY,
    BLOCKS,
    CONSTANTS,
    JUMPS,
    Fault,
    Rank,
    bare,
    is_inert,
    names,
    owner_of,
    put,
)
from workspace.checks.proof.syntax import Source, parts

if TYPE_CHECKING:
    from tree_sitter import Node


NOTHING = {"python": b"None", **dict.fromkeys(["javascript", "typescript", "tsx"], b"undefined")}
EMPTY = re.compile(rb"None|null|undefined|nil|\(\)|Ok\(\(\)\)|[\w.:]+(\{\}|::(new|default)\(\))|vec!\[\]")
FUNCTIONS = names("""function_definition function_declaration method_declaration method_definition
    func_literal function_item function_expression arrow_function""")
STATEMENTS = JUMPS | names("""expression_statement raise_statement throw_statement delete_statement
    assert_statement assignment_statement inc_statement dec_statement defer_statement go_statement
    send_statement return_statement""")
# The field that holds the value which a node hands on.
VALUE_FIELDS = {
    **dict.fromkeys(["assignment", "assignment_expression"], "right"),
    **dict.fromkeys(["variable_declarator", "let_declaration", "keyword_argument", "match_arm"], "value"),
    **dict.fromkeys(["pair", "field_initializer", "public_field_definition", "field_definition"], "value"),
    **dict.fromkeys(["lambda", "arrow_function", "closure_expression"], "body"),
}
RETURNS = names("return_statement return_expression yield yield_expression")
COLLECTIONS = names("""list tuple set array expression_list conditional_expression ternary_expression
    list_comprehension set_comprehension generator_expression jsx_expression interpolation with_item""")
SPREADS = names("list_splat dictionary_splat spread_element")
NOT_VALUES = SPREADS | names("""keyword_argument for_in_clause if_clause
    statement_block block assignment as_pattern type_conversion format_specifier""")


def _ends_function(node: Node) -> bool:
    while node.parent and node.parent.type in BLOCKS and parts(node.parent)[-1] == node:
        node = node.parent
    return node.parent is not None and node.parent.type in FUNCTIONS


def _statements(source: Source, node: Node) -> Iterator[Fault]:
    old, inner = source.text(node), parts(node)
    if node.type == "decorator":
        yield put(source, node, Rank.STATEMENT, b"")
    if node.type == "except_clause" and len(inner) > 1:
        caught = inner[0].children[0] if inner[0].type == "as_pattern" else inner[0]
        yield put(source, caught, Rank.STATEMENT, b"()")
    if node.type in ("for_statement", "for_in_statement", "for_in_clause"):
        for items in node.children_by_field_name("right")[:1]:
            yield put(source, items, Rank.STATEMENT, b"[]")
    if node.type == "for_expression":
        for items in node.children_by_field_name("value"):
            yield put(source, items, Rank.STATEMENT, b"(%b).into_iter().take(0)" % source.text(items), b"[]")
    if node.type == "range_clause":
        brace = owner_of(node).children[-1].children[0]
        yield Fault(Rank.STATEMENT, brace.start_byte, brace.end_byte, b"{ break;", old, b"")
    if node.type in ("await", "await_expression") and inner and source.language in NOTHING:
        yield put(source, node.children[0], Rank.VALUE, b"")
    if node.type in SPREADS:
        yield put(source, inner[0], Rank.VALUE, b"{}" if node.type == "dictionary_splat" else b"[]")
    if node.type == "jsx_self_closing_element" or (
        node.type == "jsx_element" and len(source.lines(node)) > 1
    ):
        yield put(source, node, Rank.LAST_RESORT, b"<></>", b"")
    is_listed = node.parent is not None and node.parent.type in BLOCKS
    if source.language == "go" and is_listed and node.type.endswith(("_statement", "var_declaration")):
        yield put(source, node, Rank.LAST_RESORT, b"panic(0); " + old, b"panic(0)")
    if node.type not in STATEMENTS or old == b"...":
        return
    rank = Rank.STATEMENT
    if node.type == "return_statement":
        if inner or _ends_function(node):
            return
    elif node.type in JUMPS or (inner and inner[0].type == "assignment"):
        rank = Rank.LAST_RESORT
        if inner and inner[0].type == "assignment" and inner[0].child_by_field_name("right") is None:
            return
    if source.language == "python":
        yield put(source, node, rank, b"pass", b"")
    elif source.language in NOTHING:
        yield put(source, node, rank, b"{}", b"")
    elif is_listed and (source.language == "go" or old.endswith(b";")):
        yield put(source, node, rank, b"if false { %b }" % old, b"")


def _values(source: Source, node: Node) -> Iterator[Fault]:
    values, rank = [], Rank.VALUE
    if node.type in VALUE_FIELDS:
        values = node.children_by_field_name(VALUE_FIELDS[node.type])
    elif node.type in RETURNS:
        values = parts(node)
    elif node.type in ("argument_list", "arguments") and source.language != "rust":
        if node.parent and node.parent.type != "class_definition":
            values = parts(node)
    elif node.type == "block" and source.language == "rust":
        values = [last for last in parts(node)[-1:] if not last.type.endswith(("ment", "item", "ration"))]
    elif node.type in COLLECTIONS | {"arguments"}:
        values, rank = parts(node), Rank.LAST_RESORT
    if source.language == "go":
        yield from _go_results(source, node)
        return
    for value in values:
        old = source.text(value)
        if old in (b"None", b"null") and source.language in NOTHING:
            yield _untyped(source, value, rank, b'"XX"')
        if bare(value).type in CONSTANTS or value.type in NOT_VALUES or EMPTY.fullmatch(old):
            continue
        if is_inert(source, value):
            continue
        if source.language == "rust":
            # The other branch keeps the type known and the variables used.
            choices = [(Rank.LAST_RESORT, b"panic!()")]
            if not old.startswith((b"Ok(", b"Err(")):  # A `Result` has no default.
                choices.insert(0, (max(rank, Rank.MAY_NOT_COMPILE), b"Default::default()"))
            for level, new in choices:
                yield put(source, value, level, b"(if true { %b } else { %b })" % (new, old), new)
        elif bare(value).type in BINARY | {"not_operator"}:  # Its operator is altered, which is subtler.
            yield _untyped(source, value, Rank.LAST_RESORT, NOTHING[source.language])
        else:
            yield _untyped(source, value, rank, NOTHING[source.language])


def _untyped(source: Source, node: Node, rank: Rank, new: bytes) -> Fault:
    if source.language in ("typescript", "tsx"):
        return put(source, node, rank, b"(%b as any)" % new, new)
    return put(source, node, rank, new)


def _go_results(source: Source, node: Node) -> Iterator[Fault]:
    """Go has no value that fits every type, but a function's signature names the types that it returns."""
    if node.type != "return_statement" or not parts(node):
        return
    function = node
    while function.parent and function.type not in FUNCTIONS:
        function = function.parent
    types = function.children_by_field_name("result")
    if types and types[0].type == "parameter_list":
        types = [parts(result)[-1] for result in parts(types[0]) for _ in parts(result)[1:] or [result]]
    values = parts(parts(node)[0])
    if len(values) != len(types):
        return
    for value, kind in zip(values, map(source.text, types), strict=True):
        if value.type not in CONSTANTS | BINARY and not EMPTY.fullmatch(source.text(value)):
            code = b"func(%b) (_ %b) { return }(%b)" % (kind, kind, source.text(value))
            yield put(source, value, Rank.VALUE, code, b"nil" if kind == b"error" else b"*new(%b)" % kind)


RULES = (_statements, _values)
