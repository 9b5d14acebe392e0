"""Takes pasted keys out of what a person sends, before the board stores it or a model is shown it."""

import logging
from typing import TypeVar

from msgspec.structs import replace

from schemas.errors import Invalid
from schemas.inbox import Answer, Task
from text.decoding import decode
from text.secrets import MARK, tokens_in, without_tokens

log = logging.getLogger("pizarra")

Sent = TypeVar("Sent", bound=Task | Answer)
_PROSE = ("task", "acceptance", "prev_assistant_preview", "text")
_ADVICE = "grant a key to the tests with `env` or `env_file` in config.toml"


def out_of(message: Sent) -> Sent:
    """Raises Invalid for a key in the test command, which would not run as meant without it."""
    if isinstance(message, Task) and tokens_in(message.test or ""):
        raise Invalid(f"test: the command holds a key, and would be stored and shown to a model; {_ADVICE}")
    changes: dict[str, object] = {}
    for name in _PROSE:
        value = getattr(message, name, None)
        if isinstance(value, str):
            changes[name] = without_tokens(value)
        elif isinstance(value, tuple):
            changes[name] = tuple(map(without_tokens, value))
    cleaned = replace(message, **changes)
    if cleaned != message:
        log.warning("a key or a password in the text was replaced by %s; %s", MARK, _ADVICE)
    return cleaned


def out_of_file(raw: bytes) -> bytes:
    """A text file with every other byte as it was."""
    mark, encoding, text = decode(raw)
    return mark + without_tokens(text).encode(encoding)
