"""Makes more training requests out of the written ones."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from agents.gates.clauses import find_clauses
from benchmarks.gates.examples import PART, Example

# Small talk that says nothing about whether the request after it is clear.
_CHATTER = {
    "en": (
        "Hi there, hope the week is going well.",
        "Sorry, one more from me.",
        "This came up in a meeting today and people have been asking for a while.",
        "I know there are a lot of other things going on, but this one keeps bugging me.",
        "Not urgent, whenever you get a moment.",
        "A customer wrote in about this and I said we'd take a look.",
        "Some background: we're a small team and nobody has touched this part in ages.",
    ),
    "es": (
        "Hola, espero que vaya bien la semana.",
        "Perdona, otra más de mi parte.",
        "Esto salió hoy en una reunión y lo llevan pidiendo un tiempo.",
        "Ya sé que hay muchas otras cosas en marcha, pero esto me tiene frito.",
        "No corre prisa, cuando tengas un rato.",
        "Nos escribió un cliente por esto y le dije que lo veríamos.",
        "Para que te sitúes: somos pocos y hace siglos que nadie toca esa parte.",
    ),
}
_JOINTS = {
    "en": (
        " ¦and ",
        ", ¦and ",
        ". ¦",
        "; ¦",
        ", ¦then ",
        ". ¦Also, ",
        " ¦and also ",
        ", ¦",
        "\n¦",
        ". ¦Then ",
    ),
    "es": (
        " ¦y ",
        " ¦y ",
        ". ¦",
        "; ¦",
        " ¦y luego ",
        ". ¦Además, ",
        " ¦y también ",
        ", ¦",
        "\n¦",
        ". ¦Después ",
    ),
}
_BUNDLES_PER_LANGUAGE = 350


def with_typo(text: str, chance: Random) -> str:
    """One long word with a letter dropped, doubled or out of place."""
    long_words = list(re.finditer(r"(?<!\S)[^\W\d_]{5,}(?!\S)", text))
    if not long_words:
        return text
    word = chance.choice(long_words)
    at = chance.randrange(word.start() + 1, word.end() - 1)
    return (
        text[:at]
        + chance.choice([text[at + 1], text[at] * 2 + text[at + 1], text[at + 1] + text[at]])
        + text[at + 2 :]
    )


def varied(data: Sequence[Example], chance: Random) -> Iterator[Example]:
    for example in data:
        yield example._replace(marked=with_typo(example.text, chance))
        if chance.random() < 0.3:
            yield example._replace(marked=f"{chance.choice(_CHATTER[example.lang])} {example.text}")


def recombined_bundles(data: Sequence[Example], chance: Random) -> Iterator[Example]:
    """Two or three good requests, drawn at random, are a bundle; one with small talk before it is not."""
    for lang, joints in _JOINTS.items():
        good = [example for example in data if (example.expect, example.lang) == ("pass", lang)]
        short = [e.text.rstrip(".") for e in good if len(e.text) < 110 and not re.search(r"[\n?]", e.text)]
        short = [text for text in short if len(find_clauses(text)) < 3]
        for _ in range(_BUNDLES_PER_LANGUAGE):
            first, *rest = chance.sample(short, chance.choice((2, 2, 3)))
            if chance.random() < 0.15:
                marked = "\n".join(f"{PART}- {text}" for text in (first, *rest))
            else:
                marked = (
                    PART
                    + first
                    + "".join(chance.choice(joints) + text[0].lower() + text[1:] for text in rest)
                )
            yield Example(marked, "split", lang)
        for example in chance.sample(good, len(good) // 3):
            yield example._replace(marked=f"{chance.choice(_CHATTER[lang])} {example.text}")
