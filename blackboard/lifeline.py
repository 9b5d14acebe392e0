"""Ties a process to the life of the one that started it."""

import os
import threading


def exit_with(lifeline: int) -> None:
    """Ends this process when the pipe's other end closes, which the death of its holder does."""

    def wait() -> None:
        while os.read(lifeline, 1):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
