"""The kinds of fault, as rules over a syntax tree. The five grammars share most names, so the tables do."""

from __future__ import annotations

import re
from collections.abc import Iterator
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


def _names(text: str) -> set[str]:
    return set(text.split())


def _swaps(text: str) -> dict[bytes, bytes]:
    """Reads `a,b; c:d`, where a and b stand in for each other, and d stands in for c."""
    table = {}
    for entry in text.encode().split(b";"):
        old, new = re.split(b"[,:]", entry.strip())
        table[old] = new
        if b"," in entry:
            table[new] = old
    return table


BOUNDARIES = _swaps("<,<=; >,>=")
NEGATIONS = _swaps("<,>=; >,<=; ==,!=; ===,!==; is,is not; in,not in")
OPERATORS = _swaps(
    "+,-; *,/; //:/; %:/; **:*; <<,>>; &,|; ^:|; >>>:<<; &^:&; and,or; &&,||; ??:&&; ++,--; ..,..=;"
    "+=,-=; *=,/=; //=:/=; %=:/=; **=:*=; <<=,>>=; &=,|=; ^=:|=; &&=,||=; ??=:&&="
)
WORDS = _swaps("True,False; true,false; break,continue")
CALLS = _swaps(
    "min,max; Min,Max; any,all; some,every; floor,ceil; Floor,Ceil; lower,upper; toLowerCase,toUpperCase;"
    "lstrip,rstrip; strip:lstrip; find,rfind; split,rsplit; startswith,endswith; startsWith,endsWith;"
    "HasPrefix,HasSuffix; starts_with,ends_with; is_some,is_none; is_ok,is_err; deepcopy:copy"
)
NEUTRAL = {b"+": b"0", b"-": b"0", b"*": b"1", b"/": b"1", b"**": b"1", b"<<": b"0", b">>": b"0"}
NOTHING = {
    "python": b"None",
    "javascript": b"undefined",
    "typescript": b"(undefined as any)",
    "tsx": b"(undefined as any)",
}
EMPTY = re.compile(rb"None|null|undefined|nil|\(\)|Ok\(\(\)\)|[\w.:]+(\{\}|::(new|default)\(\))|vec!\[\]")
SQL = re.compile(rb"\b(WHERE|HAVING|JOIN)\b|(?i:\b(select|update|delete)\b.*\bwhere\b)", re.DOTALL)
SQL_WORD = re.compile(rb"(?<= )(?:[<>!]?=|<>?|>)(?= )|\b(?:AND|OR|ASC|DESC)\b")
SQL_SWAPS = _swaps("<,<=; >,>=; =,!=; <>:=; AND,OR; ASC,DESC")

INERT = _names("""type type_annotation type_arguments type_parameters type_alias_declaration literal_type
    type_alias_statement interface_declaration ambient_declaration import_statement import_from_statement
    import_declaration use_declaration attribute_item inner_attribute_item macro_definition extern_modifier
    array_type format_specifier ERROR""")
BINARY = _names("""binary_operator boolean_operator comparison_operator binary_expression range_expression
    augmented_assignment augmented_assignment_expression compound_assignment_expr assignment_statement
    update_expression inc_statement dec_statement""")
NUMBERS = _names("integer float number int_literal integer_literal float_literal")
CONSTANTS = NUMBERS | STRINGS | _names("true false boolean_literal concatenated_string ellipsis")
BRANCHES = _names("if_statement elif_clause if_expression ternary_expression match_pattern")
LOOPS = _names("while_statement while_expression do_statement for_statement for_clause")
FUNCTIONS = _names("""function_definition function_declaration method_declaration method_definition
    func_literal function_item function_expression arrow_function""")
BLOCKS = _names("block statement_block statement_list")
JUMPS = _names("break_statement continue_statement break_expression continue_expression")
STATEMENTS = JUMPS | _names("""expression_statement raise_statement throw_statement delete_statement
    assert_statement assignment_statement inc_statement dec_statement defer_statement go_statement
    send_statement return_statement""")
# The field that holds the value which a node hands on.
VALUE_FIELDS = {
    **dict.fromkeys(["assignment", "assignment_expression"], "right"),
    **dict.fromkeys(["variable_declarator", "let_declaration", "keyword_argument", "match_arm"], "value"),
    **dict.fromkeys(["pair", "field_initializer", "public_field_definition", "field_definition"], "value"),
    **dict.fromkeys(["lambda", "arrow_function", "closure_expression"], "body"),
}
RETURNS = _names("return_statement return_expression yield yield_expression")
COLLECTIONS = _names("""list tuple set array expression_list conditional_expression ternary_expression
    list_comprehension set_comprehension generator_expression jsx_expression interpolation with_item""")
NOT_VALUES = _names("""keyword_argument list_splat dictionary_splat spread_element for_in_clause if_clause
    statement_block block assignment as_pattern type_conversion format_specifier""")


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


def _put(source: Source, node: Node, rank: Rank, new: bytes, said: bytes | None = None) -> Fault:
    if said is None:
        said = new
    return Fault(rank, node.start_byte, node.end_byte, new, source.text(node), said)


def _bare(node: Node) -> Node:
    while node.type == "parenthesized_expression" and parts(node):
        node = parts(node)[0]
    return node


def _operator(source: Source, node: Node | None) -> bytes:
    if node is None or node.type not in BINARY:
        return b""
    return next((source.text(child) for child in node.children if not child.is_named), b"")


def _is_clamp(source: Source, comparison: Node) -> bool:
    """In `if a > b: b = a` and `a if a > b else b`, both ways give the same when the two are equal."""
    owner = comparison.parent
    while owner and owner.type == "parenthesized_expression":
        owner = owner.parent
    if owner is None or len(parts(comparison)) != 2:
        return False
    code = source.text(owner)
    following = owner.next_named_sibling
    if following and following.type == "return_statement":
        code += b" " + source.text(following)
    code = code.replace(source.text(comparison), b"", 1)
    sides = [re.sub(rb"[\s(){};:?]", b"", source.text(side)) for side in parts(comparison)]
    code = re.sub(rb"[\s(){};:?]", b"", code)
    for one, other in (sides, sides[::-1]):
        shapes = rb"if%b=%b(return.*)?|%bifelse%b|%b%b|if(return)?%b(else|return)+%b"
        if re.fullmatch(shapes % ((re.escape(one), re.escape(other)) * 4), code):
            return True
    return False


def _operators(source: Source, node: Node) -> Iterator[Fault]:
    if node.type in ("not_operator", "unary_operator", "unary_expression"):
        operand = source.content[node.children[0].end_byte : node.end_byte]
        if node.children[0].type in ("not", "!", "-", "~") and operand != b"0":
            yield _put(source, node, Rank.OPERATOR, b" " + operand)
    if node.type not in BINARY:
        return
    for token in node.children:
        if token.is_named:
            continue
        old, right = token.type.encode(), b""
        if token.next_named_sibling:
            right = source.text(token.next_named_sibling)
        swaps = []
        if old in BOUNDARIES and not _is_clamp(source, node):
            swaps.append((Rank.BOUNDARY, BOUNDARIES[old]))
        if old in NEGATIONS and (old != b"in" or source.language == "python"):
            swaps.append((Rank.LAST_RESORT if _is_condition(node) else Rank.OPERATOR, NEGATIONS[old]))
        joins_text = any(side.type in STRINGS for side in parts(node)) and old in (b"+", b"+=", b"%")
        is_open_range = node.type == "range_expression" and not right
        if old in OPERATORS and NEUTRAL.get(old.rstrip(b"=")) != right and not (joins_text or is_open_range):
            swaps.append((Rank.OPERATOR, OPERATORS[old]))
            if node.type.startswith(("augmented", "compound", "assignment")):
                swaps.append((Rank.OPERATOR, b"="))
        for rank, new in swaps:
            fault = _put(source, token, rank, new)
            yield fault._replace(before=old + b" " + right, after=new + b" " + right)


def _conditions_of(node: Node) -> list[Node]:
    found = []
    if node.type in BRANCHES | LOOPS:
        found = node.children_by_field_name("condition")
    if node.type == "conditional_expression":
        found = parts(node)[1:2]
    if node.type == "if_clause":
        found = parts(node)
    return [_bare(part) for part in found if part.is_named and not part.type.startswith(("let_", "empty_"))]


def _is_condition(node: Node) -> bool:
    owner = node.parent
    while owner and owner.type == "parenthesized_expression":
        owner = owner.parent
    return owner is not None and node in _conditions_of(owner)


def _force(source: Source, node: Node, truth: bool) -> Fault:
    # The condition stays, so that its variables are still used and its names still bound.
    joint, word = (b"||", b"true") if truth else (b"&&", b"false")
    if source.language == "python":
        joint, word = (b"or", b"True") if truth else (b"and", b"False")
    return _put(source, node, Rank.CONDITION, b"((%b) %b %b)" % (source.text(node), joint, word), word)


def _conditions(source: Source, node: Node) -> Iterator[Fault]:
    for condition in _conditions_of(node):
        if condition.type in CONSTANTS:
            continue
        yield _force(source, condition, False)
        # An endless loop would only cost a time limit. The parts of an `and` are forced one by one.
        if node.type not in LOOPS and _operator(source, condition) not in (b"and", b"&&"):
            yield _force(source, condition, True)
    joint = _operator(source, node)
    if joint in (b"and", b"&&", b"or", b"||"):
        whole = node
        while whole.parent and _operator(source, whole.parent) == joint:
            whole = whole.parent
        for side in map(_bare, parts(node)):
            inner = _operator(source, side)
            if inner != joint and side.type not in CONSTANTS and (inner in NEGATIONS or _is_condition(whole)):
                yield _force(source, side, joint in (b"and", b"&&"))


def _numbers(source: Source, node: Node) -> Iterator[Fault]:
    if node.type not in NUMBERS or node.parent is None or node.parent.type == "field_expression":
        return
    found = re.fullmatch(rb"(0[xXoObB][\da-fA-F_]+|[\d_.]+(?:[eE][-+]?\d+)?)(\w*)", source.text(node))
    if found is None:
        return
    digits, suffix = found.groups()
    # `< 21` would repeat `<= 20`, so the limit moves the other way.
    step = 1
    lowered = (b"<", b">=") if node == parts(node.parent)[-1] else (b">", b"<=")
    if _operator(source, node.parent) in lowered:
        step = -1
    try:
        value: float = int(digits, 0)
    except ValueError:
        if not re.search(rb"[.eE]", digits):  # Octal, as in 0644.
            yield _put(source, node, Rank.CONSTANT, digits[:-1] + b"%d" % (digits[-1:] == b"0") + suffix)
            return
        value = float(digits.replace(b"_", b""))
    if value == 0 and source.language == "rust":  # It may be unsigned.
        step = 1
    if value + step != value:
        yield _put(source, node, Rank.CONSTANT, str(round(value + step, 12)).encode() + suffix)


def _words(source: Source, node: Node) -> Iterator[Fault]:
    if node.type in ("true", "false", "boolean_literal"):
        yield _put(source, node, Rank.CONSTANT, WORDS[source.text(node)])
    elif node.type in JUMPS and not parts(node):
        ancestor = node.parent
        while ancestor and not re.match("for_|while_|do_|loop_|.*switch|select_", ancestor.type):
            ancestor = ancestor.parent
        if ancestor and not re.match(".*switch|select_", ancestor.type):
            yield _put(source, node.children[0], Rank.OPERATOR, WORDS[source.text(node.children[0])])
    elif node.type in ("char_literal", "rune_literal"):
        yield _put(source, node, Rank.CONSTANT, re.sub(rb"'.*", b"'~'", source.text(node)))
    elif node.type == "regex_pattern" or (node.type == "jsx_text" and source.text(node).strip()):
        yield from _text_lines(source, node.start_byte, node.end_byte, is_sql=False)


def _calls(source: Source, node: Node) -> Iterator[Fault]:
    callee = node.child_by_field_name("function")
    if callee is None:
        return
    name = (parts(callee) or [callee])[-1]
    old = source.text(name)
    arguments = parts(node.children[-1])
    # Without a limit, `rsplit` is `split`; and only Python has both.
    is_python = source.language == "python"
    if old in CALLS and (not old.endswith((b"split", b"find")) or (is_python and len(arguments) > 1)):
        yield _put(source, name, Rank.OPERATOR, CALLS[old])
    if callee.child_count >= 3 and callee.children[-2].type == ".":
        start = callee.children[-2].start_byte
        if source.line(start) > source.line(node.start_byte):  # A link of a chain, on a line of its own.
            yield Fault(Rank.STATEMENT, start, node.end_byte, b"", source.content[start : node.end_byte], b"")


def _text_lines(source: Source, start: int, end: int, is_sql: bool) -> Iterator[Fault]:
    for found in re.compile(rb"\S[^\r\n]*").finditer(source.content, start, end):
        old, at = found.group(), found.start()
        yield Fault(Rank.TEXT, at, at, b"XX", old, b"XX" + old)
        if not is_sql:
            continue
        # Any query that is run at all fails on `XX`. These still run, and give other rows.
        for word in SQL_WORD.finditer(old):
            new, rest = SQL_SWAPS[word.group()], old[word.end() :]
            yield Fault(
                Rank.OPERATOR, at + word.start(), at + word.end(), new, old[word.start() :], new + rest
            )


def _strings(source: Source, node: Node) -> Iterator[Fault]:
    if node.type not in STRINGS or (node.parent and node.parent.type == "export_statement"):
        return
    old = source.text(node)
    opening = re.match(rb"""\w*(#*)("{3}|'{3}|["'`])""" if len(old) > 5 else rb"""\w*(#*)(["'`])""", old)
    if opening is None:
        return
    start, end = node.start_byte + opening.end(), node.end_byte - len(opening[1] + opening[2])
    holes = [part for part in node.children if part.type in ("interpolation", "template_substitution")]
    for fault in _text_lines(source, start, end, bool(SQL.search(old))):
        if any(hole.start_byte < fault.start < hole.end_byte for hole in holes):
            continue
        if fault.before != b"\\" and (fault.rank != Rank.TEXT or b"\n" in old):
            yield fault
    if b"\n" not in old:
        yield Fault(Rank.TEXT, start, start, b"XX", old, opening.group() + b"XX" + old[opening.end() :])


def _ends_function(node: Node) -> bool:
    while node.parent and node.parent.type in BLOCKS and parts(node.parent)[-1] == node:
        node = node.parent
    return node.parent is not None and node.parent.type in FUNCTIONS


def _statements(source: Source, node: Node) -> Iterator[Fault]:
    old, inner = source.text(node), parts(node)
    if node.type == "decorator":
        yield _put(source, node, Rank.STATEMENT, b"")
    if node.type == "except_clause" and len(inner) > 1:
        caught = inner[0].children[0] if inner[0].type == "as_pattern" else inner[0]
        yield _put(source, caught, Rank.STATEMENT, b"()")
    if node.type in ("for_statement", "for_in_statement", "for_in_clause"):
        for items in node.children_by_field_name("right")[:1]:
            yield _put(source, items, Rank.STATEMENT, b"[]")
    is_listed = node.parent is not None and node.parent.type in BLOCKS
    if source.language == "go" and is_listed and node.type.endswith(("_statement", "var_declaration")):
        yield _put(source, node, Rank.LAST_RESORT, b"panic(0); " + old, b"panic(0)")
    if node.type not in STATEMENTS or old == b"...":
        return
    rank = Rank.STATEMENT
    if node.type == "return_statement":
        if _ends_function(node) or (inner and source.text(inner[0]) != NOTHING.get(source.language)):
            return
    elif node.type in JUMPS or (inner and inner[0].type == "assignment"):
        rank = Rank.LAST_RESORT
        if inner and inner[0].type == "assignment" and inner[0].child_by_field_name("right") is None:
            return
    if source.language == "python":
        yield _put(source, node, rank, b"pass", b"")
    elif source.language in NOTHING:
        yield _put(source, node, rank, b"{}", b"")
    elif is_listed and (source.language == "go" or old.endswith(b";")):
        yield _put(source, node, rank, b"if false { %b }" % old, b"")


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
        if _bare(value).type in CONSTANTS or value.type in NOT_VALUES or EMPTY.fullmatch(old):
            continue
        if is_inert(source, value):
            continue
        if source.language == "rust":
            # The other branch keeps the type known and the variables used.
            for level, new in (
                (Rank.MAY_NOT_COMPILE, b"Default::default()"),
                (Rank.LAST_RESORT, b"panic!()"),
            ):
                code = b"(if true { %b } else { %b })" % (new, old)
                yield _put(source, value, max(rank, level), code, new)
        elif _bare(value).type in BINARY | {"not_operator"}:  # Its operator is altered, which is subtler.
            yield _put(source, value, Rank.LAST_RESORT, NOTHING[source.language])
        else:
            yield _put(source, value, rank, NOTHING[source.language])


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
            yield _put(source, value, Rank.VALUE, code, b"nil" if kind == b"error" else b"*new(%b)" % kind)


RULES = (_operators, _conditions, _numbers, _words, _calls, _strings, _statements, _values)
