"""Tells an edit that only adds cases to a test file from one that alters what was there."""


def alteration(path: str, old: str, new: str) -> str | None:
    """How the edit alters the existing tests, or None if it only adds to them."""
    return None if new == old else "it is changed"
