"""The names that a piece of code imports, binds and reads."""

import re
from collections.abc import Iterator

from agents.workspace.testing.additions.syntax import FUNCTIONS, Node

_IMPORTS = {"import_statement", "import_from_statement", "import_declaration", "use_declaration"}
CLASSES = {"class_definition", "class_declaration", "mod_item", "impl_item", "trait_item"}
MEMBERS = {"attribute", "member_expression", "selector_expression", "field_expression"}
_SUBSCRIPTS = {"subscript", "subscript_expression", "index_expression"}
_NAMES = {
    *("identifier", "type_identifier", "package_identifier", "property_identifier", "field_identifier"),
    *("shorthand_property_identifier", "shorthand_property_identifier_pattern", "this", "self"),
}
# For each kind of node that binds or assigns, the field that says what.
_TARGETS = {
    **dict.fromkeys(("assignment", "augmented_assignment", "for_statement", "for_in_statement"), "left"),
    **dict.fromkeys(("assignment_expression", "augmented_assignment_expression", "range_clause"), "left"),
    **dict.fromkeys(("assignment_statement", "short_var_declaration", "compound_assignment_expr"), "left"),
    **dict.fromkeys(("named_expression", "variable_declarator", "var_spec", "const_spec"), "name"),
    **dict.fromkeys(("function_definition", "function_declaration", "method_definition"), "name"),
    **dict.fromkeys(("generator_function_declaration", "class_definition", "class_declaration"), "name"),
    **dict.fromkeys(("type_spec", "type_alias", "type_alias_declaration", "interface_declaration"), "name"),
    **dict.fromkeys(("function_item", "const_item", "static_item", "struct_item", "enum_item"), "name"),
    **dict.fromkeys(("mod_item", "type_item", "macro_definition", "enum_declaration"), "name"),
    **dict.fromkeys(("let_declaration", "for_expression"), "pattern"),
    "as_pattern": "alias",
    "update_expression": "argument",
}
_WHOLLY_TARGETS = {"delete_statement", "inc_statement", "dec_statement", "global_statement"}


def is_import(node: Node) -> bool:
    return node.kind in _IMPORTS and not node.attributes


def imported(node: Node) -> set[tuple[str, str]]:
    """Each name and where it comes from. The name is `*` where the import may bind or do anything."""
    if node.language == "python":
        module = node.field("module_name")
        origin = module.text if module else ""
        found = {_aliased(name, origin) for name in node.fields("name")}
    elif node.language == "go":
        specs = [spec for spec in node.children if spec.kind == "import_spec"]
        return {(_go_name(spec), spec.children[-1].text) for spec in specs}
    elif node.language == "rust":
        return set(_used(node.children[-1], ""))
    else:
        source = node.field("source")
        origin = source.text[1:-1] if source else node.text
        found = set()
        for part in node.walk():
            if part.kind == "import_specifier":
                found.add(_aliased(part, origin))
            elif part.kind in ("import_clause", "namespace_import", "import_require_clause"):
                found |= {(c.text, f"{origin} {part.kind}") for c in part.children if c.kind == "identifier"}
    return found or {("*", origin)}


def _aliased(node: Node, origin: str) -> tuple[str, str]:
    name = node.field("name") or node
    return (node.field("alias") or name).text, f"{origin} {name.text}"


def _go_name(spec: Node) -> str:
    path = spec.children[-1].text[1:-1]
    if name := spec.field("name"):
        return "*" if name.text in (".", "_") and path != "embed" else name.text
    return re.sub(r"[./]v\d+$", "", path).rpartition("/")[2]


def _used(node: Node, prefix: str) -> Iterator[tuple[str, str]]:
    if node.kind == "scoped_use_list":
        yield from _used(node.children[-1], f"{prefix}{node.children[0].text}::")
    elif node.kind == "use_list":
        for child in node.children:
            yield from _used(child, prefix)
    else:
        yield re.split(r"::| as ", node.text)[-1], prefix + node.text


def targets(node: Node) -> list[Node]:
    """The names, members and items that this very node binds or assigns."""
    if node.kind in _WHOLLY_TARGETS or (node.kind == "unary_expression" and node.text.startswith("delete")):
        return list(places(node))
    if node.kind not in _TARGETS:
        return []
    return [place for part in node.fields(_TARGETS[node.kind]) for place in places(part)]


def places(node: Node) -> Iterator[Node]:
    if node.kind in _NAMES | MEMBERS | _SUBSCRIPTS:
        yield node
    else:
        for child in node.children[node.kind == "pair_pattern" :]:
            yield from places(child)


def root(node: Node) -> str:
    """The variable that `a.b[0].c` starts from. A member of `self` or `this` counts as a variable."""
    while node.children and not _is_own_member(node):
        node = next((child for child in node.children if child.kind.isidentifier()), node.children[0])
    return f"self.{node.children[-1].text}" if node.children else node.text


def _is_own_member(node: Node) -> bool:
    return node.kind in MEMBERS and node.children[0].text in ("self", "cls", "this")


def bound(node: Node) -> set[str]:
    """The names that a statement binds in its own scope."""
    if node.kind in _IMPORTS:
        return {name for name, _ in imported(node)}
    found = {target.text for target in targets(node) if target.kind in _NAMES}
    if node.kind not in FUNCTIONS | CLASSES:
        found.update(*map(bound, node.children))
    return found


def mentions(node: Node, name: str) -> Iterator[Node]:
    """Where the code uses a variable of the scope that it stands in."""
    if name.removeprefix("self.") not in node.text or node.kind == "package_clause":
        return
    if _is_own_member(node):
        if root(node) == name:
            yield node
    elif node.kind in MEMBERS:
        yield from mentions(node.children[0], name)
    elif node.kind == "keyword_argument":
        yield from mentions(node.children[-1], name)
    elif node.kind in _NAMES:
        if node.text == name and node.kind not in ("property_identifier", "field_identifier"):
            yield node
    elif node.callee.endswith(("usefixtures", "getfixturevalue")):
        yield node
    else:
        body = node.field("body") if node.kind in FUNCTIONS else None
        for child in node.children:
            if child is not body or not _declares(child, name):
                yield from mentions(child, name)


def _declares(body: Node, name: str) -> bool:
    """Whether a function has a variable of its own by this name."""
    statements = [statement for statement in body.children if name in statement.text]
    if body.language == "python":
        return name in bound_in(statements) and not re.search(r"\b(global|nonlocal) ", body.text)
    return name in bound_in([statement for statement in statements if statement.kind.endswith("declaration")])


def bound_in(statements: list[Node]) -> set[str]:
    return {name for statement in statements for name in bound(statement)}
