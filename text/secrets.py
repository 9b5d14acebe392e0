"""Finds keys, tokens and passwords, and takes them out of text."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path

MARK = "[secret]"

# The library's other detectors also take checksums and example URLs for secrets.
_DETECTORS = {
    "aws": "AWSKeyDetector",
    "cloudant": "CloudantDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "ibm_cloud_iam": "IbmCloudIamDetector",
    "ibm_cos_hmac": "IbmCosHmacDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "softlayer": "SoftlayerDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "twilio": "TwilioKeyDetector",
}
# The patterns are compiled on first use, because the hook runs on every prompt.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
# Issuers that the library lacks, and tokens that were cut too short for it.
_ISSUERS = "sk-ant-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|gl(?:pat|dt|rt)-|xox[a-z]-|whsec_|AIza"
_PREFIXED = rf"""(?ax){_WORD_START}(?:
        (?:{_ISSUERS})[\w-]{{12,}}
        |(?:sk-|hf_|gsk_|pypi-)[\w-]{{0,100}}?[A-Za-z0-9]{{20}}[\w-]*
        |(?<=AccountKey=)[\w+/=]{{40,}}
        |\d{{8,10}}:AA[\w-]{{33}})"""
# The body is base64, so a request that only names the first line keeps what follows it.
_PRIVATE_KEY = (
    r"-----BEGIN[ A-Z0-9]*PRIVATE KEY[ A-Z]*-----(?:(?:(?!-----)(?s:.)){0,200}?[A-Za-z0-9+/]{20})"
    r"(?:(?:(?!-----)(?s:.)){0,20000}+-----END[ A-Z0-9]*-----|[A-Za-z0-9+/=\r\n]*)"
)
_URL_PASSWORD = r"://[^\s:/@]{0,80}:([^\s/$<{%*\[][^\s/]{5,200})@"
_LONG_RUN = r"[A-Za-z0-9]{20,}|[\w/+-]{40,}|eyJ|xox"
_NAME = r"[A-Za-z][a-z]{0,14}\d{0,4}(?:(?:[_./-]+[A-Za-z\d]|[A-Z](?=[a-z]{2}))[a-z]{0,14}\d{0,4})*+"
_LONG_WITH_A_DIGIT = r"(?=[A-Za-z]{0,19}\d)[A-Za-z0-9]{20}"
_COMMIT = r"[0-9a-f]{40}"
_SECRET_VARIABLE = r"(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS)(?:_|$)"
_OWN_VARIABLES = ("ANTHROPIC_", "OPENAI_")
_SHORTEST_VALUE, _SHORTEST_TOKEN = 12, 16

# What may be a secret.
_LABEL = (
    r"pass(?:word|wd|phrase)|pwd|secret[oa]?|token|(?:api|access|private|signing)[ _-]?key|credentials?"
    r"|contrase[nñ]a|clave"
)
_SHAPES = rf"""(?x)-----BEGIN[ A-Z]*PRIVATE\ KEY[ A-Z]*-----(?s:.*?)(?:-----END[ A-Z]*-----|\Z)
    |\b(?:{_ISSUERS}|sk-|hf_|npm_|pypi-|SG\.)[\w.-]{{12,}}
    |\b(?:AKIA|ASIA)[A-Z0-9]{{12,}}
    |\beyJ[\w-]{{8,}}\.[\w.-]{{8,}}
    |\b[0-9a-fA-F]{{32,}}
    |(?<=hooks\.slack\.com/)\S+"""
# In each, the first group stays and the rest goes.
_LABELLED = rf"""(?ix)(://[^\s:/@]{{0,80}}:)[^\s/]{{1,200}}(?=@)
    |(\b(?:bearer|authorization:\ *basic)\ +)(?=\S*[\d=])\S{{8,}}
    |((?:{_LABEL}|_key|_pass|\bpin)(?:_\w{{1,30}})?["'`]?\ *[:=]\ *)(?:"[^"\n]+"|'[^'\n]+'|\S+)
    |(\b(?:pass(?:word|phrase)|contrase[nñ]a)\b(?:\ [\w.-]+){{0,4}}?\ (?:is|es|was|era):?\ +)
     (?:"[^"\n]+"|'[^'\n]+'|\S+)
    |(\ -u\ ?\w{{1,40}}(?::|\ -p))\S+"""
_ASSIGNED = rf"""(?ix)((?:{_LABEL}|_key|_pass)\w{{0,30}})["'\]]{{0,2}}\ *(?::\ *\w+\ *=|:=|=>|[:=])\ *
    (?:[bru]?(["'`])([^"'`\n]{{6,200}})\2|([^\s"'`;,()\[\]]{{6,200}})(?=[\s;]|$))"""
_NAMED = rf"(?i)(?<![a-z])(?:{_LABEL}|key)(?![a-z])"
_NAMED_REACH = 50
_WORD = r"[^\s\"'`,;()]+"
_LONG = r"[A-Za-z0-9+/_=-]{20,}"
_FILE_NAMES = (
    *(".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".flaskenv", ".dev.vars"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx", "*.gpg", "*.asc"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh", ".aws", ".gnupg", ".kube", "kubeconfig*"),
    *(".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", "*.tfstate*", "*.tfvars", "local_settings.*"),
    *("*secret*", "*credential*", "*password*", "*apikey*", "*api[-_]key*", "*service[-_]account*"),
    *("token", ".token", "*.token", "*[-_]token", "token.*", "*[-_]token.*"),
)
# In code and translations, `password = "…"` is more often a label than a password.
_SETTINGS = ("", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".txt", ".local")
_READ_BYTES, _SHORT_BYTES = 1_000_000, 10_000


def without_tokens(text: str) -> str:
    """It takes only what surely is a secret, so the text keeps its meaning."""
    if all(len(word) < _SHORTEST_VALUE for word in text.split()):
        return text
    return hide(text, tokens_in(text) | url_passwords_in(text))


def hide(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MARK)
    return text


def tokens_in(text: str) -> set[str]:
    shaped = [*re.findall(_PREFIXED, text), *_known_to_the_library(text)]
    found = {token for token in shaped if not is_name(token)}
    return found | set(re.findall(_PRIVATE_KEY, text)) | {value for value in _own_keys() if value in text}


def url_passwords_in(text: str) -> set[str]:
    """Not a word or a placeholder, as in an example of a URL."""
    return {
        word for word in re.findall(_URL_PASSWORD, text) if not re.fullmatch(r"[A-Z_]+|[A-Z]?[a-z_]+", word)
    }


def is_name(word: str) -> bool:
    """True for words joined as in an identifier or a path, such as `hf_hub_download`."""
    return bool(re.fullmatch(_NAME, word.strip("/_"))) and not re.search(_LONG_WITH_A_DIGIT, word)


@cache
def environment_secrets() -> dict[str, str]:
    """The variables that are named like secrets."""
    named = {
        name: value.strip() for name, value in os.environ.items() if re.search(_SECRET_VARIABLE, name.upper())
    }
    return {name: value for name, value in named.items() if len(value) >= 8 and not value.startswith("/")}


def _own_keys() -> Iterator[str]:
    for name, value in environment_secrets().items():
        if len(value) >= _SHORTEST_VALUE and (name.startswith(_OWN_VARIABLES) or not is_name(value)):
            yield value


def _known_to_the_library(text: str) -> Iterator[str]:
    # Most texts hold nothing that could be a token, and so never pay for loading the library.
    rows = "\n".join(filter(_may_hold_a_token, text.split("\n")))
    if not rows:
        return
    for pattern in _patterns():
        for found in pattern.finditer(rows):
            # A pattern that starts with a label has the token in a group.
            groups = [group for group in found.groups() if group and len(group) >= _SHORTEST_TOKEN]
            token = groups[-1] if groups else found[0].rstrip(".")
            if len(token) >= _SHORTEST_TOKEN and not re.fullmatch(_COMMIT, token):
                yield token


def _may_hold_a_token(row: str) -> bool:
    runs = re.findall(_LONG_RUN, row)
    return any(run in ("eyJ", "xox") or not (is_name(run) or re.fullmatch(_COMMIT, run)) for run in runs)


@cache
def _patterns() -> list[re.Pattern[str]]:
    patterns = []
    for module, name in _DETECTORS.items():
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)()
        for theirs in detector.denylist:
            # To the end of the word: issuers have lengthened their tokens.
            shape = theirs.pattern.removeprefix(r"\b")
            patterns.append(re.compile(rf"{_WORD_START}(?:{shape})[A-Za-z0-9]*", theirs.flags))
    return patterns


def redact(text: str) -> str:
    """It errs towards taking too much, as suits memory, which is sent to a model on every task."""
    text = hide(text, {*environment_secrets().values(), *tokens_in(text)})
    text = re.sub(_SHAPES, MARK, text)
    text = re.sub(_LABELLED, lambda found: found[found.lastindex or 0] + MARK, text)
    text = re.sub(_LONG, lambda found: MARK if _looks_random(found[0]) else found[0], text)

    def after_a_name(found: re.Match[str]) -> str:
        before = text[max(0, found.start() - _NAMED_REACH) : found.start()].rpartition("\n")[2]
        return MARK if _looks_like_a_password(found[0]) and re.search(_NAMED, before) else found[0]

    return re.sub(_WORD, after_a_name, text)


def has_secret(text: str) -> bool:
    return MARK in redact(text)


def assigned_secrets(code: str) -> set[str]:
    """The literal values that `code` gives to names such as `password`, or puts in a URL's login."""
    logins = re.findall(r"(\w{1,20}://[^\s:/@]{0,80}):(\w[^\s/]{5,200})@", code)
    found = {word for start, word in logins if word not in start and not re.fullmatch(_NAMED, word)}
    for label, _, quoted, bare in re.findall(_ASSIGNED, code):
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


def is_secret_file(root: Path, name: str) -> bool:
    """By its name or a folder's, or by what it holds. One that cannot be read counts too."""
    for part in name.lower().split("/"):
        if any(fnmatchcase(part, pattern) for pattern in _FILE_NAMES):
            return True
    try:
        with (root / name).open("rb") as file:
            content = file.read(_READ_BYTES)
    except OSError:
        return True
    text = content.decode(errors="replace")
    if tokens_in(text) or url_passwords_in(text):
        return True
    may_be_settings = Path(name).suffix in _SETTINGS or len(content) < _SHORT_BYTES
    return may_be_settings and b"\0" not in content and bool(assigned_secrets(text))


def secrets_quoted(source: str, said: str) -> set[str]:
    """Those of `source` that `said` may repeat. A large one is searched only where they share a word."""
    if len(source) > 200_000:
        word = re.compile(r"[A-Za-z0-9]{4,}")
        words = set(word.findall(said))
        source = "\n".join(row for row in source.split("\n") if not words.isdisjoint(word.findall(row)))
    return tokens_in(source) | url_passwords_in(source) | assigned_secrets(source)


def hide_with_pieces(text: str, secrets: set[str]) -> str:
    """Also the parts of a secret that was cut short."""

    def piece(found: re.Match[str]) -> str:
        is_word = found[0].replace("_", "").replace("-", "").isalpha() and found[0][1:].islower()
        if not is_word and any(found[0] in secret for secret in secrets):
            return MARK
        return found[0]

    return re.sub(r"[A-Za-z0-9+/_=-]{8,}", piece, without_tokens(hide(text, secrets)))
