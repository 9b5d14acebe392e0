"""Relates a request to the repository's tracked paths."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from agents.gates.evidence import FILE, READ_CHARS
from agents.gates.model import load
from agents.gates.prose import phrases, plain, prose, read_lists, word_set, words

_LISTS = read_lists("repository")
MAX_CHOICES = 4
_MAX_COMPARED = 3000
_CREATES = phrases(_LISTS["creates"])
_NOT_FILES = word_set(_LISTS["not_files"])
_NOT_SOURCE = re.compile(r"/(?:\.|tests?/|test_|__init__|docs?/|LICENSE)")
_NOT_CODE = (".md", ".txt", ".lock", ".png", ".jpg", ".svg", ".toml", ".json")
_SEPARATORS = str.maketrans("/_-.", "    ")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SMALL = word_set(_LISTS["small"])
# Words whose sense in software is not the one that their vectors have.
_GLOSSARY = {
    "acceso": "login",
    "ajuste": "settings",
    "aviso": "notification",
    "carrito": "cart",
    "cuenta": "account",
    "factura": "invoice",
    "pago": "payment",
    "panel": "dashboard",
    "pedido": "order",
    "perfil": "profile",
    "reserva": "booking",
    "tablero": "dashboard",
}


def missing_file(text: str, files: Sequence[str]) -> tuple[str, tuple[str, ...]] | None:
    """A file that the request takes to exist and does not, with the paths that it may have meant."""
    if not files:
        return None
    own = prose(text[:READ_CHARS])
    for found in list(FILE.finditer(own))[:10]:
        name = found[0].removeprefix("./")
        before = plain(" ".join(own[: found.start()].split()[-3:]))
        if name.lower() in _NOT_FILES or _CREATES.search(before):
            continue
        ending = f"/{name.lower()}"
        if not any(f"/{path.lower()}".endswith(ending) for path in files):
            return name, _similar(name, files)
    return None


def places(about: str, files: Sequence[str]) -> tuple[str, ...]:
    """The paths that the words point to; failing that, the repository's main parts."""
    sources = [p for p in files if not p.endswith(_NOT_CODE) and not _NOT_SOURCE.search(f"/{p}")] or files
    wanted = [word for word in words(about)[:40] if len(word) > 2 and word not in _SMALL]
    return _related(wanted, sources) or _main_parts(sources)


def _similar(name: str, files: Sequence[str]) -> tuple[str, ...]:
    paths: dict[str, list[str]] = {}
    for path in files:
        paths.setdefault(_without_extension(path.rpartition("/")[2]).lower(), []).append(path)
    stem = _without_extension(name.rpartition("/")[2]).lower()
    close = get_close_matches(stem, [known for known in paths if known[:1] == stem[:1]], cutoff=0.7)
    return tuple(path for known in close for path in paths[known])[:MAX_CHOICES] or _related(
        words(stem), files
    )


def _related(wanted: Sequence[str], sources: Sequence[str]) -> tuple[str, ...]:
    # Paths share most of their pieces, so each piece is spelled once, however large the repository.
    pieces = [_without_extension(path).translate(_SEPARATORS).split() for path in sources]
    spelled = {piece: words(_HUMP.sub(" ", piece)) for piece in set().union(*pieces)}
    vocabulary = sorted(set().union(*spelled.values()) - _SMALL)
    english = [_GLOSSARY.get(word.removesuffix("s"), word) for word in wanted]
    stems = {word[:5].removesuffix("s") for word in (*wanted, *english)}
    hits = {word for word in vocabulary if word[:5].removesuffix("s") in stems}
    hits = hits or _translations(wanted, vocabulary[:_MAX_COMPARED])
    found = {piece: hits.intersection(said) for piece, said in spelled.items() if not hits.isdisjoint(said)}
    ranked = sorted(
        (-len({word for piece in own for word in found.get(piece, ())}), len(path), path)
        for path, own in zip(sources, pieces, strict=True)
        if not found.keys().isdisjoint(own)
    )
    return tuple(path for *_, path in ranked[:MAX_CHOICES])


def _without_extension(path: str) -> str:
    stem, _, extension = path.rpartition(".")
    return stem if stem and stem[-1] != "/" and "/" not in extension else path


def _translations(wanted: Sequence[str], vocabulary: Sequence[str]) -> set[str]:
    """People say "los informes" of a file called reports.py."""
    if not wanted or not vocabulary:
        return set()
    vectors = load().vectors
    theirs = np.concatenate([vectors.of([word]) for word in vocabulary])
    likeness = np.einsum("ik,jk->ij", theirs, vectors.of(wanted)).max(1)
    return {word for word, alike in zip(vocabulary, likeness, strict=True) if alike > 0.8}


def _main_parts(sources: Sequence[str]) -> tuple[str, ...]:
    if len(sources) <= MAX_CHOICES:
        return tuple(sorted(sources))
    for depth in range(1, 6):
        cut = (path.split("/", depth) for path in sources)
        sizes = Counter("/".join(names[:depth]) + "/" * (len(names) > depth) for names in cut)
        if len(sizes) > 1:
            break
    return tuple(sorted(sizes, key=lambda part: (-sizes[part], part))[:MAX_CHOICES])
