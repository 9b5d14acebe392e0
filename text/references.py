"""Keeps text from closing an issue, in a commit message and in Markdown alike.

A forge acts on a reference that directly follows a keyword. It reads past "not", and a Gitea's keywords are
its administrator's choice. So no word is looked for: no reference is left directly after any word."""

import re

_REFERENCE = r"""(?:
    (?:https?://|www\.)[^\s`]+?/(?:issues|pulls?)/\d+(?:[^\s`]*[\w/])?
    |(?:[\w.-]+/[\w.-]+!|[\w.-]+(?:/[\w.-]+)?\#|!|GH-|\\?\#|&(?:num|\#0*35|\#x0*23);)\d+(?![^\W_])
)"""
_FLAGS = re.VERBOSE | re.IGNORECASE
# After a bracket or a quote it is apart already. After the others it is the tail of something else.
_SPAN_OR_REFERENCE = re.compile(rf"""(`+).+?\1(?!`)|(?<![\w&/.('"`-]){_REFERENCE}""", _FLAGS)
_AFTER_A_WORD = re.compile(rf"(?<=[\s:]){_REFERENCE}", _FLAGS)


def set_apart(text: str) -> str:
    """Each reference as code. One that is inside code gets brackets, since a commit message has no code."""

    def apart(found: re.Match[str]) -> str:
        if found[1]:
            return _AFTER_A_WORD.sub(r"(\g<0>)", found[0])
        return "`" + found[0].removeprefix("\\") + "`"

    return _SPAN_OR_REFERENCE.sub(apart, text)
