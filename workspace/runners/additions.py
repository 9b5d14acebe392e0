"""What is added to a command to get names must not change its outcome. This remembers where it did."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Literal

from blackboard import atomic
from workspace.sandbox.checkout import Sandbox

Finding = Literal["harmless", "harmful"]


@dataclass(frozen=True)
class Additions:
    sandbox: Sandbox

    def finding(self, command: str) -> str:
        """Empty if the command was never checked."""
        try:
            return self._path(command).read_text()
        except FileNotFoundError:
            return ""

    def are_left_out(self, command: str) -> bool:
        """A narrowed command is never checked, and goes as the whole one does."""
        return (self.finding(command) or self.finding(self.sandbox.policy.command or "")) == "harmful"

    def remember(self, command: str, finding: Finding) -> None:
        path = self._path(command)
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic.replace(path, finding.encode(), sync=False)

    def forget(self, command: str) -> None:
        self._path(command).unlink(missing_ok=True)

    def _path(self, command: str) -> Path:
        key = ascii((self.sandbox.policy.folder, command))
        return self.sandbox.store.folder / "additions" / sha256(key.encode()).hexdigest()[:24]
