"""What Pizarra's processes each do once, at its first use. `preloaded` does it for all of them.

Nothing here may depend on the environment, which each process gets anew.
"""

from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import anthropic
import httpx2

import agents
from agents.gates.evaluate import evaluate
from agents.model import claude
from agents.runtime import prompting
from pizarra.reports import notices
from pizarra.ui.web import site
from schemas import codec, validation
from schemas.base import Message
from tests.support.api import Say, events
from text import secrets
from text.decoding import decode
from text.messages import LANGUAGES, catalogue
from workspace.git.lexers import lexer_for

_IMPORTED_LATE = (
    "concurrent.futures.thread",
    "junitparser",
    "tomlkit",
    "tree_sitter",
    "tree_sitter_python",
    "watchdog.observers",
    "yaml",
)


def make():
    for name in _IMPORTED_LATE:
        import_module(name)
    evaluate("Add a test for the parser, and also rename its module")
    decode(b"text")
    lexer_for("calc.py")
    secrets._patterns()
    for lang in LANGUAGES:
        catalogue(lang)
    for file in validation.FOLDER.glob("*.json"):
        validation._validator(file.name)
    _make_decoders(Message)
    _compile_templates()
    _use_the_sdk()


def _make_decoders(parent):
    for kind in parent.__subclasses__():
        codec._decoder(kind)
        _make_decoders(kind)


def _compile_templates():
    environments = [notices._templates(), site._templates()]
    for folder in {file.parent for file in Path(agents.__file__).parent.rglob("*.j2")}:
        environments.append(prompting._templates(folder))
    for environment in environments:
        for name in environment.list_templates(["j2"]):
            environment.get_template(name)


def _use_the_sdk():
    """It builds its message classes at their first use."""
    claude.preload()
    seen = SimpleNamespace(input_tokens=0, body={"model": "any"}, role="any", turn=0)
    body = events(Say("text", (("tool", {}),)), seen)
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, text=body))
    client = anthropic.Anthropic(
        api_key="dummy", base_url="http://127.0.0.1", http_client=httpx2.Client(transport=transport)
    )
    with client.messages.stream(model="any", max_tokens=1, messages=[]) as stream:
        stream.get_final_message().model_dump()
