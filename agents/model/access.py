"""Which model plays each role under the user's config, and at what price."""

from agents.model.chat import is_loopback
from agents.model.prices import FREE, LIST_PRICES
from schemas.config import Config, ModelKey, ModelPolicy, Price
from schemas.errors import Invalid
from schemas.work import ModelAccess

OPUS, SONNET, HAIKU = "claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"
DEFAULTS: dict[ModelKey, str] = {
    "reflexive": HAIKU,
    "planner": OPUS,
    "tester": SONNET,
    "builder": SONNET,
    "reviewer": SONNET,
    "analyzer": SONNET,
    "security": SONNET,
    "quality": HAIKU,
    "synthesis": OPUS,
    "curator": HAIKU,
}

MAX_TOKENS = 16_000
# The embedded model has 8K of context and writes about 13 tokens a second.
_SMALL_MAX_TOKENS = {"builder": 2500}
_SMALL_DEFAULT = 700


def model_policy(config: Config) -> ModelPolicy:
    """Raises Invalid if a role has no model, or a paid model has no price."""
    local = config.backend == "local"
    roles: dict[str, str] = {role: _model(config, role) for role in DEFAULTS}
    if local or not config.second_opinion:
        del roles["reflexive"]
    for model in roles.values():
        _price(config, model)
    return ModelPolicy(config.backend, roles, whole_files=local or config.whole_files, tests_decide=local)


def model_access(config: Config, role: str, local_url: str) -> ModelAccess | None:
    """None for a role that has no model."""
    policy = model_policy(config)
    if role not in policy.roles:
        return None
    local = config.backend == "local"
    return ModelAccess(
        backend=config.backend,
        base_url=local_url if local else config.base_url,
        model=policy.roles[role],
        price=_price(config, policy.roles[role]),
        max_tokens=_SMALL_MAX_TOKENS.get(role, _SMALL_DEFAULT) if local else MAX_TOKENS,
        retries=config.model_retries,
        whole_files=policy.whole_files,
        small=local,
    )


def _model(config: Config, role: ModelKey) -> str:
    if config.backend == "local":
        return config.local_model
    if chosen := config.models.get(role) or config.models.get("default"):
        return chosen
    if config.backend == "anthropic":
        return DEFAULTS[role]
    # A config that names only some roles means the server has few models; the first named stands in.
    if config.models:
        return next(iter(config.models.values()))
    raise Invalid('config.toml: the openai backend needs a model; add default = "NAME" under [models]')


def _price(config: Config, model: str) -> Price:
    if config.backend == "local":
        return FREE
    if model in config.prices:
        return config.prices[model]
    if config.backend == "openai" and is_loopback(config.base_url):
        return FREE
    if model in LIST_PRICES:
        return LIST_PRICES[model]
    raise Invalid(
        f'config.toml: the model "{model}" has no known price, so no budget can hold. Add [prices."{model}"] '
        "with input and output in USD per million tokens (0 if it is free)"
    )
