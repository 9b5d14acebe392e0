"""Which model plays each role under the user's config, and at what price."""

from agents.model.prices import FREE, LIST_PRICES
from agents.model.profiles import PROFILES, profile_name
from agents.model.providers import PROVIDERS
from blackboard.config import is_url
from schemas.config import Config, ModelPolicy, Price
from schemas.errors import Invalid
from schemas.roles import DEFAULT_MODELS
from schemas.work import ModelAccess


def model_policy(config: Config) -> ModelPolicy:
    """Raises Invalid if a role has no model, or a paid model has no price."""
    provider = PROVIDERS[config.backend]
    if provider.needs_base_url and not is_url(config.base_url, ("http", "https")):
        example = "http://localhost:11434/v1"
        raise Invalid(f'config.toml: the {config.backend} backend needs base_url, like "{example}"')
    roles = {role: _model(config, role) for role in DEFAULT_MODELS}
    if provider.embedded or not config.second_opinion:
        del roles["reflexive"]
    for model in roles.values():
        _price(config, model)
    whole_files = provider.embedded or config.whole_files
    return ModelPolicy(config.backend, roles, whole_files, tests_decide=provider.embedded)


def model_access(config: Config, role: str, local_url: str) -> ModelAccess | None:
    """None for a role that has no model. `local_url` is the embedded model's, if it is being served."""
    policy = model_policy(config)
    if role not in policy.roles:
        return None
    profile = PROFILES[profile_name(policy)]
    return ModelAccess(
        backend=config.backend,
        base_url=local_url or config.base_url,
        model=policy.roles[role],
        price=_price(config, policy.roles[role]),
        max_tokens=profile.role_max_tokens.get(role, profile.max_tokens),
        retries=config.model_retries,
        profile=profile_name(policy),
    )


def _model(config: Config, role: str) -> str:
    provider = PROVIDERS[config.backend]
    if provider.embedded:
        return config.local_model
    if role == "quality" and not config.models.get(role):
        role = "builder"  # Finding a bug takes as good a model as writing the code.
    if chosen := config.models.get(role) or config.models.get("default") or provider.default_models.get(role):
        return chosen
    # A config that names only some roles means the server has few models; the first named stands in.
    if config.models:
        return next(iter(config.models.values()))
    advice = 'add default = "NAME" under [models]'
    raise Invalid(f"config.toml: the {config.backend} backend needs a model; {advice}")


def _price(config: Config, model: str) -> Price:
    provider = PROVIDERS[config.backend]
    if provider.embedded:
        return FREE
    if model in config.prices:
        return config.prices[model]
    if provider.is_free(config):
        return FREE
    if model in LIST_PRICES:
        return LIST_PRICES[model]
    raise Invalid(
        f'config.toml: the model "{model}" has no known price, so no budget can hold. Add [prices."{model}"] '
        "with input and output in USD per million tokens (0 if it is free)"
    )
