"""Tells how long a heartbeat has stood still."""

import time


class Silence:
    """Counts only time that its owner was awake to see, so a suspended machine makes nobody look hung."""

    def __init__(self) -> None:
        self._beat: object = None
        self._checked = time.monotonic()
        self._seconds = 0.0

    def seconds(self, beat: object) -> float:
        now = time.monotonic()
        self._seconds = self._seconds + min(now - self._checked, 2.0) if beat == self._beat else 0.0
        self._beat, self._checked = beat, now
        return self._seconds
