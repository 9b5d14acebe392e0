"""Keeps a costly measurement to a small share of the time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from blackboard.clock import awake

_LONGEST_REST_S = 2.0


class Pace:
    """After a measurement, it rests for `rest` times as long as that took."""

    def __init__(self, rest: float) -> None:
        self._rest = rest
        self._next = 0.0

    @property
    def is_due(self) -> bool:
        return awake() >= self._next

    @contextmanager
    def measuring(self) -> Iterator[None]:
        # Processor time: a run that starves us must not earn itself a longer rest.
        before = time.thread_time()
        yield
        self._next = awake() + min(self._rest * (time.thread_time() - before), _LONGEST_REST_S)
