"""The shipped word vectors and the classifier that reads them. `benchmarks/gates/train.py` makes the file."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import repeat, takewhile
from math import sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MODEL_FILE = Path(__file__).with_name("model.npz")
_COMMON_WORDS = 100
Floats = NDArray[np.float32]
Arrays = Mapping[str, NDArray[np.generic]]


class Sample(NamedTuple):
    """What the classifier is shown: numbers for the meaning and the shape, and cues for the wording."""

    measures: Floats
    cues: tuple[str, ...]


class Vectors:
    """A vector for each folded word, in one space for Spanish and English."""

    def __init__(self, arrays: Arrays) -> None:
        self._words = unpacked(arrays["words"])
        self._rows = {word: row for row, word in enumerate(self._words)}
        self._table = arrays["vectors"]
        self.common = frozenset(unpacked(arrays["familiar"])[:_COMMON_WORDS])

    def of(self, words: Iterable[str]) -> Floats:
        """A row for each word that is known, or nearly so; one row of zeros if none is."""
        rows = [row for word in words if (row := self._row(word)) is not None]
        if not rows:
            return np.zeros((1, self._table.shape[1]), np.float32)
        return np.multiply(self._table.take(rows, 0), 1 / 127, dtype=np.float32)

    def _row(self, word: str) -> int | None:
        if word in self._rows or not 3 < len(word) < 30 or not word.isalpha():
            return self._rows.get(word)
        # An inflection: the neighbour in the alphabet that shares the longest beginning.
        after = min(max(bisect_left(self._words, word), 1), len(self._words) - 1)
        shared, row = max((_shared(word, self._words[row]), row) for row in (after - 1, after))
        return row if shared >= 4 else None

    def __contains__(self, word: str) -> bool:
        return word in self._rows


def _shared(word: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, word, other)))


class Classifier:
    """A support vector machine: a Gaussian kernel on the measures, plus a linear one on the cues."""

    def __init__(self, arrays: Arrays) -> None:
        def part(key: str) -> Floats:
            return arrays[f"vagueness.{key}"].astype(np.float32)

        self._centre, self._axes, self._support = part("centre"), part("axes"), part("support")
        self._sizes = np.square(self._support).sum(0)
        self._pull, self._offset = part("pull"), float(part("offset"))
        # One complex sum gives both the dot product with the weights and the squared length.
        terms = part("rarity") * (part("weight") + 1j * part("rarity"))
        self._terms: dict[str, complex] = dict(
            zip(unpacked(arrays["vagueness.pieces"]), terms.tolist(), strict=True)
        )
        self._term = lru_cache(maxsize=20_000)(self._summed)

    def margin(self, sample: Sample) -> float:
        """Above zero means vague, and most clear cases lie beyond 1 or -1."""
        # einsum, not @: BLAS would wake a pool of threads for a product this small.
        point = np.einsum("k,kj->j", sample.measures - self._centre, self._axes)
        products = np.einsum("k,kj->j", 2 * point, self._support)
        nearness = np.exp(products - self._sizes - np.square(point).sum())
        near = float(np.einsum("j,j->", nearness, self._pull))
        total = self._total(sample.cues)
        return near + total.real / (sqrt(total.imag) + 1e-6) + self._offset

    def _total(self, cues: Iterable[str]) -> complex:
        return sum([self._term(cue) if cue[0] == "<" else self._terms.get(cue, 0j) for cue in cues], 0j)

    def _summed(self, word: str) -> complex:
        return sum(map(self._terms.get, pieces(word), repeat(0j)), 0j)


def pieces(cue: str) -> list[str]:
    """A "<word>" also stands for its runs of three to five letters, which it shares with its inflections."""
    sizes = (3, 4, 5) if cue.startswith("<") else ()
    return [cue, *(cue[at : at + size] for size in sizes for at in range(len(cue) - size + 1))]


class Model:
    def __init__(self, arrays: Arrays) -> None:
        self.vectors = Vectors(arrays)
        self.familiar = unpacked(arrays["familiar"])
        """The words of the training requests, the most frequent first."""
        self.vagueness = Classifier(arrays)


@cache
def load() -> Model:
    with np.load(MODEL_FILE) as arrays:
        return Model(dict(arrays))


def packed(strings: Iterable[str]) -> NDArray[np.uint8]:
    """Strings as bytes, so that loading the file never needs pickle."""
    return np.frombuffer("\n".join(strings).encode(), np.uint8)


def unpacked(array: NDArray[np.generic]) -> list[str]:
    return array.tobytes().decode().split("\n")
