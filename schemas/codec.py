"""The one edge between JSON and messages. Both directions are checked.

What comes from a person or a model is checked against the schema files. Pizarra's own files are checked by
the classes that those schemas are made from, which is a hundred times faster.
"""

import operator
from functools import cache, reduce
from typing import Any, TypeVar, cast

import msgspec

from schemas.base import Message, Tagged
from schemas.errors import Invalid

M = TypeVar("M", bound=Message)
T = TypeVar("T")


def parse(kind: type[M], data: Any) -> M:
    # Imported late: jsonschema takes longer to import than `status` takes to run.
    from schemas.validation import file_name, validate

    validate(file_name(kind.__name__), data)
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Invalid(str(error)) from None


def loads(kind: type[M], raw: bytes) -> M:
    try:
        try:
            message: M = _decoder(kind).decode(raw)
        except msgspec.ValidationError as error:
            if len(_variants(kind)) > 1:
                raise Invalid(str(error)) from None  # No one schema file is for all of them.
            return parse(kind, msgspec.json.decode(raw))  # It words the fault better.
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Invalid(f"not valid JSON: {error}") from None
    return message


def dumps(message: Message) -> bytes:
    try:
        raw = msgspec.json.encode(message)
    except UnicodeError:
        raise Invalid("the text is not valid Unicode") from None
    loads(type(message), raw)
    return msgspec.json.format(raw, indent=1) + b"\n"


def encodable(value: T) -> T:
    """`value`, with each half of a surrogate pair in its text spelt as an escape, such as `\\ud83d`.

    JSON can carry such a half, and UTF-8 cannot. Two halves that meet become their character."""
    result: Any = value
    if isinstance(value, str):
        joined = value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
        result = joined.encode(errors="backslashreplace").decode()
    elif isinstance(value, list):
        result = [encodable(item) for item in value]
    elif isinstance(value, dict):
        result = {encodable(key): encodable(item) for key, item in value.items()}
    return cast(T, result)


@cache
def _decoder(kind: type[Message]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(reduce(operator.or_, _variants(kind)))


def _variants(kind: type[Message]) -> list[Any]:
    """A tagged class stands for its subclasses too."""
    variants = [kind]
    if issubclass(kind, Tagged):
        for subclass in kind.__subclasses__():
            variants += _variants(subclass)
    return variants
