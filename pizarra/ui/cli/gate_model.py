"""The gate as a task meets it, for a request that is no task."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from agents.model.access import model_access
from agents.model.meter import Meter
from agents.model.providers import PROVIDERS
from agents.roles.curator import NoReply
from agents.roles.reflexive import Case, by_rules, with_model
from agents.runtime.conversation import take_turns
from blackboard.board import Board
from blackboard.config import load_config
from blackboard.curations import CurationFiles
from pizarra.claude_code.gate import surroundings
from pizarra.curation.consultation import reserve
from pizarra.tasks.settings import dollars
from schemas.gates import GateResult
from text.secrets import without_tokens


def judge_as_task(board: Board, folder: Path, text: str, previous: str | None) -> GateResult:
    config = load_config(board)
    case = Case(without_tokens(text), without_tokens(previous or ""), *surroundings(board, folder))
    model = model_access(config, "reflexive", "")
    if model is None:
        return replace(by_rules(case), model_failure="config.toml gives the gate no model")
    if not PROVIDERS[config.backend].has_credentials():
        return replace(by_rules(case), model_failure="there is no Anthropic key (ANTHROPIC_API_KEY)")
    # Kept with the Curator's calls, where the daily cap, `costs` and `audit` find those that have no task.
    files = CurationFiles(board, f"curation-{datetime.now(UTC):%Y%m%d-%H%M%S-gate-%f}")
    within_cap = partial(reserve, board, dollars(config.daily_budget_usd))
    meter = Meter(model, files, "reflexive", files.id, reserve=within_cap)
    try:
        return with_model(case, model.model, partial(take_turns, meter))
    except NoReply as error:
        return replace(by_rules(case), model_failure=str(error))
