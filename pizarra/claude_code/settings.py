"""Puts Pizarra's entries into Claude Code's JSON files and takes them out, leaving all else as it is."""

import json
import re
from collections.abc import Callable
from typing import Any

from schemas.errors import Invalid

SERVER = "reflexivo"
EVENT = "UserPromptSubmit"
_TIMEOUT_S = 5

Document = dict[str, Any]


def with_server(text: str, command: list[str] | None) -> str:
    """A `command` of None takes the server out."""

    def change(document: Document) -> None:
        servers = _child(document, "mcpServers", dict)
        present = servers.get(SERVER)
        if command and present is not None and not _runs(present, "mcp"):
            raise Invalid(f'another MCP server is named "{SERVER}"; rename or remove it')
        if command:
            ours = {"type": "stdio", "command": command[0], "args": command[1:]}
            document["mcpServers"] = servers | {SERVER: (present or {}) | ours}
        elif _runs(present, "mcp"):
            del servers[SERVER]
            _drop_if_empty(document, "mcpServers")

    return _rewritten(text, change)


def with_hook(text: str, command: list[str] | None) -> str:
    """A `command` of None takes the hook out."""

    def change(document: Document) -> None:
        events = _child(document, "hooks", dict)
        groups = _child(events, EVENT, list)
        present = []
        for group in groups:
            if isinstance(group, dict):
                hooks = _child(group, "hooks", list)
                present += [(group, hook) for hook in hooks if _runs(hook, "hook")]
        if command:
            ours = {"type": "command", "command": command[0], "args": command[1:]}
            for _, hook in present:
                hook.update(ours)
            if not present:
                groups.append({"hooks": [ours | {"timeout": _TIMEOUT_S}]})
            document["hooks"] = events | {EVENT: groups}
        elif present:
            for group, hook in present:
                group["hooks"].remove(hook)
                if not group["hooks"]:
                    groups[:] = [other for other in groups if other is not group]
            _drop_if_empty(events, EVENT)
            _drop_if_empty(document, "hooks")

    return _rewritten(text, change)


def _runs(entry: object, subcommand: str) -> bool:
    """Whether an entry runs that command of Pizarra's and nothing else, however it was written."""
    if not isinstance(entry, dict) or not isinstance(arguments := entry.get("args", []), list):
        return False
    command = str(entry.get("command"))
    if not arguments and re.search(r"[;&|<>`]", command):
        return False
    line = " ".join([command, *map(str, arguments)])
    return bool(re.search(rf"(?:^|/|-m )pizarra['\"]? {subcommand}(?:$| --board[ =])", line))


def _child(parent: Document, key: str, kind: type) -> Any:
    value = parent.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise Invalid(f'"{key}" should be {"an object" if kind is dict else "an array"}')
    return value


def _drop_if_empty(parent: Document, key: str) -> None:
    if not parent[key]:
        del parent[key]


def _rewritten(text: str, change: Callable[[Document], None]) -> str:
    """In the file's own indentation. Empty if nothing is left in it."""
    document = _parse(text)
    change(document)
    if document == _parse(text):
        return text
    if not document:
        return ""

    escaped = bool(re.search(r"\\u[dD][89a-fA-F]", text)) or (text.isascii() and "\\u" in text)
    try:
        written = json.dumps(document, indent=_indentation(text), ensure_ascii=escaped, allow_nan=False)
    except ValueError:
        raise Invalid("it holds a number that JSON cannot") from None
    if not text.strip():
        return written + "\n"
    return written + text[len(text.rstrip()) :]


def _indentation(text: str) -> str | None:
    """None for a file that is all on one line."""
    if indented := re.search(r'\n([ \t]+)"', text):
        return indented[1]
    if '"' in text:
        return None
    return "  "


def _parse(text: str) -> Document:
    try:
        document = json.loads(text if text.strip() else "{}", object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise Invalid(f"line {error.lineno}: not valid JSON ({error.msg})") from None
    except (ValueError, RecursionError):
        raise Invalid("not valid JSON") from None
    if not isinstance(document, dict):
        raise Invalid("expected a JSON object")
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for key, value in pairs:
        if key in document:
            raise Invalid(f'"{key}" appears twice in one object, and one would be lost; keep one')
        document[key] = value
    return document
