"""What the rules for faults share. The grammars name most nodes alike, so one table serves all."""

from __future__ import annotations

import re
from enum import IntEnum, auto
from typing import TYPE_CHECKING, NamedTuple

from workspace.checks.proof.syntax import STRINGS, Source, parts

if TYPE_CHECKING:
    from tree_sitter import Node


class Rank(IntEnum):
    """The subtler a fault, the likelier that tests miss it, so the sooner it is tried."""

    BOUNDARY = auto()
    CONSTANT = auto()
    OPERATOR = auto()
    CONDITION = auto()
    TEXT = auto()
    STATEMENT = auto()
    VALUE = auto()
    MAY_NOT_COMPILE = auto()
    LAST_RESORT = auto()  # Only for a line that has no other.


class Fault(NamedTuple):
    rank: Rank
    start: int
    end: int
    replacement: bytes
    before: bytes
    after: bytes


def names(text: str) -> set[str]:
    return set(text.split())


INERT = names("""type type_annotation type_arguments type_parameters type_alias_declaration literal_type
    type_alias_statement interface_declaration ambient_declaration import_statement import_from_statement
    import_declaration use_declaration attribute_item inner_attribute_item macro_definition extern_modifier
    array_type format_specifier ERROR""")
BINARY = names("""binary_operator boolean_operator comparison_operator binary_expression range_expression
    augmented_assignment augmented_assignment_expression compound_assignment_expr assignment_statement
    update_expression inc_statement dec_statement""")
NUMBERS = names("integer float number int_literal integer_literal float_literal")
CONSTANTS = NUMBERS | STRINGS | names("true false boolean_literal concatenated_string ellipsis")
LOOPS = names("while_statement while_expression do_statement for_statement for_clause")
BLOCKS = names("block statement_block statement_list")
JUMPS = names("break_statement continue_statement break_expression continue_expression")


def is_inert(source: Source, node: Node) -> bool:
    """Whether no test could notice a fault in this: types, imports, prose and hints."""
    if node.type in INERT or source.is_prose(node):
        return True
    head = source.content[node.start_byte : min(node.end_byte, node.start_byte + 80)]
    if node.type in ("if_statement", "expression_statement", "decorator"):
        pattern = rb"if (\w+\.)?TYPE_CHECKING:|.use strict.;?$|\w+ = (\w+\.)?(TypeVar|ParamSpec|NewType)\("
        return bool(
            re.match(pattern + rb"|\w+: (\w+\.)?TypeAlias\b|@(\w+\.)?(overload|override|final)$", head)
        )
    call = node.parent and node.parent.parent
    if call and node.parent and node.parent.type == "argument_list":
        callee = source.text(call.children[0])
        if callee in (b"cast", b"typing.cast", b"t.cast"):
            return node == parts(node.parent)[0]
        return source.language == "go" and callee == b"make" and parts(node.parent)[2:] == [node]
    return False


def put(source: Source, node: Node, rank: Rank, new: bytes, said: bytes | None = None) -> Fault:
    if said is None:
        said = new
    return Fault(rank, node.start_byte, node.end_byte, new, source.text(node), said)


def bare(node: Node) -> Node:
    while node.type == "parenthesized_expression" and parts(node):
        node = parts(node)[0]
    return node


def owner_of(node: Node) -> Node:
    owner = node.parent or node
    while owner.parent and owner.type == "parenthesized_expression":
        owner = owner.parent
    return owner
