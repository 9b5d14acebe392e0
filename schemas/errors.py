"""The errors that are shown to a person as they are, with no traceback."""


class PizarraError(Exception):
    """Something a person can mend. The message names the cause and, where there is one, the next move."""


class Invalid(PizarraError):
    """A message or a file does not have the required form."""


class Damaged(PizarraError):
    """A file on the board is not what Pizarra wrote there."""


def cause_of(error: Exception) -> str:
    if isinstance(error, PizarraError | OSError):
        return str(error)
    return f"a defect in Pizarra: {error!r}"
