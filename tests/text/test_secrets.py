import subprocess
import sys

import pytest

from tests.support.tokens import TOKENS, noise
from tests.support.world import ROOT
from text.secrets import without_tokens

ORDINARY = [
    "Revert 3f786850e387550fdab836ed7e6dc881de23001b.",
    "See the aws key commit 89e6c98d92887913cadf06b2adb97f26cde4849b, and hf_GPT2Tokenizer.",
    "Rename hf_hub_download_with_retries and npm_config_registry in the sk-learn-compatible-estimator-v2.",
    "Make password = request.form['password'] and token: str optional in AbstractSingletonProxyFactoryBean.",
    "Parse postgres://user:password@host/db and redis://:${PASSWORD}@host; see task-scheduler-configuration.",
    "Order 550e8400-e29b-41d4-a716-446655440000 fails in workspace/sandbox/toolchains/versions.py.",
    "Accept a file that starts with -----BEGIN PRIVATE" + " KEY----- and reject the others.",
]


@pytest.mark.parametrize("token", TOKENS.values(), ids=TOKENS)
@pytest.mark.parametrize("form", ["Use {}.", 'KEY="{}"', "la clave es\\n{} y falla", "`{}`"])
def test_a_token_goes_whole_and_the_words_around_it_stay(token, form):
    assert without_tokens(form.format(token)) == form.format("[secret]")


@pytest.mark.parametrize(
    "text", [*ORDINARY, f"integrity sha512-{noise(86)}==", noise(64, "0123456789abcdef")]
)
def test_hashes_names_and_examples_stay(text):
    assert without_tokens(text) == text


def test_a_password_in_a_url_goes():
    assert without_tokens(f"postgres://shop:{noise(12)}@db/shop") == "postgres://shop:[secret]@db/shop"


def test_an_ordinary_request_does_not_load_the_library():
    code = "import sys; from text.secrets import without_tokens as w; w(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, " ".join(ORDINARY)], cwd=ROOT, text=True)
    assert "text.secrets" in loaded and "detect_secrets" not in loaded
