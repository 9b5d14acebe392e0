"""Each provider of models, as one record. Nothing else asks which backend is in use."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from agents.model.chat import ChatCompletions, is_loopback
from agents.model.interface import Client
from schemas.config import Backend, Config
from schemas.roles import DEFAULT_MODELS
from schemas.work import ModelAccess


@dataclass(frozen=True)
class Provider:
    connect: Callable[[ModelAccess], Client]
    # By role. Without them, the config must name a model.
    default_models: Mapping[str, str] = field(default_factory=dict)
    needs_base_url: bool = False
    is_free: Callable[[Config], bool] = lambda config: False
    has_credentials: Callable[[], bool] = lambda: True
    # Loads what every agent would, once, before they are forked.
    preload: Callable[[], object] = lambda: None
    # Pizarra serves the model itself. It is too small to review, to give an opinion or to curate.
    embedded: bool = False
    # The most that one image is billed as. Providers scale images down, each by a rule of its own.
    image_tokens: int = 50_000


# The Anthropic SDK takes a second and 70 MB, so each of these imports it only when it must.
def _connect_to_claude(access: ModelAccess) -> Client:
    from agents.model.claude import Claude

    return Claude(access)


def _preload_claude() -> object:
    from agents.model.claude import client

    return client()


def _has_claude_credentials() -> bool:
    if os.environ.get("ANTHROPIC_API_KEY", "").strip():
        return True
    from agents.model.claude import has_credentials

    return has_credentials()


PROVIDERS: dict[Backend, Provider] = {
    "anthropic": Provider(
        _connect_to_claude,
        DEFAULT_MODELS,
        has_credentials=_has_claude_credentials,
        preload=_preload_claude,
        image_tokens=5_000,
    ),
    "openai": Provider(
        lambda access: ChatCompletions(access, os.environ.get("OPENAI_API_KEY", "").strip()),
        needs_base_url=True,
        is_free=lambda config: is_loopback(config.base_url),
    ),
    "local": Provider(lambda access: ChatCompletions(access, ""), embedded=True),
}


def connect(access: ModelAccess) -> Client:
    return PROVIDERS[access.backend].connect(access)
