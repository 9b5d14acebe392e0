"""What the Reflexive agent can ask about. The words are in the catalogues' group `topic`."""

import msgspec

from text.messages import LANGUAGES, catalogue


class Wording(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    blank: str
    """The line that it adds to the reformulation."""
    about: str = ""
    """The question, with `{words}` for the request's own words."""
    bare: str = ""
    """The question when the request has no such words."""
    options: tuple[str, ...] = ()

    def question(self, words: str) -> str:
        text = self.bare
        if words and self.about:
            text = self.about.format(words=words)
        return text.replace(" de el ", " del ").replace(" a el ", " al ")


TOPICS = {lang: msgspec.convert(catalogue(lang)["topic"], dict[str, Wording]) for lang in LANGUAGES}
