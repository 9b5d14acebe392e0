"""A run's counts in words. It stands alone, so that `show` loads no report parser."""


def tally(ran: int | None, skipped: int) -> str:
    """To follow a run's outcome, as in `passed, 764 ran, 144 skipped`."""
    return "".join(f", {count} {word}" for count, word in ((ran, "ran"), (skipped, "skipped")) if count)
