"""A cap rises only when config.toml gives a higher value, never because its line is missing.

A file that is empty, absent or half written has lost its lines too, and nothing tells it from a deliberate
edit. So the supervisor keeps in `caps.json` the caps in force that are below their defaults.
"""

import json
from collections.abc import Collection

from blackboard import atomic
from blackboard.board import Board
from schemas import codec
from schemas.config import Config
from schemas.errors import Invalid

CAPS = ("task_budget_usd", "daily_budget_usd", "max_corrections", "model_retries", "parallel")


def held(board: Board, written: Collection[str]) -> dict[str, float]:
    """The caps that stay below their defaults although they are not among the `written` settings."""
    return {name: value for name, value in _lowered(_kept(board)).items() if name not in written}


def keep(board: Board, config: Config) -> None:
    if _lowered(config) != _lowered(_kept(board)):
        atomic.replace(board.caps, json.dumps(_lowered(config)).encode() + b"\n")


def _kept(board: Board) -> Config:
    try:
        return codec.loads(Config, board.caps.read_bytes())
    except FileNotFoundError:
        return Config()
    except Invalid as error:
        raise Invalid(f"{board.caps}: {error}; check the caps in config.toml, and delete this file") from None


def _lowered(config: Config) -> dict[str, float]:
    defaults = Config()
    return {name: getattr(config, name) for name in CAPS if getattr(config, name) < getattr(defaults, name)}
