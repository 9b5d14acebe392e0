"""Makes the table of word vectors: each word through the encoder, then fewer dimensions and 7 bits."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agents.gates.model import packed
from agents.gates.prose import fold
from benchmarks.gates.encoder import Encoder, Floats

DIMENSIONS = 96
# The encoder lists its words by frequency; past this point few are Spanish or English.
_COMMON_WORDS = 40_000


def word_vectors(texts: Iterable[str], cache: Path | None) -> dict[str, NDArray[np.generic]]:
    encoder = Encoder()
    pieces = json.loads((encoder.folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    common = dict.fromkeys(
        piece[1:].lower() for piece, _ in pieces if re.fullmatch("▁[A-Za-záéíóúñ]{2,}", piece)
    )
    own = sorted({word for text in texts for word in re.findall(r"[^\W\d_]+", text.replace("'", "").lower())})
    spellings: dict[str, str] = {}
    for word in [*own, *list(common)[:_COMMON_WORDS]]:
        spellings.setdefault(fold(word), word)
    words = sorted(spellings)
    vectors = _encoded(encoder, [spellings[word] for word in words], cache)

    # The axes come from the words of requests, so that few are spent on the rest of the language.
    ours = vectors[np.isin(words, [fold(word) for word in own])]
    axes = np.linalg.svd(ours - ours.mean(0), full_matrices=False)[2][:DIMENSIONS]
    reduced = (vectors - ours.mean(0)) @ axes.T
    reduced /= np.linalg.norm(reduced, axis=1, keepdims=True)
    return {
        "words": packed(words),
        # Even numbers only: the file is an eighth smaller without the last bit.
        "vectors": (2 * np.round(63 * reduced)).astype(np.int8),
    }


def _encoded(encoder: Encoder, words: list[str], cache: Path | None) -> Floats:
    known: dict[str, Floats] = {}
    if cache and cache.exists():
        with np.load(cache) as stored:
            known = dict(zip(stored["words"].tolist(), stored["vectors"], strict=True))
    if new := [word for word in words if word not in known]:
        known |= dict(zip(new, encoder.encode(new), strict=True))
        if cache:
            np.savez(cache, words=list(known), vectors=np.stack(list(known.values())))
    return np.stack([known[word] for word in words])
