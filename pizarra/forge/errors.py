"""The ways in which a forge says no."""

from schemas.errors import PizarraError


class ForgeUnavailable(PizarraError):
    """The forge cannot serve the request for now. `wait_s` is how long it wants to be left alone."""

    def __init__(self, message: str, wait_s: float = 0) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class ForgeUnreachable(ForgeUnavailable):
    """No reply came."""


class TokenUnusable(ForgeUnavailable):
    """There is no token, or it has expired. Only a person can mend that."""


class ForgeRefusal(PizarraError):
    """This one request was refused; others may succeed."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class PushHeld(ForgeRefusal):
    """The work stands on commits that only the user may publish. It follows once they have."""


class PushRefused(ForgeRefusal):
    """The forge took the push and said no, so the same push would get the same answer."""
