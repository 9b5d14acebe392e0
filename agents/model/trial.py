"""Tries each model that the config uses with the smallest request, as `pizarra doctor --live` does."""

import threading
import time
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from agents.model import prices
from agents.model.access import model_access, model_policy
from agents.model.interface import CallError, Request
from agents.model.providers import connect
from schemas.calls import Prompt
from schemas.config import Config
from schemas.work import ModelAccess

_REQUEST = Request(Prompt("doctor", "Answer in one word.", "Say OK.", (), None), ())
_MAX_TOKENS = 16
_PATIENCE_S = 60


@dataclass
class ModelTrial:
    """`problem` is empty if the model answered."""

    model: str
    problem: str = f"no answer in {_PATIENCE_S} s. If the server is loading the model, try again"
    cost_usd: Decimal = Decimal(0)


def try_models(config: Config) -> list[ModelTrial]:
    trials, threads = [], []
    for name, (role, access) in _models(config).items():
        trials.append(ModelTrial(name))
        # A daemon, so that a server that never answers cannot keep the command from ending.
        threads.append(threading.Thread(target=_try, args=(trials[-1], role, access), daemon=True))
        threads[-1].start()
    deadline = time.monotonic() + _PATIENCE_S
    for thread in threads:
        thread.join(deadline - time.monotonic())
    return trials


def _models(config: Config) -> dict[str, tuple[str, ModelAccess]]:
    """Each pair of a model and an effort, with the first role that uses it."""
    used = [(role, model_access(config, role, "")) for role in model_policy(config).roles]
    used.append(("builder", model_access(config, "builder", "", last_correction=True)))
    used += [
        (role, replace(access, model=access.fallback.model, price=access.fallback.price))
        for role, access in used
        if access and access.fallback and access.fallback.model == config.models.get("fallback")
    ]
    models: dict[str, tuple[str, ModelAccess]] = {}
    for role, access in used:
        if access:
            name = access.model
            if access.effort:
                name += f" at {access.effort} effort"
            models.setdefault(name, (role, access))
    return models


def _try(trial: ModelTrial, role: str, access: ModelAccess) -> None:
    """A real call, because counting tokens shows no empty balance, and most servers cannot count."""
    headers = {"x-pizarra-role": role, "x-pizarra-task": "doctor"}
    try:
        reply = connect(replace(access, max_tokens=_MAX_TOKENS)).send(_REQUEST, headers)
        trial.cost_usd, trial.problem = prices.cost(access.price, reply.usage), ""
    except CallError as error:
        # OpenAI's reasoning models answer so when their thinking takes the few tokens given.
        if "output limit was reached" in str(error):
            trial.problem = ""
        else:
            trial.problem = str(error)
