"""A compact index of a repository, with the files that a request is about on top."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass

from agents.workspace import paths
from agents.workspace.git import records
from agents.workspace.store import Store

# About 5,000 tokens of paths, which take more tokens than prose.
MAX_CHARS = 12_000
_MAX_TERMS = 24
_DETAILED = 25
_OUTLINE = (
    r"^\s{0,4}(import|from|use|(pub |export |async |default )*(def|class|function|fn|func|struct|type)) "
)
_DEFINES = re.compile(r"\b(?:def|class|function|fn|func|struct|type)\s+(?:\([^)]*\)\s*)?(\w+)")
_IMPORTS = re.compile(r"""(?:from|import)\s+['"]([^'"]+)|^\s*(?:from|import|use)\s+([\w.:]+)""")


@dataclass(frozen=True)
class Overview:
    text: str
    relevant: list[str]


def overview(store: Store, tree: str, request: str, max_chars: int = MAX_CHARS) -> Overview:
    files = list(store.files(tree))
    scores = _scores(store, tree, files, request)
    ranked = sorted(files, key=lambda path: (-scores[path], path.count("/"), path))
    rows = [f"{len(files)} tracked files, the likeliest first."]
    outlines = _outlines(store, tree, ranked[:_DETAILED])
    room = max_chars * 4 // 5
    for path in ranked:
        row = path + (outlines.get(path, "") if room > max_chars // 3 else "")
        if (room := room - len(row) - 1) < 0:
            break
        rows.append(row)
    if unlisted := ranked[len(rows) - 1 :]:
        folders = Counter("/".join(path.split("/")[:-1][:2]) + "/" for path in unlisted)
        rows.append(
            "Not listed: " + ", ".join(f"{name} ({count})" for name, count in folders.most_common(60))
        )
    return Overview("\n".join(rows)[:max_chars], [path for path in ranked[:_DETAILED] if scores[path]])


def _scores(store: Store, tree: str, files: list[str], request: str) -> dict[str, float]:
    """Rare words of the request count most, and more in a path than in a file's text."""
    scores: dict[str, float] = defaultdict(float)
    folded = _fold(request)
    words = dict.fromkeys(re.findall(r"[a-z_][a-z0-9_]{2,60}", folded))
    code_like = {
        word.lower() for word in re.findall(r"\w*(?:_|[a-z][A-Z]|\d)\w*|\w+(?=[`(])", request[:20_000])
    }
    terms = sorted(words, key=lambda word: (word not in code_like, -len(word)))[:_MAX_TERMS]
    names = {path: _fold(path) for path in files}
    in_text = _mentions(store, tree, terms)
    for term in terms:
        in_name = {path for path, name in names.items() if term.removesuffix("s") in name}
        for weight, found in ((2, in_name), (1, in_text[term])):
            for path in found:
                scores[path] += weight * math.log(1 + len(files) / len(found)) ** 2
    named = {word.strip(".") for word in re.findall(r"[\w./-]+", folded)}
    for path, name in names.items():
        scores[path] += 1000 * (name in named) + 200 * (name.rpartition("/")[2] in named)
        scores[path] *= 0.1 if paths.is_lock(path) else 0.5 if name.endswith((".md", ".rst", ".txt")) else 1
    return scores


def _mentions(store: Store, tree: str, terms: list[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    if terms:
        patterns = [word for term in terms for word in ("-e", term)]
        output = store.run("grep", "-IFiwoz", "-m50", *patterns, tree, ok=1)
        for row in set(output.decode(errors="replace").split("\n")):
            path, _, term = row.partition("\0")
            found[term.lower()].add(path.removeprefix(f"{tree}:"))
    return found


def _outlines(store: Store, tree: str, files: list[str]) -> dict[str, str]:
    if not files:
        return {}
    output = store.run(
        "grep", "-IEz", "-m80", "-e", _OUTLINE, tree, "--", *files, ok=1, GIT_LITERAL_PATHSPECS="1"
    )
    fields = records(output.replace(b"\n", b"\0"))
    defines: dict[str, list[str]] = defaultdict(list)
    imports: dict[str, list[str]] = defaultdict(list)
    for place, text in zip(fields[::2], fields[1::2], strict=False):
        path = place.removeprefix(f"{tree}:")
        defines[path] += _DEFINES.findall(text[:200])
        imports[path] += [quoted or bare for quoted, bare in _IMPORTS.findall(text[:200])[-1:]]
    return {path: _listed("defines", defines[path]) + _listed("imports", imports[path]) for path in defines}


def _listed(label: str, names: list[str]) -> str:
    return f" | {label} {', '.join(list(dict.fromkeys(names))[:12])}"[:200] if names else ""


def _fold(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(c))
