"""The one edge between JSON and messages. Both directions are checked against the schema files."""

from typing import Any, TypeVar

import msgspec

from schemas.base import Message
from schemas.errors import Invalid
from schemas.validation import file_name, validate

M = TypeVar("M", bound=Message)


def parse(kind: type[M], data: Any) -> M:
    validate(file_name(kind.__name__), data)
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Invalid(str(error)) from None


def loads(kind: type[M], raw: bytes) -> M:
    try:
        data = msgspec.json.decode(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Invalid(f"not valid JSON: {error}") from None
    return parse(kind, data)


def dumps(message: Message) -> bytes:
    try:
        raw = msgspec.json.encode(message)
    except UnicodeError:
        raise Invalid("the text is not valid Unicode") from None
    validate(file_name(type(message).__name__), msgspec.json.decode(raw))
    return msgspec.json.format(raw, indent=1) + b"\n"
