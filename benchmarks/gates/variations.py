"""Makes more requests out of the written ones."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from benchmarks.gates.examples import Example

# Small talk that says nothing about whether the request beside it is clear.
_BEFORE = {
    "en": """Hi there, hope the week is going well.|Sorry, one more from me.|Quick one:|When you get a chance,
        |This came up in a meeting today and people have been asking for a while.|Not urgent.|For Monday:
        |I know there are a lot of other things going on, but this one keeps bugging me.|If you can,
        |A customer wrote in about this and I said we'd take a look.|Thanks for yesterday.
        |Good morning, I hope all is well. When you have a moment:|Great, that works.|nice, now|ok next thing,
        |Some background: we're a small team and nobody has touched this part in ages.""",
    "es": """Hola, espero que vaya bien la semana.|Perdona, otra más de mi parte.|Una rápida:|Cuando puedas,
        |Esto salió hoy en una reunión y lo llevan pidiendo un tiempo.|No corre prisa.|Para el lunes:
        |Ya sé que hay muchas otras cosas en marcha, pero esto me tiene frito.|Si tienes un rato,
        |Nos escribió un cliente por esto y le dije que lo veríamos.|Gracias por lo de ayer.
        |Buenas tardes, espero que todo bien. Cuando tengas un momento:|Genial, ya anda.|bien, ahora|oye,
        |Para que te sitúes: somos pocos y hace siglos que nadie toca esa parte.""",
}
_AFTER = {
    "en": """Thanks!|Let me know when it's done.|Don't touch anything else.|Add a test for it.|No rush.
        |Then run the tests and commit.|Update the docs to match.|Ask me if you get stuck.
        |Keep the diff small.|Also mention it in the changelog.|Open a PR when you're done.""",
    "es": """¡Gracias!|Avísame cuando esté.|No toques nada más.|Agrega un test que lo cubra.|Sin prisa.
        |Luego corre los tests y haz commit.|Actualiza la documentación.|Pregúntame si te atascas.
        |Anótalo también en el changelog.|Abre un PR al terminar.""",
}
# Files and figures that make a request look precise without saying what is wanted.
_FACTS = {
    "en": """The code is in src/app/main.py and lib/store.py.|We're on Python 3.12 and Postgres 16.
        |It's about 12,000 lines, with 85 tests.|I was reading `OrderService` and routes.ts this morning.
        |We have 4,000 customers in 3 countries.|The repo is a Next.js app with Prisma, deployed on Vercel.
        |Version 2.4 went out on Tuesday at 9.|This is ticket OPS-231, priority 2, due on the 14th.
        |The API has 60 endpoints under /api/v1.|You can run it with `make dev` on port 3000.""",
    "es": """El código está en src/app/main.py y lib/datos.py.|Usamos Java 21 y MySQL 8.
        |Son unas 12.000 líneas, con 85 tests.|Esta mañana estuve leyendo `ServicioPedidos` y rutas.ts.
        |Tenemos 4000 clientes en 3 países.|El repo es una app de Nuxt con Prisma, desplegada en AWS.
        |La versión 2.4 salió el martes a las 9.|Es el ticket SOP-231, prioridad 2, para el día 14.
        |La API tiene 60 endpoints bajo /api/v1.|Se levanta con `make dev` en el puerto 3000.""",
}
# How speech comes out of dictation, whatever is being asked for.
_SPOKEN = {
    "en": ("um so|okay so basically|hey so yeah|right so the thing is|uh", "like|um|you know|uh|I mean"),
    "es": ("eh bueno|a ver mira|oye pues|bueno lo que pasa es que|este", "o sea|pues|eh|este|viste"),
}
_PADDED_SHARE = 0.35
_DICTATED_SHARE = 0.1


def with_typo(text: str, chance: Random) -> str:
    """One long word with a letter dropped, doubled or out of place."""
    long_words = list(re.finditer(r"(?<!\S)[^\W\d_]{5,}(?!\S)", text))
    if not long_words:
        return text
    word = chance.choice(long_words)
    at = chance.randrange(word.start() + 1, word.end() - 1)
    here, following = text[at], text[at + 1]
    return text[:at] + chance.choice([following, here * 2 + following, following + here]) + text[at + 2 :]


def dictated(data: Sequence[Example], chance: Random) -> Iterator[Example]:
    single = [example for example in data if example.expect != "split" and "\n" not in example.text]
    for example in chance.sample(single, int(_DICTATED_SHARE * len(single))):
        openings, fillers = _SPOKEN[example.lang]
        said = re.sub(r"[,.;:?!¿¡](?= |$)", "", example.text.lower()).split()
        said.insert(chance.randrange(len(said) + 1), _pick(fillers, chance))
        yield example._replace(text=" ".join([_pick(openings, chance), *said]))


def padded(data: Sequence[Example], chance: Random) -> Iterator[Example]:
    for example in chance.sample(data, int(_PADDED_SHARE * len(data))):
        draw = chance.random()
        if draw < 0.45:
            facts = chance.sample(_FACTS[example.lang].split("|"), chance.choice((1, 2)))
            text = " ".join([*map(str.strip, facts), example.text])
        elif draw < 0.75:
            text = f"{_pick(_BEFORE[example.lang], chance)} {example.text}"
        else:
            text = f"{example.text.rstrip('.')}. {_pick(_AFTER[example.lang], chance)}"
        yield example._replace(text=text)


def _pick(listing: str, chance: Random) -> str:
    return chance.choice(listing.split("|")).strip()
