"""The commands that a declaration lists, before anything is known of what they do."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field

# Stands for a value that only the declaration's own tool could work out.
UNKNOWN = "\0"

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_DEFAULT = re.compile(r"\$\{\w+:?-([^${}]*)\}")
_EXPANSION = re.compile(r"\$\{\{.*?\}\}|\$\{[^}]*\}|\$\([^)]*\)|`[^`]*`|\$[\w@*]+")


@dataclass(frozen=True)
class Step:
    """`folder` is from the project's."""

    words: list[str]
    env: dict[str, str] = field(default_factory=dict)
    folder: str = "."


def of_script(script: str, env: dict[str, str], folder: str = ".") -> list[Step]:
    """The simple commands of a shell script, with the `cd` and `export` before each applied to it."""
    script = re.sub(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)", ".", script.replace("\\\n", " "))
    script = _EXPANSION.sub(UNKNOWN, _DEFAULT.sub(r"\1", script))
    steps, env = [], dict(env)
    for words in _commands(script):
        if words[0] == "cd" and len(words) == 2:
            folder = posixpath.normpath(posixpath.join(folder, words[1]))
            continue
        if words[0] in ("export", "env", "then", "else", "do"):
            words.pop(0)
        own = {}
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            own[assignment[1]] = assignment[2]
            words.pop(0)
        if words:
            steps.append(Step([_without_glob(word) for word in words], env | own, folder))
        else:
            env |= own
    return steps


def _without_glob(word: str) -> str:
    """Quoted again, it would no longer be expanded."""
    if "*" in word and "/" in word and not word.startswith("-"):
        return UNKNOWN
    return word


def _commands(script: str) -> list[list[str]]:
    commands: list[list[str]] = []
    for line in script.splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:
            words = [UNKNOWN]
        commands.append([])
        redirected = False
        for word in words:
            if word in ("&&", ";"):
                commands.append([])
                redirected = False
            elif re.match(r"\d?>|[&|]", word):
                redirected = True  # What becomes of the output is no part of the command.
            elif not redirected:
                commands[-1].append(word)
    return [words for words in commands if words]
