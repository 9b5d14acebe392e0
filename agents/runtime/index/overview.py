"""A compact index of a repository, with the files that a request is about on top."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from agents.runtime.index.relevance import relevance
from workspace.git.command import records
from workspace.git.store import Store

# About 5,000 tokens of paths, which take more tokens than prose.
MAX_CHARS = 12_000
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
    files = store.files(tree)
    scores = relevance(store, files, request)
    ranked = sorted(files, key=lambda path: (-scores[path], path.count("/"), path))
    rows = [f"{len(files)} tracked files, the likeliest first."]
    outlines = _outlines(store, tree, ranked[:_DETAILED])
    room = max_chars * 4 // 5
    for path in ranked:
        row = path
        if room > max_chars // 3:
            row += outlines.get(path, "")
        room -= len(row) + 1
        if room < 0:
            break
        rows.append(row)
    if unlisted := ranked[len(rows) - 1 :]:
        folders = Counter("/".join(path.split("/")[:-1][:2]) + "/" for path in unlisted)
        rows.append(
            "Not listed: " + ", ".join(f"{name} ({count})" for name, count in folders.most_common(60))
        )
    return Overview("\n".join(rows)[:max_chars], [path for path in ranked[:_DETAILED] if scores[path]])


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
    if names:
        return f" | {label} {', '.join(list(dict.fromkeys(names))[:12])}"[:200]
    return ""
