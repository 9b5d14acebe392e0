"""Wakes a loop when a folder changes. File events can be lost, so every wait also has a time limit."""

import threading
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

_POLL_S = 0.1


class Watch(FileSystemEventHandler):
    def __init__(self, *folders: Path) -> None:
        self._changed = threading.Event()
        self._observer = Observer()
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
        self._changed.set()

    def wait(self, seconds: float) -> None:
        self._changed.wait(min(seconds, _POLL_S) if self._blind else seconds)
        self._changed.clear()

    def close(self) -> None:
        self._observer.stop()
