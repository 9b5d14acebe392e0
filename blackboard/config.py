"""Reads the user's `config.toml`."""

import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from blackboard import atomic, caps
from blackboard.board import Board
from blackboard.home import expanded
from schemas import codec
from schemas.config import Config, RepoConfig
from schemas.errors import Invalid
from text.decoding import typed_text


def load_config(board: Board) -> Config:
    return config_from(board, read_settings(board))


def read_settings(board: Board) -> dict[str, Any]:
    """What the file says, not yet checked."""
    try:
        return tomllib.loads(typed_text(board.config.read_bytes()))
    except FileNotFoundError:
        return {}
    except (Invalid, tomllib.TOMLDecodeError) as error:
        raise Invalid(f"{board.config}: {error}") from None


def config_from(board: Board, written: dict[str, Any]) -> Config:
    try:
        config = codec.parse(Config, written) if written else Config()
    except Invalid as error:
        raise Invalid(f"{board.config}: {error}") from None
    if config.broker and not is_url(config.broker, ("redis", "rediss")):
        # The value is not shown, because it may hold a password.
        advice = "write a /, ?, # or @ in the password as %2F, %3F, %23 or %40"
        raise Invalid(f'{board.config}: broker must be like "redis://:PASSWORD@HOST:6379/0"; {advice}')
    return replace(config, **caps.held(board, written))


def is_url(url: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(url)
        whole = parts.hostname and parts.port != 0 and url.count("@") == parts.netloc.count("@") < 2
    except ValueError:
        return False
    return bool(whole) and parts.scheme in schemes


def write_repo_settings(board: Board, repo: Path, settings: dict[str, object]) -> None:
    """Sets those that are not None. The rest of the file, comments included, stays as it is."""
    import tomlkit

    document = tomlkit.parse(typed_text(board.config.read_bytes()) if board.config.exists() else "")
    repos = document.setdefault("repos", tomlkit.table(is_super_table=True))
    own = repos.setdefault(repo_key(load_config(board), repo) or str(repo), {})
    own.update({name: value for name, value in settings.items() if value is not None})
    atomic.replace(board.config.resolve(), tomlkit.dumps(document).encode())


def repo_key(config: Config, repo: Path) -> str | None:
    """How the user spelled `repo` under `[repos]`."""
    return next((key for key in config.repos if expanded(key).resolve() == repo), None)


def repo_config(config: Config, repo: Path, folder: str = "") -> RepoConfig:
    """A folder with no settings of its own takes those above it, less what is about their commands."""
    if (key := repo_key(config, repo / folder)) is not None:
        return config.repos[key]
    if not folder:
        return RepoConfig()
    above = folder.rpartition("/")[0]
    outer = repo_config(config, repo, above)
    env_file = outer.env_file and str(repo / above / expanded(outer.env_file))
    return replace(
        outer, test=None, setup=None, prepare=None, fix=None, checks=(), known_failures=(), env_file=env_file
    )


def written_settings(board: Board, repo: Path) -> set[str]:
    """The names in the entry for `repo`, which tell an empty setting from one that was left out."""
    if (key := repo_key(load_config(board), repo)) is None:
        return set()
    return set(read_settings(board)["repos"][key])
