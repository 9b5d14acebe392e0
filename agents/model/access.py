"""Which model plays each role under the user's config, and at what price."""

from msgspec.structs import replace

from agents.model.catalogue import known_model
from agents.model.prices import FREE, scaled
from agents.model.providers import PROVIDERS
from blackboard.config import is_url
from schemas.calls import Handover
from schemas.config import Config, ModelPolicy, Price, ProfileName
from schemas.errors import Invalid
from schemas.roles import DEFAULT_MODELS
from schemas.work import LONG_MAX_TOKENS, Fallback, ModelAccess

EDITORS = ("tester", "builder")
_MAX_TOKENS = 16_000
# Rules answer for these when their model does not.
_DISPENSABLE = ("reflexive", "curator")


def model_policy(config: Config) -> ModelPolicy:
    """Raises Invalid if a role has no model, or a paid model has no price."""
    provider = PROVIDERS[config.backend]
    if provider.needs_base_url and not is_url(config.base_url, ("http", "https")):
        example = "http://localhost:11434/v1"
        raise Invalid(f'config.toml: the {config.backend} backend needs base_url, like "{example}"')
    roles = {role: _model(config, role) for role in DEFAULT_MODELS}
    if provider.embedded or not config.second_opinion:
        del roles["reflexive"]
    for model in (*roles.values(), *(config.models.get(key) for key in ("last_correction", "fallback"))):
        if model:
            _price(config, model)
    for role, effort in config.effort.items():
        if effort not in provider.efforts:
            known = ", ".join(provider.efforts)
            raise Invalid(
                f'config.toml: [effort] {role} = "{effort}"; the {config.backend} backend takes {known}'
            )
    if provider.embedded:
        is_cut_down = not config.local_tools
        return ModelPolicy(config.backend, roles, whole_files=is_cut_down, tests_decide=is_cut_down)
    return ModelPolicy(config.backend, roles, config.whole_files, tests_decide=False)


def profile_name(policy: ModelPolicy) -> ProfileName:
    if policy.tests_decide:
        return "embedded"
    if PROVIDERS[policy.backend].embedded:
        return "embedded_tools"
    if policy.whole_files:
        return "whole_files"
    return "full"


def model_access(
    config: Config, role: str, local_url: str, *, last_correction: bool = False
) -> ModelAccess | None:
    """None for a role that has no model. `local_url` is the embedded model's, if it is being served."""
    policy = model_policy(config)
    if role not in policy.roles:
        return None
    provider, own = PROVIDERS[config.backend], policy.roles[role]
    access = ModelAccess(
        backend=config.backend,
        base_url=local_url or config.base_url,
        model=own,
        price=_price(config, own),
        max_tokens=_MAX_TOKENS,
        retries=config.model_retries,
        profile=profile_name(policy),
        context_tokens=config.context_tokens,
    )
    if provider.embedded:
        return access
    access = replace(access, effort=config.effort.get(role) or config.effort.get("default"))
    if provider.writes_long and role in EDITORS:
        access = replace(access, max_tokens=LONG_MAX_TOKENS)
    stronger = config.models.get("last_correction") or policy.roles["planner"]
    if last_correction and stronger != own:
        handover = Handover("last_correction", own)
        access = replace(access, model=stronger, price=_price(config, stronger), handover=handover)
    if role not in _DISPENSABLE:
        access = replace(access, fallback=_fallback(config, policy, access.model))
    # To name a fallback is to allow a change of model.
    return replace(
        access, is_required=access.model in config.models.values() and "fallback" not in config.models
    )


def _fallback(config: Config, policy: ModelPolicy, model: str) -> Fallback | None:
    """Only a model that the config already uses: the user may have no other."""
    candidates = [config.models.get("fallback"), policy.roles["builder"], policy.roles["planner"]]
    candidates += [name for role, name in policy.roles.items() if role not in _DISPENSABLE]
    for name in candidates:
        if name and name != model:
            return Fallback(name, _price(config, name))
    return None


def _model(config: Config, role: str) -> str:
    provider = PROVIDERS[config.backend]
    if provider.embedded:
        return config.local_model
    if role == "quality" and not config.models.get(role):
        role = "builder"  # Finding a bug takes as good a model as writing the code.
    if chosen := config.models.get(role) or config.models.get("default") or provider.default_models.get(role):
        return chosen
    # A config that names only some roles means the server has few models; the first named stands in.
    if named := [model for key, model in config.models.items() if key in DEFAULT_MODELS]:
        return named[0]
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
    if known := known_model(model):
        return scaled(known.price, provider.price_factor(model))
    raise Invalid(
        f'config.toml: the model "{model}" has no known price, so no budget can hold. Add [prices."{model}"] '
        "with input and output in USD per million tokens (0 if it is free)"
    )
