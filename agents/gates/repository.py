"""Relates a request to the repository's tracked paths."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from agents.gates.evidence import FILE, READ_CHARS
from agents.gates.prose import phrases, plain, prose, read_lists, stems, word_set, words

_LISTS = read_lists("repository")
MAX_CHOICES = 4
_OUTLINED = 60
_CREATES = phrases(_LISTS["creates"])
_NOT_FILES = word_set(_LISTS["not_files"])
_NOT_SOURCE = re.compile(r"/(?:\.|tests?/|test_|__init__|docs?/|LICENSE)")
_NOT_CODE = (".md", ".txt", ".lock", ".png", ".jpg", ".svg", ".toml", ".json")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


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


def outline(text: str, files: Sequence[str]) -> list[str]:
    """A short view of the repository: the paths that share words with the request, and then the topmost."""
    wanted = [word for word in words(text[:READ_CHARS]) if len(word) > 3]
    topmost = sorted(files, key=lambda path: (path.startswith("."), path.count("/"), path))
    return list(dict.fromkeys([*_related(wanted, files)[: _OUTLINED // 2], *topmost]))[:_OUTLINED]


def _similar(name: str, files: Sequence[str]) -> tuple[str, ...]:
    paths: dict[str, list[str]] = {}
    for path in files:
        paths.setdefault(_without_extension(path.rpartition("/")[2]).lower(), []).append(path)
    stem = _without_extension(name.rpartition("/")[2]).lower()
    close = get_close_matches(stem, [known for known in paths if known[:1] == stem[:1]], cutoff=0.7)
    found = []
    for known in close:
        found += paths[known]
    if not found:
        found = _related(words(stem), files)
    return tuple(found[:MAX_CHOICES])


def _related(wanted: list[str], files: Sequence[str]) -> list[str]:
    """The paths that hold any of the words, those with most of them first."""
    sought = stems(wanted)
    ranked = []
    for path in files:
        said = words(_HUMP.sub(" ", _without_extension(path)))
        if shared := sought & stems(said):
            ranked.append((-len(shared), len(path), path))
    return [path for *_, path in sorted(ranked)]


def _without_extension(path: str) -> str:
    stem, _, extension = path.rpartition(".")
    if stem and not stem.endswith("/") and "/" not in extension:
        return stem
    return path


def main_parts(files: Sequence[str]) -> tuple[str, ...]:
    sources = [p for p in files if not p.endswith(_NOT_CODE) and not _NOT_SOURCE.search(f"/{p}")] or files
    if len(sources) <= MAX_CHOICES:
        return tuple(sorted(sources))
    for depth in range(1, 6):
        sizes: Counter[str] = Counter()
        for path in sources:
            names = path.split("/", depth)
            if len(names) > depth:
                names[depth] = ""
            sizes["/".join(names)] += 1
        if len(sizes) > 1:
            break
    return tuple(sorted(sizes, key=lambda part: (-sizes[part], part))[:MAX_CHOICES])
