"""Git's side of a forge: its branches, fetching a commit, and pushing one."""

import base64
import os
import re
from dataclasses import dataclass
from pathlib import Path

from pizarra.forge.address import Address
from pizarra.forge.client import LIMIT_S, Forge
from pizarra.forge.errors import ForgeRefusal, PushRefused
from text.escape import one_line
from text.secrets import hide
from workspace.git import repository, snapshots
from workspace.git.command import GitError, git, line

_ONLY_OBJECTS = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance")
_ONLY_THIS_REF = ("--no-follow-tags", "--recurse-submodules=no", "--no-signed")
_REFUSED = re.compile(r"\[remote rejected\]|returned error: 403|HTTP 403")
# The forge's own trouble, which git also reports as a rejection.
_PASSING = re.compile(
    r"cannot lock ref|failed to (lock|update ref)|unpacker error|internal server error|\(failure\)", re.I
)


@dataclass(frozen=True)
class Branches:
    """`tips` maps each branch to its commit. `default` is None in an empty repository."""

    tips: dict[str, str]
    default: str | None
    remote: str

    def named(self, revision: str | None) -> str | None:
        """The branch that `main` or `origin/main` stands for."""
        name = re.sub(
            f"^(refs/heads/|(refs/remotes/)?(origin|{re.escape(self.remote)})/)", "", revision or ""
        )
        return name if name in self.tips else None


class Remote:
    """It is reached by URL and not as `origin`, so none of that remote's refspecs or mirroring applies."""

    def __init__(self, repo: Path, forge: Forge, address: Address | None = None) -> None:
        self.repo = repo
        self.address = address or forge.address
        # Where Pizarra's own branches are.
        self.home: Remote = Remote(repo, forge, self.address.fork) if self.address.fork else self
        self._url = f"{self.address.url}.git"
        self._secrets = [forge.token, base64.b64encode(f"x-access-token:{forge.token}".encode()).decode()]

    def branches(self) -> Branches:
        listing = line(self._git("ls-remote", "--symref", self._url, "HEAD", "refs/heads/*"))
        tips = {name: commit for commit, name in re.findall(r"(?m)^(\w+)\trefs/heads/(.+)$", listing)}
        default = re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD$", listing)
        return Branches(tips, default[1] if default and default[1] in tips else None, self.address.remote)

    def fetch(self, commit: str) -> None:
        """Brings the objects, and moves no ref."""
        if not re.fullmatch("[0-9a-f]{40,64}", commit):
            raise ForgeRefusal(f'{self._url} names "{one_line(commit)[:80]}" as a commit')
        try:
            # Having the commit is not enough: a fetch that was killed may have left it without its files.
            git(self.repo, "rev-list", "--quiet", "--objects", commit, "--not", "--all")
        except GitError:
            self._git("fetch", "--quiet", *_ONLY_OBJECTS, self._url, commit)

    def keep(self, branch: str, commit: str) -> None:
        """Fetches a commit that a task will start from. If no ref of the user's has it, one of ours does."""
        self.fetch(commit)
        if git(self.repo, "rev-list", "-1", commit, "--not", "--branches", "--remotes"):
            git(self.repo, "update-ref", f"refs/pizarra-forge/{branch.replace('/', '-')}", commit)

    def contains(self, tip: str, commit: str) -> bool:
        self.fetch(tip)
        if not repository.resolve(self.repo, commit):
            return False
        return not git(self.repo, "rev-list", "-1", commit, f"^{tip}")

    def push(self, commit: str, branch: str) -> None:
        """Creates the branch or fast-forwards it, in the fork if there is one."""
        if snapshots.would_publish_snapshot(self.repo, commit):
            raise PushRefused(f"{commit[:12]} holds a snapshot of uncommitted work, which is never pushed")
        try:
            self.home._git(
                "push", "--quiet", *_ONLY_THIS_REF, self.home._url, f"{commit}:refs/heads/{branch}"
            )
        except ForgeRefusal as refusal:
            if _REFUSED.search(str(refusal)) and not _PASSING.search(str(refusal)):
                raise PushRefused(str(refusal)) from None
            raise

    def _git(self, *arguments: str) -> bytes:
        try:
            return git(self.repo, *arguments, env=self._environment())
        except GitError as error:
            said = re.sub(r"(?m)^hint:.*", "", hide(str(error), self._secrets))
            raise ForgeRefusal(one_line(said)) from None

    def _environment(self) -> dict[str, str]:
        """The token goes in a variable, as a header for this one URL. An empty value clears a list."""
        settings = [
            (f"http.{self._url}.extraHeader", ""),
            (f"http.{self._url}.extraHeader", f"Authorization: Basic {self._secrets[1]}"),
            (f"http.{self._url}.followRedirects", "false"),
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", f"{4 * LIMIT_S:.0f}"),
            ("credential.helper", ""),
            ("push.pushOption", ""),
        ]
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {name: value for name, value in os.environ.items() if name.startswith(("GIT_SSL_", "GIT_SSH"))}
        for number, (key, value) in enumerate(settings, first):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env | {"GIT_CONFIG_COUNT": str(first + len(settings)), "GIT_ASKPASS": ""}
