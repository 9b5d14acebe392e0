"""Takes secrets out of text. It errs towards taking too much: memory is sent to a model on every task."""

import re
from itertools import pairwise

from text.secrets import MARK, environment_secrets, hide, is_name, tokens_in

_NAME = (
    r"pass(?:word|wd|phrase)|pwd|secret[oa]?|token|(?:api|access|private|signing)[ _-]?key|credentials?"
    r"|contrase[nñ]a|clave"
)
_SHAPES = re.compile(
    r"""-----BEGIN[ A-Z]*PRIVATE\ KEY[ A-Z]*-----(?s:.*?)(?:-----END[ A-Z]*-----|\Z)
    |\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|whsec_|hf_|npm_|pypi-|AIza|SG\.)[\w.-]{12,}
    |\b(?:AKIA|ASIA)[A-Z0-9]{12,}
    |\beyJ[\w-]{8,}\.[\w.-]{8,}
    |\b[0-9a-fA-F]{32,}
    |(?<=hooks\.slack\.com/)\S+""",
    re.VERBOSE,
)
# In each, the first group stays and the rest goes.
_LABELLED = re.compile(
    rf"""(://[^\s:/@]{{0,80}}:)[^\s/]{{1,200}}(?=@)
    |(\b(?:bearer|authorization:\ *basic)\ +)(?=\S*[\d=])\S{{8,}}
    |((?:{_NAME}|_key|_pass|\bpin)(?:_\w{{1,30}})?["'`]?\ *[:=]\ *)(?:"[^"\n]+"|'[^'\n]+'|\S+)
    |(\b(?:pass(?:word|phrase)|contrase[nñ]a)\b(?:\ [\w.-]+){{0,4}}?\ (?:is|es|was|era):?\ +)
     (?:"[^"\n]+"|'[^'\n]+'|\S+)
    |(\ -u\ ?\w{{1,40}}(?::|\ -p))\S+""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMED = re.compile(rf"(?<![a-z])(?:{_NAME}|key)(?![a-z])", re.IGNORECASE)
_NAMED_REACH = 50
_WORD = re.compile(r"[^\s\"'`,;()]+")
_LONG = re.compile(r"[A-Za-z0-9+/_=-]{20,}")
_ASSIGNED = re.compile(
    rf"""((?:{_NAME}|_key|_pass)\w{{0,30}})["'\]]{{0,2}}\ *(?::\ *\w+\ *=|:=|=>|[:=])\ *
    (?:[bru]?(["'`])([^"'`\n]{{6,200}})\2|([^\s"'`;,()\[\]]{{6,200}})(?=[\s;]|$))""",
    re.VERBOSE | re.IGNORECASE,
)


def redact(text: str) -> str:
    text = hide(text, {*environment_secrets().values(), *tokens_in(text)})
    text = _SHAPES.sub(MARK, text)
    text = _LABELLED.sub(lambda found: found[found.lastindex or 0] + MARK, text)
    text = _LONG.sub(lambda found: MARK if _looks_random(found[0]) else found[0], text)

    def after_a_name(found: re.Match[str]) -> str:
        before = text[max(0, found.start() - _NAMED_REACH) : found.start()].rpartition("\n")[2]
        return MARK if _looks_like_a_password(found[0]) and _NAMED.search(before) else found[0]

    return _WORD.sub(after_a_name, text)


def has_secret(text: str) -> bool:
    return MARK in redact(text)


def assigned_secrets(code: str) -> set[str]:
    """The literal values that `code` gives to names such as `password`, or puts in a URL's login."""
    logins = re.findall(r"(\w{1,20}://[^\s:/@]{0,80}):(\w[^\s/]{5,200})@", code)
    found = {word for start, word in logins if word not in start and not _NAMED.fullmatch(word)}
    for label, _, quoted, bare in _ASSIGNED.findall(code):
        value = quoted or bare
        if value[0] in "$<{%" or value.lower() in label.lower():
            continue
        # A word in quotes may well be a password; beside `token` or `key` it is more often a field's name.
        is_password = quoted and re.match(r"_?(pass|pwd|secret|contrase)", label, re.IGNORECASE)
        if is_password or _looks_like_a_password(value) or (quoted and not is_name(value)):
            found.add(value)
    return found


def _looks_like_a_password(word: str) -> bool:
    word = word.rstrip(".!?:")
    if len(word) < 6 or MARK in word or re.fullmatch(r"[\w./-]+\.[a-z]{1,4}(?::\d+)?", word):
        return False
    return bool(re.search(r"\d|\w[!@#$%&*]+\w", word))


def _looks_random(word: str) -> bool:
    """Names and paths run in one kind of character for a while; a key keeps switching."""
    kinds = ["digit" if c.isdigit() else "upper" if c.isupper() else "lower" for c in word if c.isalnum()]
    switches = sum(one != other and (one, other) != ("upper", "lower") for one, other in pairwise(kinds))
    return "digit" in kinds and switches >= max(5, 0.22 * len(kinds))
