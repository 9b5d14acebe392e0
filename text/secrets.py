"""Finds API keys, tokens and private keys. It takes only what surely is one, so text keeps its meaning."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module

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
_PREFIXED = rf"""(?ax){_WORD_START}(?:
        (?:sk-ant-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|gl(?:pat|dt|rt)-|xox[a-z]-|whsec_|AIza)
        [\w-]{{12,}}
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


def without_tokens(text: str) -> str:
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
