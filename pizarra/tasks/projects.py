"""Which project a folder that the user names stands for."""

from pathlib import Path

from blackboard.config import repo_key
from schemas.config import Config
from schemas.errors import Invalid
from workspace.git import paths, repository
from workspace.runners.project import is_project


def inner_folder(repo: Path, given: Path) -> str:
    """`given` from the repository's root, as git spells it; empty for the root itself."""
    real = given.resolve()
    return "/".join(real.relative_to(repo).parts) if real.is_relative_to(repo) else ""


def project_folder(config: Config, repo: Path, named: str, base: str) -> str:
    """The nearest project at or above the folder `named`; empty for the whole repository."""
    files = set(repository.tracked_files(repo, base)) if named else set()
    for folder in paths.upwards(named)[:-1]:
        if repo_key(config, repo / folder) is not None:
            if not any(path.startswith(f"{folder}/") for path in files):
                raise Invalid(f"{repo / folder} has no file in the base commit {base[:12]}; commit it first")
            return folder
        if is_project(folder, files):
            return folder
    return ""


def configured_folder(config: Config, repo: Path, here: Path) -> Path:
    """What a command with no `--repo` means. Standing in a folder chooses it only if it has settings."""
    folders = (repo / folder for folder in paths.upwards(inner_folder(repo, here)))
    return next((folder for folder in folders if repo_key(config, folder) is not None), repo)
