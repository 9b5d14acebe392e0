"""The SDK's clients for Anthropic, Bedrock and Vertex. Making one looks for no cloud's credentials."""

import os
from functools import cache
from importlib import import_module

import anthropic

from agents.model import network
from agents.model.interface import CallError

Sdk = anthropic.Anthropic | anthropic.AnthropicBedrock | anthropic.AnthropicVertex


def has_anthropic_credentials() -> bool:
    """A key, a token, or one of the SDK's profiles."""
    if any(os.environ.get(name, "").strip() for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")):
        return True
    try:
        # With a client of its own, a faulty proxy setting cannot hide the answer.
        offline = anthropic.DefaultHttpxClient(trust_env=False)
        return anthropic.Anthropic(http_client=offline).credentials is not None
    except anthropic.AnthropicError:
        return False


# Retries are ours: the SDK's own obey `retry-after` for days, and leave no record.
@cache
def for_anthropic() -> Sdk:
    if not has_anthropic_credentials():
        raise _unready("there is no Anthropic key; set ANTHROPIC_API_KEY")
    headers = {}
    if workspace := os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip():
        headers["anthropic-workspace-id"] = workspace
    http = network.http_client(anthropic.DefaultHttpxClient)
    return anthropic.Anthropic(max_retries=0, default_headers=headers, http_client=http)


@cache
def for_bedrock(base_url: str) -> Sdk:
    # Off EC2 that look-up only waits for its time limit, so it is for those who ask for it.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    _need_extra("bedrock", "boto3")
    http = network.http_client(anthropic.DefaultHttpxClient)
    try:
        return anthropic.AnthropicBedrock(base_url=base_url or None, max_retries=0, http_client=http)
    except Exception as error:  # botocore has a class for each fault in a profile.
        raise _unready(f"the bedrock backend needs AWS_REGION, or a profile with a region: {error}") from None


@cache
def for_vertex(base_url: str) -> Sdk:
    # As for EC2. google-auth reads it when it is imported.
    os.environ.setdefault("NO_GCE_CHECK", "true")
    _need_extra("vertex", "google.auth")
    if unset := [
        name for name in ("CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID") if not os.environ.get(name)
    ]:
        raise _unready(f"the vertex backend needs {' and '.join(unset)} in the environment")
    return anthropic.AnthropicVertex(
        access_token=os.environ.get("ANTHROPIC_VERTEX_ACCESS_TOKEN", "").strip() or None,
        base_url=base_url or None,
        max_retries=0,
        http_client=network.http_client(anthropic.DefaultHttpxClient),
    )


def _need_extra(extra: str, module: str) -> None:
    try:
        import_module(module)
    except ImportError:
        raise _unready(f'the {extra} backend needs its extra: pip install ".[{extra}]"') from None


def _unready(detail: str) -> CallError:
    return CallError(detail, "person", billed=False)
