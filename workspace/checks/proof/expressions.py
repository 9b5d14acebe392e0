"""Faults within an expression: its operators, conditions, constants and calls."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from workspace.checks.proof.faults import (
    BINARY,
    BLOCKS,
    CONSTANTS,
    JUMPS,
    LOOPS,
    NUMBERS,
    Fault,
    Rank,
    bare,
    names,
    owner_of,
    put,
)
from workspace.checks.proof.syntax import STRINGS, Source, parts

if TYPE_CHECKING:
    from tree_sitter import Node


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
SQL = re.compile(rb"\b(WHERE|HAVING|JOIN)\b|(?i:\b(select|update|delete)\b.*\bwhere\b)", re.DOTALL)
SQL_WORD = re.compile(rb"(?<= )(?:[<>!]?=|<>?|>)(?= )|\b(?:AND|OR|ASC|DESC)\b")
SQL_SWAPS = _swaps("<,<=; >,>=; =,!=; <>:=; AND,OR; ASC,DESC")
BRANCHES = names("if_statement elif_clause if_expression ternary_expression match_pattern")


def _operator(source: Source, node: Node | None) -> bytes:
    if node is None or node.type not in BINARY:
        return b""
    return next((source.text(child) for child in node.children if not child.is_named), b"")


def _tokens(code: bytes) -> bytes:
    return b" ".join(re.findall(rb"(?!(?:if|elif|else|return)\b)\b\w+|[^\w\s(){};:?]", code))


def _meets_at_boundary(source: Source, comparison: Node) -> bool:
    """Whether both ways give the same when the sides are equal, as in a minimum, a clamp or `abs`."""
    owner = owner_of(comparison)
    if not _is_condition(comparison) or len(parts(comparison)) != 2 or owner.type in LOOPS:
        return False
    block = owner
    while block.parent and block.type not in BLOCKS:
        block = block.parent
    head = source.content[owner.start_byte : comparison.start_byte]
    ways = [
        _tokens(head + b" " + source.content[comparison.end_byte : end.end_byte]) for end in (owner, block)
    ]
    sides = [re.escape(_tokens(source.text(side))) for side in parts(comparison)]
    for one, other in (sides, sides[::-1]):
        shape = rb"%(a)b = %(b)b|%(b)b( %(a)b [<>]( =)? (.+) \3)? %(a)b|%(a)b %(b)b"
        if other == b"0":
            shape += rb"|- %(a)b %(a)b|%(a)b - %(a)b|%(a)b = - %(a)b"
        if any(re.fullmatch(shape % {b"a": one, b"b": other}, way) for way in ways):
            return True
    return False


def _operators(source: Source, node: Node) -> Iterator[Fault]:
    if node.type in ("not_operator", "unary_operator", "unary_expression"):
        operand = source.content[node.children[0].end_byte : node.end_byte]
        if node.children[0].type in ("not", "!", "-", "~") and operand != b"0":
            yield put(source, node, Rank.OPERATOR, b" " + operand)
    if node.type not in BINARY:
        return
    # Counting the wrong way would only cost a time limit, and `??` cannot be mixed with `&&`.
    if _operator(source, node) in (b"++", b"--") and owner_of(node).type in LOOPS:
        return
    if [_operator(source, near) for near in (node, node.parent, *parts(node))].count(b"??") > 1:
        return
    for token in node.children:
        if token.is_named:
            continue
        old, right = token.type.encode(), b""
        if token.next_named_sibling:
            right = source.text(token.next_named_sibling)
        swaps = []
        if old in BOUNDARIES and not _meets_at_boundary(source, node):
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
            fault = put(source, token, rank, new)
            yield fault._replace(before=old + b" " + right, after=new + b" " + right)


def _conditions_of(node: Node) -> list[Node]:
    found = []
    if node.type in BRANCHES | LOOPS:
        found = node.children_by_field_name("condition")
    if node.type == "conditional_expression":
        found = parts(node)[1:2]
    if node.type == "if_clause":
        found = parts(node)
    if node.type == "for_statement" and not found:  # Go's `for condition {`.
        found = [part for part in parts(node)[:1] if part.type.endswith("_expression")]
    return [bare(part) for part in found if part.is_named and not part.type.startswith(("let_", "empty_"))]


def _is_condition(node: Node) -> bool:
    return node in _conditions_of(owner_of(node))


def _force(source: Source, node: Node, truth: bool) -> Fault:
    # The condition stays, so that its variables are still used and its names still bound.
    joint, word = (b"||", b"true") if truth else (b"&&", b"false")
    if source.language == "python":
        joint, word = (b"or", b"True") if truth else (b"and", b"False")
    return put(source, node, Rank.CONDITION, b"((%b) %b %b)" % (source.text(node), joint, word), word)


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
        for side in map(bare, parts(node)):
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
            yield put(source, node, Rank.CONSTANT, digits[:-1] + b"%d" % (digits[-1:] == b"0") + suffix)
            return
        value = float(digits.replace(b"_", b""))
    if value == 0 and source.language == "rust":  # It may be unsigned.
        step = 1
    if value + step != value:
        new = str(round(value + step, 12)).encode() + suffix
        yield put(source, node, Rank.CONSTANT, new.replace(b"-", b" -", new.startswith(b"-")))  # Not `x<-1`.


def _words(source: Source, node: Node) -> Iterator[Fault]:
    if node.type in ("true", "false", "boolean_literal"):
        yield put(source, node, Rank.CONSTANT, WORDS[source.text(node)])
    elif node.type in JUMPS and not parts(node):
        ancestor = node.parent
        while ancestor and not re.match("for_|while_|do_|loop_|.*switch|select_", ancestor.type):
            ancestor = ancestor.parent
        if ancestor and not re.match(".*switch|select_", ancestor.type):
            yield put(source, node.children[0], Rank.OPERATOR, WORDS[source.text(node.children[0])])
    elif node.type in ("char_literal", "rune_literal"):
        yield put(source, node, Rank.CONSTANT, re.sub(rb"'.*", b"'~'", source.text(node)))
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
        yield put(source, name, Rank.OPERATOR, CALLS[old])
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


RULES = (_operators, _conditions, _numbers, _words, _calls, _strings)
