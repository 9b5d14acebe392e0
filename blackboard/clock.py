"""The clock for time limits. It stands still while this process is stopped or the machine sleeps."""

import threading
import time

# Whoever waits on a limit looks at least this often, so a longer gap is time that nobody was awake for.
_LONGEST_GAP_S = 0.5


class _AwakeClock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._looked = time.monotonic()
        self._seconds = 0.0

    def seconds(self) -> float:
        with self._lock:
            now = time.monotonic()
            self._seconds += min(now - self._looked, _LONGEST_GAP_S)
            self._looked = now
            return self._seconds


awake = _AwakeClock().seconds
