"""Scores each tracked file by how likely a request is to be about it."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping

from workspace.git import paths
from workspace.git.store import SUBMODULE, Blob, Store

_MAX_TERMS = 12
_MAX_FILE_BYTES, _MAX_BYTES, _BATCH = 2_000_000, 64_000_000, 1000
_COMMON = re.compile(
    "the|and|for|that|this|with|when|from|into|not|are|has|have|should|must|make|instead|fix|add|let|its"
    "|que|los|las|del|con|por|para|una|como|cuando|haz|sea|debe|vez|corrige|anade|arregla"
)
_DEFINITION = rb"\b(?:def|class|function|fn|func|struct|type|const)\s+(?:\([^)]*\)\s*)?$"


def relevance(store: Store, files: Mapping[str, Blob], request: str) -> dict[str, float]:
    """Rare words count most: more in a path than in a file's text, and most where a file defines them."""
    request = unicodedata.normalize("NFC", request[:100_000])
    code_like = set(re.findall(r"\b(?:\w*(?:_|[a-z][A-Z]|\d)\w*|\w+(?=[`(]))", request[:20_000]))
    code_like = {word.lower() for word in code_like}
    words = dict.fromkeys(re.findall(r"[^\W\d]\w{2,120}", request.lower()))
    terms = [word for word in words if word in code_like or not _COMMON.fullmatch(_fold(word))]
    terms = sorted(terms, key=lambda word: (word not in code_like, -len(word)))[:_MAX_TERMS]
    names = {path: _fold(path) for path in files}
    mentions, definitions = _search(store, files, terms, code_like)
    scores: dict[str, float] = defaultdict(float)
    for term in terms:
        stem = _fold(term).removesuffix("s")
        # A short word turns up by chance inside longer ones.
        in_name = re.compile(stem if len(stem) > 4 else rf"(?<![a-z]){stem}s?(?![a-z])")
        named = {path for path, name in names.items() if stem in name and in_name.search(name)}
        for weight, found in ((2, named), (1, mentions[term]), (3, definitions[term])):
            for path in found:
                rarity = math.log(1 + len(files) / len(found)) ** 2
                scores[path] += weight * rarity * (3 if term in code_like else 1)
    spelt = {word.strip(".") for word in re.findall(r"[\w./-]+", _fold(request))}
    for path, name in names.items():
        bonus = 0
        if name in spelt:
            bonus += 10_000
        if name.rpartition("/")[2] in spelt:
            bonus += 400
        scores[path] += bonus
        if paths.is_lock(path):
            scores[path] *= 0.1
        elif name.endswith((".md", ".rst", ".txt")):
            scores[path] *= 0.5
    return scores


def _search(
    store: Store, files: Mapping[str, Blob], terms: list[str], code_like: set[str]
) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """Who mentions each term, and who defines it. `git grep -i` takes many times as long on several words."""
    mentions: dict[str, set[str]] = defaultdict(set)
    definitions: dict[str, set[str]] = defaultdict(set)
    # The word comes first in its pattern, so that the search can skip ahead to it.
    patterns = {term: re.compile(rb"%s(?<!\w%s)(?!\w)" % (term.encode(), term.encode())) for term in terms}
    for path, text in _texts(store, files) if terms else ():
        for term, pattern in patterns.items():
            if (start := text.find(term.encode())) >= 0 and pattern.search(text, start):
                mentions[term].add(path)
                places = (found.start() for found in pattern.finditer(text))
                if term in code_like and any(
                    re.search(_DEFINITION, text[max(at - 60, 0) : at]) for at in places
                ):
                    definitions[term].add(path)
    return mentions, definitions


def _texts(store: Store, files: Mapping[str, Blob]) -> Iterator[tuple[str, bytes]]:
    """In lower case. Of a huge repository, the smaller files."""
    chosen, room = [], _MAX_BYTES
    for path, blob in sorted(files.items(), key=lambda pair: pair[1].size):
        if blob.mode != SUBMODULE and blob.size <= _MAX_FILE_BYTES and (room := room - blob.size) > 0:
            chosen.append((path, blob))
    for first in range(0, len(chosen), _BATCH):
        batch = chosen[first : first + _BATCH]
        for (path, _), data in zip(batch, store.read_all([blob for _, blob in batch]), strict=True):
            if b"\0" not in data[:8000]:
                yield path, data.lower()


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(c))
