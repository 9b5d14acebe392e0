"""What the Reflexive agent can ask about. The words are in `topics.en.toml` and `topics.es.toml`."""

import tomllib
from pathlib import Path

import msgspec

from schemas.base import Lang


class Wording(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    blank: str
    """The line that it adds to the reformulation."""
    about: str = ""
    """The question, with `{}` for the request's own words."""
    bare: str = ""
    """The question when the request has no such words."""
    options: tuple[str, ...] = ()

    def question(self, words: str) -> str:
        text = self.about.format(words) if words and self.about else self.bare
        return text.replace(" de el ", " del ").replace(" a el ", " al ")


def _read(lang: Lang) -> dict[str, Wording]:
    text = Path(__file__).with_name(f"topics.{lang}.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, Wording])


TOPICS: dict[Lang, dict[str, Wording]] = {"en": _read("en"), "es": _read("es")}
OPENING: dict[Lang, str] = {
    "en": "To do this well, I need to know:",
    "es": "Para ejecutar esto bien, necesito saber:",
}
