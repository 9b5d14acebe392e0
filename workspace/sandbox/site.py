"""What a way to confine is given, and what it gives back."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from schemas.config import Network, RunLimits

if TYPE_CHECKING:
    from ssl import SSLContext


class Logins(Protocol):
    """Adds credentials to a run's requests outside the sandbox. It is asked only about granted places."""

    @property
    def trust(self) -> "SSLContext":
        """Checks the servers that signed requests go to."""

    def certificate(self, host: str, port: int) -> "SSLContext | None":
        """With one, the gateway ends a tunnel's TLS itself, so that the requests in it can be signed."""

    def sign(self, method: str, url: str) -> tuple[str, dict[str, str]]:
        """The address to fetch, which is trusted, and the headers to set."""


@dataclass(frozen=True)
class RunSite:
    """Where a command runs. `lent` maps paths in the checkout to folders that it may read but not change.

    `withheld` are the files that `lend` names and that it does not get."""

    folder: Path
    repo: Path
    board: Path
    lent: dict[str, Path] = field(default_factory=dict)
    home: Path | None = None
    variables: dict[str, str] = field(default_factory=dict)
    network: Network = False
    installs: bool = False
    history: Path | None = None
    project: str = ""
    # If set, a program that is named by its path gets its folder mounted only if this text names it.
    vouched: str | None = None
    withheld: tuple[str, ...] = ()
    # The compilers' caches. If they lie outside `folder`, what the command writes there is thrown away.
    builds: Path | None = None
    readable: tuple[Path, ...] = ()
    limits: RunLimits = field(default_factory=RunLimits)
    # With a list in `network`: every place that the run asks for is allowed, and recorded.
    learns: bool = False
    logins: Logins | None = None
    # Ports on a run's own loopback, where a connection is refused and recorded unless `network` grants it.
    decoys: tuple[int, ...] = ()
    # The folder in which the run's services keep their data, and the ports that they listen on.
    services: Path | None = None
    service_ports: tuple[int, ...] = ()

    def with_vouched_paths(self, command: str) -> str:
        """The text in which to look for the programs that a run may see."""
        if self.vouched is None:
            return command
        return re.sub(r"/[\w./+@-]*", " ", command) + f" {self.vouched}"

    @property
    def needs_gateway(self) -> bool:
        """An install gets one with an empty list too, so that what it is refused can be named."""
        if self.decoys:
            return True
        return isinstance(self.network, tuple) and bool(self.network or self.installs or self.learns)

    @property
    def checkout(self) -> Path:
        return self.folder / "checkout"

    @property
    def workdir(self) -> Path:
        return self.checkout / self.project

    @property
    def reports(self) -> Path:
        return self.folder / "reports"

    @property
    def show(self) -> Path:
        """For images. It is beside `reports` where a run sees it too."""
        return self.folder / "show"


@dataclass(frozen=True)
class Launch:
    """The program that starts a run, and its variables.

    `settle` waits for the sandbox to clear up after the run, before whatever is left gets killed."""

    words: list[str]
    env: dict[str, str]
    settle: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Entrance:
    """For a sandbox with its own network: what to show in it read-only, and the words before its command."""

    mounts: dict[Path, Path]
    words: list[str]
