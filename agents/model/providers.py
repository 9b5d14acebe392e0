"""Each provider of models, as one record. Nothing else asks which backend is in use."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, get_args

from agents.model import openai_server
from agents.model.chat import ChatCompletions
from agents.model.interface import Client
from agents.model.network import is_loopback
from schemas.config import Backend, Config, Effort
from schemas.roles import DEFAULT_MODELS
from schemas.work import ModelAccess

if TYPE_CHECKING:
    from agents.model.claude_clients import Sdk

# What the clouds charge for a model that is kept to one region.
_REGIONAL = Decimal("1.1")


@dataclass(frozen=True)
class Provider:
    connect: Callable[[ModelAccess], Client]
    # By role. Without them, the config must name a model.
    default_models: Mapping[str, str] = field(default_factory=dict)
    needs_base_url: bool = False
    is_free: Callable[[Config], bool] = lambda config: False
    has_credentials: Callable[[], bool] = lambda: True
    # Makes the client, before the agents are forked. It sends nothing, and raises CallError if it cannot.
    preload: Callable[[Config], object] = lambda config: None
    # A model's price there, as a multiple of Anthropic's.
    price_factor: Callable[[str], Decimal] = lambda model: Decimal(1)
    efforts: tuple[Effort, ...] = get_args(Effort)
    # Whether all its models can write long replies. If not, one is asked for only after a reply was cut off.
    writes_long: bool = False
    # Whether it enforces a reply's schema while tools are offered. If not, a last call offers none.
    schema_with_tools: bool = False
    # Pizarra serves the model itself. It is too small to review, to give an opinion or to curate.
    embedded: bool = False
    # The most that one image is billed as. Providers scale images down, each by a rule of its own.
    image_tokens: int = 50_000
    # How many of one task's jobs it is sent side by side, if it cannot take them all.
    jobs_at_once: int | None = None


# The Anthropic SDK takes a second and 70 MB, so each of these imports it only when it must.
def _anthropic(base_url: str) -> "Sdk":
    from agents.model.claude_clients import for_anthropic

    return for_anthropic()  # It follows ANTHROPIC_BASE_URL, and never the config's.


def _bedrock(base_url: str) -> "Sdk":
    from agents.model.claude_clients import for_bedrock

    return for_bedrock(base_url)


def _vertex(base_url: str) -> "Sdk":
    from agents.model.claude_clients import for_vertex

    return for_vertex(base_url)


def _has_anthropic_credentials() -> bool:
    if os.environ.get("ANTHROPIC_API_KEY", "").strip():
        return True
    from agents.model.claude_clients import has_anthropic_credentials

    return has_anthropic_credentials()


def _claude(sdk: Callable[[str], "Sdk"], credentials: str, prefix: str = "") -> Provider:
    def connect_to_claude(access: ModelAccess) -> Client:
        from agents.model.claude import Claude

        return Claude(access, partial(sdk, access.base_url), credentials)

    def preload(config: Config) -> None:
        from agents.model.claude import preload

        preload()
        sdk(config.base_url)

    return Provider(
        connect_to_claude,
        {role: prefix + model for role, model in DEFAULT_MODELS.items()},
        preload=preload,
        efforts=("low", "medium", "high", "xhigh", "max"),
        writes_long=True,
        schema_with_tools=True,
        image_tokens=5_000,
    )


# A cloud's credentials are looked for only by a real call, since the search may use the network.
PROVIDERS: dict[Backend, Provider] = {
    "anthropic": replace(
        _claude(_anthropic, "ANTHROPIC_API_KEY"), has_credentials=_has_anthropic_credentials
    ),
    "bedrock": replace(
        _claude(_bedrock, "AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK", "global.anthropic."),
        price_factor=lambda model: Decimal(1) if model.startswith("global.") else _REGIONAL,
    ),
    "vertex": replace(
        _claude(_vertex, "`gcloud auth application-default login` or GOOGLE_APPLICATION_CREDENTIALS"),
        price_factor=lambda model: Decimal(1) if os.environ.get("CLOUD_ML_REGION") == "global" else _REGIONAL,
    ),
    "openai": Provider(
        lambda access: openai_server.OpenAiServer(access, os.environ.get("OPENAI_API_KEY", "").strip()),
        needs_base_url=True,
        is_free=lambda config: is_loopback(config.base_url),
        preload=openai_server.preload,
    ),
    # Jobs reach it through a client of its own, which `agents/jobs.py` picks.
    "local": Provider(
        lambda access: ChatCompletions(access, ""), schema_with_tools=True, embedded=True, jobs_at_once=2
    ),
}


def connect(access: ModelAccess) -> Client:
    return PROVIDERS[access.backend].connect(access)
