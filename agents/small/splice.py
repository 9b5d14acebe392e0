"""Puts a reply's definitions in place of the file's own. What the reply does not define stays as it is."""

import ast
import re
import warnings
from difflib import SequenceMatcher

from agents.small.definitions import Block, blocks_of, descendants, end_of, text_of
from schemas.errors import Invalid
from workspace.checks.proof.syntax import COMMENTS, STRINGS, parse

_REMOVAL = re.compile(r"(?i)\b(remove|delete|drop|rename|move|elimina|borra|quita|renombra|mueve)")
_ELISION = re.compile(
    r"(?i)^\W*(\.\.\.|…)|\b(unchanged|rest of|as before|remains? the same|existing code|sin cambios)\b"
)
_PLACEHOLDER = re.compile(r"pass$|raise NotImplementedError|(todo|unimplemented)!")
_HOLD_CODE = ("expression_statement", "assignment", "list", "set", "tuple")
_SELF = re.compile(r"\((\s*&?(mut )?self|\s*cls)\b")


def may_delete(asked: str) -> bool:
    """Whether to tell the model how to delete. It would copy the offer out in every reply."""
    return bool(_REMOVAL.search(asked))


def spliced(path: str, old: str, code: str, asked: str = "", deleted: tuple[str, ...] = ()) -> str:
    """Raises Invalid, with words for the model, if `code` cannot be placed."""
    # Dots in the margin stand for other definitions, unless a body goes on below them.
    remark = "# ..." if path.endswith(".py") else "// ..."
    code = re.sub(r"(?m)^\.\.\.$(?=\n+[ \t]+(?!def |async |@)\S)", remark, code)
    code = re.sub(r"(?m)^\.\.\.$", "", code)
    given, are_methods = blocks_of(path, code), False
    if error := _error(path, code):
        # JavaScript's methods parse only in a class.
        wrapped = f"class _ {{\n{code}\n}}"
        if _error(path, wrapped):
            raise Invalid(f"the code does not parse: {error}")
        given, are_methods = blocks_of(path, wrapped)[0].members, True
    file = _File(path, old, asked)
    file.take(_each_once(given), are_methods)
    file.delete(set(deleted) - {member.name for block in given for member in [block, *block.members]})
    new = file.text()
    for check in (_error, _python_error):
        if (error := check(path, new)) and not check(path, old):
            raise Invalid(f"with that code, {path} does not parse: {error}")
    return new


class _File:
    def __init__(self, path: str, text: str, asked: str) -> None:
        self._blocks, self._rows, self._asked = blocks_of(path, text), text.split("\n"), asked
        self._gap = ["", ""] if path.endswith(".py") else [""]
        self._replaced: dict[int, tuple[int, list[str]]] = {}
        self._added: dict[int, list[str]] = {}

    def text(self) -> str:
        rows, at = [], 0
        while at <= len(self._rows):
            rows += self._added.get(at, [])
            at, new = self._replaced.get(at, (at + 1, self._rows[at : at + 1]))
            rows += new
        return "\n".join(rows)

    def take(self, given: list[Block], are_methods: bool) -> None:
        for index, new in enumerate(given):
            is_method = are_methods or (not new.members and bool(_SELF.search(new.file[new.head])))
            old = _match(new, self._blocks)
            if new.is_import:
                self._import(new)
            elif not new.name:
                self._statement(new, given)
            elif old and not is_method:
                self._replace(old, new)
            elif owner := self._owner(new, given, is_method):
                self._member(owner, new)
            elif old:
                self._replace(old, new)
            elif not _is_example(new, given):
                self._add(new, given[index + 1 :], given)

    def delete(self, names: set[str]) -> None:
        """It takes both the model's word and the request's."""
        found = [member for block in self._blocks for member in [block, *block.members]]
        for name in names & set(re.findall(r"\w+", self._asked)):
            named = [block for block in found if block.name == name]
            if len(named) == 1 and may_delete(self._asked):
                start = named[0].start
                while start and not self._rows[start - 1].strip():
                    start -= 1
                self._replaced[start] = (named[0].end, [])

    def _owner(self, new: Block, given: list[Block], is_method: bool) -> Block | None:
        """The class of a method that came without it."""
        classes = [block for block in self._blocks if block.members]
        owners = [block for block in classes if _match(new, block.members)]
        if not (is_method or (owners and (new.indent or new.marks < new.head))):
            return None
        owners = owners or [c for c in classes if any(_match(block, c.members) for block in given)] or classes
        if len(owners) > 1:
            words = re.findall(r"\w+", self._asked)
            owners = [block for block in owners if block.name in words] or owners
        if len(owners) > 1 and not _match(new, self._blocks):
            raise Invalid(f"write {new.name} inside its class: {' or '.join(c.name for c in owners[:5])}")
        return owners[0] if len(owners) == 1 else None

    def _member(self, owner: Block, new: Block) -> None:
        last = owner.members[-1]
        if old := _match(new, owner.members):
            self._replace(old, new)
        elif new.name:
            self._added.setdefault(last.end, []).extend(["", *_moved(new, new.start, last.indent)])

    def _replace(self, old: Block, new: Block) -> None:
        if old.members and new.members:
            header = _moved(new, new.head, old.indent)[0]
            # It may leave out the bases, which is no wish to be rid of them.
            if len(header) > len(self._rows[old.head]) and header[-1] == self._rows[old.head][-1]:
                self._replaced[old.head] = (old.head + 1, [header])
            for member in _each_once(new.members):
                self._member(old, member)
            return
        if _is_stub(new) or old.members:
            return
        if said := _elision(old, new) or _stand_in(old, new, self._asked):
            raise Invalid(f'write all of {new.name}, with its code in place of "{said[:80]}"')
        rows = _moved(new, new.marks, old.indent)
        head = new.head - new.marks
        exported = re.match(r"(export (default )?|pub(\(\w+\))? )", self._rows[old.head].lstrip())
        if exported and not rows[head].lstrip().startswith(("export", "pub")):
            rows[head] = old.indent + exported[0] + rows[head].lstrip()
        if (docstring := _docstring(old)) and not _docstring(new) and (body := _body_row(new)) > new.head:
            rows[body - new.marks : body - new.marks] = docstring
        start = old.marks
        dropped = "\n".join(_decorators(old) - _decorators(new))
        is_asked = any(mark in self._asked for mark in re.findall(r"(?m)^\W*([\w.]+)", dropped))
        if _decorators(new) <= _decorators(old) and not is_asked:
            start, rows = old.head, rows[head:]
        self._replaced[start] = (old.end, rows)

    def _add(self, new: Block, later: list[Block], given: list[Block]) -> None:
        """Before the first definition that may need it as the file loads, or else after the last."""
        rows = _moved(new, new.start, "")
        named = [block for block in self._blocks if block.name]
        users = [
            old
            for block in (given if new.is_variable else later)
            if new.name in block.text and (old := _match(block, named))
        ]
        if users:
            self._added.setdefault(min(old.start for old in users), []).extend(rows + self._gap)
        else:
            self._added.setdefault(named[-1].end, []).extend(self._gap + rows)

    def _import(self, new: Block) -> None:
        imports = [block for block in self._blocks if block.is_import]
        words = set(re.findall(r"\w+|\*", new.text))
        if new.node.type == "package_clause" or any(
            words <= set(re.findall(r"\w+|\*", p.text)) for p in imports
        ):
            return
        rows = _moved(new, new.marks, "")
        for old in imports:
            has_more_names = set(re.findall(r"\w+|\*", old.text)) < words and re.search(r"[,({]", new.text)
            if has_more_names and old.node.type == new.node.type:
                self._replaced[old.marks] = (old.end, rows)
                return
        if new.node.type == "import_declaration":  # Go refuses a package that is imported twice.
            known = "\n".join(block.text for block in imports)
            specs = [text_of(node) for node in descendants(new.node) if node.type == "import_spec"]
            rows = [f"import {spec}" for spec in specs if spec not in known]
        first = next(block for block in self._blocks if block.name)
        above = [block.end for block in imports if block.end <= first.start]
        if above:
            self._added.setdefault(above[-1], [])[:0] = rows
        else:
            self._added.setdefault(first.start, list(self._gap))[:0] = rows

    def _statement(self, new: Block, given: list[Block]) -> None:
        """A statement with no name can only be an edit of one of the file's. Any other is an example."""
        if new.node.type in ("call", "call_expression", "string"):
            return
        kept = {block.text for block in given}
        for old in self._blocks:
            is_same_kind = not old.name and old.node.type == new.node.type and old.text not in kept
            if is_same_kind and SequenceMatcher(None, old.text, new.text).ratio() > 0.8:
                self._replace(old, new)
                return


def _match(new: Block, among: list[Block]) -> Block | None:
    """Of those that share its name, the likest by decorators, then by signature, and then by all its text."""
    marks = _decorators(new)

    def fits(old: Block) -> bool:
        if marks and new.name == "_":  # Only its decorator says which one it is.
            return marks == _decorators(old)
        is_bare_copy = not marks and bool(_decorators(old)) and "overload" not in str(_decorators(old))
        return old.key == new.key or is_bare_copy

    def likeness(old: Block) -> tuple[int, float, float]:
        heads = SequenceMatcher(None, old.file[old.head].strip(), new.file[new.head].strip())
        texts = SequenceMatcher(None, re.findall(r"\w+", old.text), re.findall(r"\w+", new.text))
        return len(marks & _decorators(old)), heads.ratio(), texts.ratio()

    alike = [old for old in among if new.name and old.name == new.name and fits(old)]
    return max(reversed(alike), key=likeness, default=None)


def _decorators(block: Block) -> set[str]:
    return {row.strip() for row in block.file[block.marks : block.head]}


def _each_once(blocks: list[Block]) -> list[Block]:
    """Of a definition that the reply repeats, the last stands."""
    last = {}
    for block in blocks:
        is_function = block.name and not block.members
        last[tuple(block.file[block.marks : block.head + 1 if is_function else block.end])] = block
    return list(last.values())


def _elision(old: Block, new: Block) -> str:
    """New dots, or a new comment, that say that something is left out."""
    for node in descendants(new.node):
        is_dots = node.type == "ellipsis" and node.parent is not None and node.parent.type in _HOLD_CODE
        said = text_of(node)
        if (is_dots or node.type in COMMENTS) and _ELISION.search(said) and said not in old.text:
            return said
    return ""


def _stand_in(old: Block, new: Block, asked: str) -> str:
    """A comment in any words, or a placeholder, that is the last thing said where several rows are gone."""
    remarks = {text_of(node).strip() for node in descendants(new.node) if node.type in COMMENTS}
    was, now = ([row.strip() for row in block.text.split("\n") if row.strip()] for block in (old, new))
    docstring = {row.strip() for row in _docstring(old)}
    was = [row for row in was if row not in docstring and not row.startswith(("#", "//", "@"))]
    for kind, start, end, begin, stop in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        if kind != "replace" or end - start <= stop - begin or now[stop - 1] in old.text:
            continue
        last = now[stop - 1]
        placeholder = _PLACEHOLDER.match(last)
        if last in remarks or (placeholder and placeholder[0].split()[-1] not in re.findall(r"\w+!?", asked)):
            return last
    return ""


def _is_example(new: Block, given: list[Block]) -> bool:
    """Such as `result = add(1, 2)`, which no definition uses."""
    others = [block for block in given if block.name and not block.is_variable]
    if not new.is_variable or new.name.isupper() or new.file[new.head].startswith("export"):
        return False
    return any(f"{block.name}(" in new.text for block in others) and not any(
        re.search(rf"\b{re.escape(new.name)}\b(?! =)", block.text) for block in others
    )


def _is_stub(block: Block) -> bool:
    body = (block.node.child_by_field_name("value") or block.node).child_by_field_name("body")
    if not body or body.type not in ("block", "statement_block", "class_body"):
        return False
    code = [text_of(node) for node in body.named_children if node.type not in COMMENTS]
    return all(text in ("...", "pass") or text.startswith(('"', "'")) for text in code)


def _body_row(block: Block) -> int:
    body = block.node.child_by_field_name("body")
    return body.start_point[0] if body else block.head


def _docstring(block: Block) -> list[str]:
    body = block.node.child_by_field_name("body")
    if block.node.type != "function_definition" or not body or not body.named_children:
        return []
    first = body.named_children[0]
    if [node.type for node in first.children] != ["string"] or first.start_point[0] == block.head:
        return []
    return block.file[first.start_point[0] : end_of(first)]


def _moved(block: Block, start: int, indent: str) -> list[str]:
    """Its rows at another indentation. Those within a string are its value, unless it is a docstring."""
    fixed: set[int] = set()
    for node in descendants(block.node):
        is_docstring = node.parent is not None and node.parent.type == "expression_statement"
        if node.type in STRINGS | {"raw_string_literal"} and not is_docstring:
            fixed.update(range(node.start_point[0] + 1, end_of(node)))
    rows = []
    for number in range(start, block.end):
        row = block.file[number]
        if row.strip() and number not in fixed:
            row = indent + row.removeprefix(block.indent)
        rows.append(row)
    return rows


def _error(path: str, text: str) -> str:
    source = parse(path, text.encode())
    if not source or not source.root.has_error:
        return ""
    faults = [node.start_point[0] for node in descendants(source.root) if node.is_error or node.is_missing]
    return "see " + repr(text.split("\n")[min(faults, default=0)].strip()[:100])


def _python_error(path: str, text: str) -> str:
    """The grammar forgives wrong indentation."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text if path.endswith(".py") else "")
    except SyntaxError as error:
        return f"{error.msg}, at {(error.text or '').strip()[:100]!r}"
    return ""
