"""What a way to confine is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path

from schemas.config import Network, RunLimits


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

    @property
    def checkout(self) -> Path:
        return self.folder / "checkout"

    @property
    def workdir(self) -> Path:
        return self.checkout / self.project

    @property
    def reports(self) -> Path:
        return self.folder / "reports"


@dataclass(frozen=True)
class Launch:
    """The program that starts a run, and its variables."""

    words: list[str]
    env: dict[str, str]
