"""Calls the loopback server through a provider's real client, in the test's own process."""

import os

from agents.jobs import connect
from agents.model.access import model_access
from agents.model.interface import Request
from agents.small.profiles import fitted
from schemas.calls import Prompt, Tool
from schemas.config import Config
from tests.support.api import KEY
from tests.support.clouds import AWS_KEY_ID

READ = Tool(
    "read_file",
    "Reads.",
    {"type": "object", "properties": {"path": {"type": "string"}, "line": {"type": "integer"}}},
)
ASK = Request(Prompt("v", "Be brief.", "Hello", (READ,), None), ())


def is_inherited_access(name):
    """Variables that could lead a client to real credentials, or away from loopback."""
    return name.upper().startswith(("AWS_", "GOOGLE_", "CLOUD", "GCE_")) or name.upper().endswith("_PROXY")


def dummy_access(url):
    """Every provider's credentials and address, with each SDK's own search for them switched off."""
    return {
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_BEDROCK_BASE_URL": url,
        "AWS_ACCESS_KEY_ID": AWS_KEY_ID,
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "ANTHROPIC_VERTEX_BASE_URL": f"{url}/v1",
        "ANTHROPIC_VERTEX_ACCESS_TOKEN": KEY,
        "ANTHROPIC_VERTEX_PROJECT_ID": "dummy",
        "CLOUD_ML_REGION": "global",
        "NO_GCE_CHECK": "true",
    }


def use_dummy_access(world):
    kept = {name: value for name, value in world.env.items() if not is_inherited_access(name)}
    world.env = kept | dummy_access(world.api.url)


def send(request=ASK, *, local_url="", **settings):
    access = model_access(Config(**settings), "builder", local_url)
    return connect(fitted(access, "builder")).send(
        request, {"x-pizarra-role": "builder", "x-pizarra-task": "task"}
    )
