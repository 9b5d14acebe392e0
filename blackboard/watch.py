"""Wakes a loop when a folder changes. File events can be lost, so every wait also has a time limit."""

import os
import sys
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from watchdog.events import (
    DirCreatedEvent,
    FileClosedEvent,
    FileCreatedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from blackboard.saving import Stamp, stamp

_POLL_S = 0.1


class Watch(FileSystemEventHandler):
    """`renamed` holds the latest files that came to their names by a rename."""

    def __init__(self, *folders: Path) -> None:
        self.renamed: deque[Stamp] = deque(maxlen=1000)
        self._changed = threading.Event()
        self._observer = _observer()
        self._blind = False
        events: list[type[FileSystemEvent]] = [
            FileCreatedEvent,
            FileMovedEvent,
            FileClosedEvent,
            DirCreatedEvent,
        ]
        try:
            for folder in folders:
                # Recursive, because a rename out of a watch stalls it for half a second.
                self._observer.schedule(self, str(folder), recursive=True, event_filter=events)
            self._observer.start()
        except OSError:
            self._blind = True  # The system has no watches left; polling still works.

    def on_any_event(self, event: FileSystemEvent) -> None:
        if isinstance(event, FileMovedEvent):
            with suppress(OSError):
                self.renamed.append(stamp(os.lstat(event.dest_path)))
        self._changed.set()

    def wait(self, seconds: float) -> None:
        self._changed.wait(min(seconds, _POLL_S) if self._blind else seconds)
        self._changed.clear()

    def close(self) -> None:
        self._observer.stop()


def _observer() -> BaseObserver:
    if sys.platform != "linux":
        return Observer()

    from watchdog.observers.inotify import InotifyObserver

    # Otherwise a file that is moved in from elsewhere is reported as created.
    return InotifyObserver(generate_full_events=True)
