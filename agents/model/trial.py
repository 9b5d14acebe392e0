"""Tries each model that the config uses as a task would, as `pizarra doctor --live` does."""

import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from agents.model.access import model_access, model_policy
from agents.model.interface import WINDOW_EXCEEDED, Request
from agents.model.meter import Meter
from agents.model.providers import PROVIDERS
from blackboard.board import Board
from blackboard.calls import step_files, total
from schemas.calls import Prompt
from schemas.config import Config
from schemas.roles import ROLES
from schemas.work import ModelAccess, NeedsFunds, Stopped
from text.messages import message

_MAX_TOKENS = 16
_PATIENCE_S = 60
_UNENFORCED = "Structured outputs are forbidden there, so tasks put the schema in the prompt."


@dataclass
class ModelTrial:
    """`problem` is empty if a task would get its answer. `notes` say what it would have to do without."""

    model: str
    problem: str = f"no answer in {_PATIENCE_S} s. If the server is loading the model, try again"
    cost_usd: Decimal = Decimal(0)
    notes: list[str] = field(default_factory=list)


def try_models(config: Config, prompt_of: Callable[[str], Prompt]) -> list[ModelTrial]:
    """`prompt_of` gives a short prompt with a role's tools and schema."""
    trials, threads = [], []
    for name, (role, access) in _models(config).items():
        trials.append(ModelTrial(name))
        # A daemon, so that a server that never answers cannot keep the command from ending.
        threads.append(
            threading.Thread(target=_try, args=(trials[-1], role, access, prompt_of(role)), daemon=True)
        )
        threads[-1].start()
    deadline = time.monotonic() + _PATIENCE_S
    for thread in threads:
        thread.join(deadline - time.monotonic())
    return trials


def _models(config: Config) -> dict[str, tuple[str, ModelAccess]]:
    """Each pair of a model and an effort, with the role that asks most of it: the one with most tools."""
    used = [(role, model_access(config, role, "")) for role in model_policy(config).roles]
    used.sort(key=lambda use: -len(ROLES[use[0]].tools))
    used.append(("builder", model_access(config, "builder", "", last_correction=True)))
    used += [
        (role, replace(access, model=access.fallback.model, price=access.fallback.price, fallback=None))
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


def _try(trial: ModelTrial, role: str, access: ModelAccess, prompt: Prompt) -> None:
    """Real calls, because counting tokens shows no empty balance, and most servers cannot count."""
    prompts = [prompt]
    if prompt.tools and not PROVIDERS[access.backend].schema_with_tools:
        prompts.append(replace(prompt, tools=()))  # There a task sends the schema in a call of its own.
    with tempfile.TemporaryDirectory(prefix="pizarra-doctor-") as folder:
        files = step_files(Board(Path(folder)), "doctor", "live")
        meter = Meter(replace(access, max_tokens=_MAX_TOKENS, retries=1), files, role, "doctor")
        problem = ""
        for number, one in enumerate(prompts):
            problem = problem or _problem(meter, Request(one, (), dropped=number), trial.notes)
        trial.cost_usd = total(files.calls())
    if meter.model.model != access.model:
        said = message("cost.retention", "en", role=role, first=access.model, model=meter.model.model)
        trial.notes.append(f"{said} {message('cost.retention_remedy', 'en')}")
    trial.problem = problem


def _problem(meter: Meter, request: Request, notes: list[str]) -> str:
    try:
        reply = meter.reply(request)
    except Stopped as stopped:
        assert not isinstance(stopped.outcome, NeedsFunds)  # It has no grant to run out of.
        # OpenAI's reasoning models answer so when their thinking takes the few tokens given.
        if "output limit was reached" in stopped.outcome.detail:
            return ""
        return stopped.outcome.detail
    if reply.stop == WINDOW_EXCEEDED:
        return f"its context window cannot hold even a role's tools: {reply.text}"
    if reply.unenforced and _UNENFORCED not in notes:
        notes.append(_UNENFORCED)
    return ""
