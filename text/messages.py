"""What Pizarra says in English and in Spanish. The words are in `messages.en.json` and `messages.es.json`."""

import json
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "es")


def message(name: str, lang: str, /, **values: object) -> str:
    """`name` is `group.entry`. A value is put in as it is, so the caller escapes it."""
    group, entry = name.split(".")
    text: str = catalogue(lang)[group][entry]
    return text.format(**values)


@cache
def catalogue(lang: str) -> dict[str, dict[str, Any]]:
    """The English one, for a language that has none."""
    if lang not in LANGUAGES:
        return catalogue("en")
    # Not TOML: the hook has loaded `json` already, and cannot afford another parser.
    groups: dict[str, dict[str, Any]] = json.loads(
        Path(__file__).with_name(f"messages.{lang}.json").read_bytes()
    )
    return groups
