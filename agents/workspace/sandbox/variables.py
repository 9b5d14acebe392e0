"""The variables that the user grants to tests, and how their values are kept out of what is stored."""

import json
import os
import re
from io import StringIO
from pathlib import Path
from urllib.parse import quote, unquote

from dotenv import dotenv_values

from blackboard.home import expanded
from blackboard.text import typed_text
from schemas.config import TestPolicy
from schemas.errors import PizarraError

_SHORTEST, _SHORTEST_INSIDE_A_WORD = 4, 8
# Hiding NODE_ENV=test would mangle the name of every test, and protect nothing.
_ORDINARY = {
    *("true", "false", "none", "null", "test", "tests", "testing", "debug", "info", "warning", "error"),
    *("local", "localhost", "development", "staging", "production"),
}
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")


def granted_variables(policy: TestPolicy, repo: Path) -> dict[str, str]:
    found = {}
    if policy.env_file:
        path = repo / policy.folder / expanded(policy.env_file)
        if not path.is_file():
            raise PizarraError(f"the env_file {path} does not exist")
        listed = dotenv_values(stream=StringIO(typed_text(path.read_bytes())), interpolate=False)
        found = {name: value for name, value in listed.items() if name.isidentifier() and value is not None}
    return found | {name: os.environ[name] for name in policy.env if name in os.environ}


def redact(text: str, variables: dict[str, str]) -> str:
    """`text` with `[NAME]` for each value, also where it was escaped or cut short with an ellipsis."""
    names = {form: name for name, value in variables.items() for form in _forms(value)}
    if not names:
        return text
    patterns = (
        re.escape(form) if len(form) >= _SHORTEST_INSIDE_A_WORD else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(names, key=len, reverse=True)
    )
    text = re.sub("|".join(patterns), lambda found: f"[{names[found[0]]}]", text)
    for name, value in variables.items():
        if "..." in text and value in names:
            for size in range(min(len(value) - 1, 200), _SHORTEST_INSIDE_A_WORD - 1, -1):
                text = text.replace(f"{value[:size]}...", f"[{name}]...")
                text = text.replace(f"...{value[-size:]}", f"...[{name}]")
    return text


def _forms(value: str) -> set[str]:
    passwords = _URL_PASSWORD.findall(value)
    parts = {value, *value.splitlines(), *passwords, *map(unquote, passwords)}
    parts = {part for part in parts if len(part.strip()) >= _SHORTEST and part.lower() not in _ORDINARY}
    return {
        form
        for part in parts
        for form in (part, repr(part)[1:-1], json.dumps(part)[1:-1], quote(os.fsencode(part), safe=""))
    }
