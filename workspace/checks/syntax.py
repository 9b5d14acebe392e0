"""Finds the data files whose syntax a change breaks. Each format's own parser decides."""

import json
import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import PurePosixPath

import yaml

from schemas.errors import Invalid
from workspace.git import encoding, paths
from workspace.git.command import records
from workspace.git.store import SUBMODULE, SYMLINK, Blob, Store

Parser = Callable[[str], None]

# Their programs read comments and trailing commas. Any other file shows that by having them on the base.
_WITH_COMMENTS = (
    *(
        "tsconfig*.json",
        "*.tsconfig.json",
        "jsconfig*.json",
        "tsconfig/",
        ".vscode/",
        ".devcontainer/",
        ".zed/",
    ),
    *("devcontainer.json", ".devcontainer.json", ".eslintrc.json", ".oxlintrc.json", "tslint.json"),
    *(
        ".babelrc.json",
        "babel.config.json",
        "deno.json",
        "turbo.json",
        "nx.json",
        "rush.json",
        "typedoc.json",
    ),
    *("api-extractor.json", "cspell.json", "pyrightconfig.json", "appsettings*.json", "launchSettings.json"),
    *("language-configuration.json", "wrangler.json", "renovate.json", ".mocharc.json"),
)
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*[\s\S]*?\*/")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])")
# Of Go, Jinja and ERB. `${{ }}` is plain YAML, in a GitHub workflow.
_TAG = r"(?<!\$)\{\{(?:(?!\}\}).)*\}\}|\{%(?:(?!%\}).)*%\}|\{#(?:(?!#\}).)*#\}|<%(?:(?!%>).)*%>"
_LINE_OF_TAGS = re.compile(rf"^(?:[ \t]*(?:{_TAG}))+[ \t]*$", re.MULTILINE)


def broken(store: Store, base: str, tree: str, names: Collection[str]) -> dict[str, str]:
    """What is wrong with each of `names` that does not parse, unless it did not on the base either."""
    names = [name for name in names if _dialects(name)]
    if not names:
        return {}
    found = {}
    for path, blob in store.some_files(tree, names).items():
        if blob.mode in (SYMLINK, SUBMODULE) or not _error(_dialects(path)[0], store, blob):
            continue
        parser = _parser_for(store, path, blob, _on_base(store, base, tree, path))
        if parser and (error := _error(parser, store, blob)):
            found[path] = f"{path} does not parse: {error}"
    return found


def _parser_for(store: Store, path: str, blob: Blob, old: Blob | None) -> Parser | None:
    """The strictest that reads the file as it was. None if no parser can judge it."""
    dialects = _dialects(path)
    folders = path.split("/")[:-1]
    is_among_templates = "templates" in folders or "template" in folders or "{{" in path
    if is_among_templates and re.search(r"(?<!\$)\{\{|\{%|<%", store.read(blob).decode(errors="replace")):
        return None
    if old is None or (blob.size and not old.size):
        return dialects[0]
    for parser in dialects:
        if not _error(parser, store, old):
            return parser
    return None


def _on_base(store: Store, base: str, tree: str, path: str) -> Blob | None:
    """Under this name, or under the one of the same format from which it was moved."""
    files = store.files(base)
    if path in files:
        return files[path]
    rows = records(store.run("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", base, tree))
    old = dict(zip(rows[2::3], rows[1::3], strict=True)).get(path)
    if old and _dialects(old)[-1:] == _dialects(path)[-1:]:
        return files[old]
    return None


def _dialects(path: str) -> tuple[Parser, ...]:
    """From the strictest to the loosest."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix == ".json" and paths.matching(_WITH_COMMENTS, [path]):
        return (_json_with_comments,)
    if suffix in (".json", ".ipynb"):
        return (_json, _json_with_nan, _json_with_comments)
    if suffix == ".toml":
        return (_toml,)
    if suffix in (".yaml", ".yml"):
        return (_yaml_or_template,)
    return ()


def _error(parser: Parser, store: Store, blob: Blob) -> str:
    try:
        parser(encoding.plain(store.read(blob)))
    except json.JSONDecodeError as error:
        return f"{error.msg} (at line {error.lineno}, column {error.colno})"
    except (ValueError, Invalid, yaml.YAMLError) as error:
        return " ".join(str(error).replace('in "<unicode string>",', "at").split())[:400]
    except RecursionError:
        pass  # Too deep for this parser, which says nothing of the file.
    return ""


def _json(text: str) -> None:
    _json_with_nan(text)
    for found in re.finditer(_STRING + "|NaN|Infinity", text):
        if not found[1]:
            raise json.JSONDecodeError(f"JSON has no {found[0]}", text, found.start())


def _json_with_nan(text: str) -> None:
    json.loads(text, parse_int=str)  # Python refuses to convert a very long number.


def _json_with_comments(text: str) -> None:
    def blanked(found: re.Match[str]) -> str:
        return found[1] or re.sub(".", " ", found[0])

    _json_with_nan(_TRAILING_COMMA.sub(blanked, _COMMENT.sub(blanked, text)))


def _toml(text: str) -> None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        last = f"line {len(encoding.lines(text))}, where the file ends"
        raise ValueError(str(error).replace("end of document", last)) from None


def _yaml_or_template(text: str) -> None:
    try:
        _yaml(text)
    except yaml.YAMLError:
        _yaml(re.sub(_TAG, "value", _LINE_OF_TAGS.sub("", text)))


def _yaml(text: str) -> None:
    """Nothing is built, so any tag will do."""
    anchors = set()
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise yaml.YAMLError(f"at line {line}, *{event.anchor} has no anchor")
        anchors.add(getattr(event, "anchor", None))
