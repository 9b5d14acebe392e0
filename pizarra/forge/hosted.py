"""The repositories whose settings turn a forge on. A board with none never imports a client."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, assert_never

from blackboard.home import expanded
from pizarra.forge.address import Address, address_of
from pizarra.tasks.record import TaskRecord
from schemas.config import Config, RepoConfig
from schemas.errors import Invalid
from text.escape import one_line
from workspace.git.command import GitError, git, line

if TYPE_CHECKING:
    from pizarra.forge.client import Forge

# Who a review is by, when that setting started it.
REVIEWS_PULLS = "the setting review_pulls"


@dataclass(frozen=True)
class Hosted:
    """`folder` has an entry under `[repos]`. It is a repository's root, or a project inside one."""

    folder: Path
    settings: RepoConfig

    def address(self) -> Address:
        """Of the repository that has the issues and pull requests."""
        try:
            origin = self._address_of("origin")
            if not self.settings.remote:
                return origin
            upstream = self._address_of(self.settings.remote)
            if upstream.site != origin.site:
                raise Invalid(f"`{upstream.remote}` is on {upstream.site}, so `origin` is no fork of it")
        except (GitError, Invalid) as error:
            raise Invalid(f"the forge of {self.folder} cannot be found: {error}") from None
        if upstream.url.lower() == origin.url.lower():
            return upstream
        return replace(upstream, fork=origin)

    def _address_of(self, remote: str) -> Address:
        assert self.settings.forge
        names = line(git(self.folder, "remote")).split()
        if remote not in names:
            raise Invalid(
                f'it has no remote "{one_line(remote)}" (it has: {", ".join(names) or "none"}); add it '
                "with `git remote add`, or correct `remote` in config.toml"
            )
        url = line(git(self.folder, "remote", "get-url", "--", remote))
        return address_of(self.settings.forge, url, self.settings.forge_url, remote)


def all_hosted(config: Config) -> dict[Path, Hosted]:
    found = (Hosted(expanded(key).resolve(), own) for key, own in config.repos.items() if own.forge)
    return {hosted.folder: hosted for hosted in found}


def hosting(config: Config, repo: Path, folder: str = "") -> Hosted | None:
    """The nearest entry with a forge, from `folder` up to the repository's root."""
    known, start = all_hosted(config), repo / folder
    for place in (start, *start.parents):
        if place in known and place.is_relative_to(repo):
            return known[place]
    return None


def hosting_of(config: Config, task: TaskRecord) -> Hosted | None:
    return hosting(config, task.repo, task.state.tests.folder)


def required(config: Config, repo: Path | None, folder: str = "") -> Hosted:
    if repo is None:
        raise Invalid("an issue or a pull request belongs to a repository, and none is named; give one")
    if hosted := hosting(config, repo, folder):
        return hosted
    raise Invalid(
        f'{repo} has no forge; put forge = "github" or "gitea" under [repos."{repo}"] in config.toml'
    )


def connect(address: Address) -> "Forge":
    match address.kind:
        case "github":
            from pizarra.forge.github import GitHubForge

            return GitHubForge(address)
        case "gitea":
            from pizarra.forge.gitea import GiteaForge

            return GiteaForge(address)
        case _:
            assert_never(address.kind)
