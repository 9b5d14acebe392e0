"""One way to test a project, as one of its files declares it."""

from dataclasses import dataclass
from typing import Literal

Stack = Literal["python", "node", "cargo", "go", "java", "native"]


@dataclass(frozen=True)
class Needs:
    """What a Python project's declaration installs. `packages` are requirements, and pip's `-r FILE`."""

    packages: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.packages or self.extras or self.groups)

    def __add__(self, other: "Needs") -> "Needs":
        return Needs(self.packages + other.packages, self.extras + other.extras, self.groups + other.groups)


@dataclass(frozen=True)
class Candidate:
    """`source` tells the user where the command comes from."""

    stack: Stack
    source: str
    test: str
    needs: Needs = Needs()
