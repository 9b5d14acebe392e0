"""Which of a forge's jobs have failed, and when each is tried again."""

import time
from dataclasses import dataclass

# A failure that passes within this is not worth a person's attention.
_GRACE_S = 5


@dataclass(frozen=True)
class _Failure:
    message: str
    since: float
    count: int
    retry_at: float

    @property
    def is_lasting(self) -> bool:
        return self.retry_at > self.since + _GRACE_S


class Failures:
    def __init__(self) -> None:
        self._by_job: dict[str, _Failure] = {}

    def __contains__(self, job: str) -> bool:
        return job in self._by_job

    def add(self, job: str, message: str, began: float, least_s: float, most_s: float) -> None:
        """The wait doubles from one second up to `most_s`, but is never under `least_s`."""
        before = self._by_job.get(job)
        since, count = (before.since, before.count + 1) if before else (began, 0)
        wait_s = max(least_s, min(2 ** min(count, 20), most_s))
        self._by_job[job] = _Failure(message, since, count, time.monotonic() + wait_s)

    def clear(self, job: str) -> None:
        self._by_job.pop(job, None)

    def keep_only(self, jobs: set[str]) -> None:
        self._by_job = {job: failure for job, failure in self._by_job.items() if job in jobs}

    def retry_at(self, job: str | None = None) -> float:
        """Of that job, which is at once if it has not failed; or else the earliest of all."""
        if job is None:
            return min((failure.retry_at for failure in self._by_job.values()), default=float("inf"))
        return self._by_job[job].retry_at if job in self._by_job else 0

    def may_pass(self, job: str | None = None) -> bool:
        return any(not one.is_lasting for name, one in self._by_job.items() if job in (None, name))

    def lasting(self) -> list[str]:
        return list(dict.fromkeys(one.message for one in self._by_job.values() if one.is_lasting))
