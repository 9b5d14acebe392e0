"""Tells a file that a person has saved from one that their editor or script is still at work on."""

import fcntl
import os
import re
import signal
import stat
import time
from pathlib import Path

from blackboard.inbox import DIFF_SUFFIXES

SETTLE_S = 1.5
_TASK_SUFFIX = r"\.(md|markdown|txt|json|diff|patch)"
_NEVER_A_TASK = re.compile(r"(\.|~\$).*|#.*#|thumbs\.db|desktop\.ini", re.DOTALL)
_LEFTOVER_END = re.compile(
    rf"""(~|:zone\.identifier|___jb_\w+___
    |\.(sw[a-px]|bak|orig|save(\.\d+)?|part|partial|filepart|(cr|op)?download|crswap|te?mp([._-]?\d[\w.-]*)?)
    # A task's name with a random or a numbered tail. A short tail is another type, as in `fix.md.pdf`.
    |{_TASK_SUFFIX}\.(\d{{3,}}|\S{{5,}}|new|old|lock)
    )\Z""",
    re.VERBOSE,
)

Stamp = tuple[int, int, int]


def is_leftover(name: str) -> bool:
    lower = name.lower()
    if _NEVER_A_TASK.fullmatch(lower):
        return True
    return bool(_LEFTOVER_END.search(lower)) and not re.search(rf"{_TASK_SUFFIX}\Z", lower)


def why_ignored(name: str, found: os.stat_result) -> str | None:
    """What to tell a person about a file that they can see in the inbox, and that will not be taken."""
    if name.startswith("."):
        return None
    if is_leftover(name):
        return "it is named like an editor's or a download's leftover; if it is a task, end its name in .md"
    if stat.S_ISREG(found.st_mode) and found.st_size == 0 and not name.lower().endswith(DIFF_SUFFIXES):
        return "it is empty"
    return None


def stamp(found: os.stat_result) -> Stamp:
    """Differs once the file is written or replaced."""
    return found.st_ino, found.st_mtime_ns, found.st_size


def is_settling(found: os.stat_result) -> bool:
    """Whether it was written a moment ago, and not renamed since: a rename moves only the ctime."""
    in_place = stat.S_ISREG(found.st_mode) and found.st_ctime_ns == found.st_mtime_ns
    return in_place and abs(time.time() - found.st_mtime) < SETTLE_S


def is_open_for_writing(path: Path) -> bool:
    """False where the system cannot tell: outside Linux, or for another user's file."""
    if not path.is_file():
        return False
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        # Linux refuses a read lease while any process has the file open for writing.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except (AttributeError, OSError):
        return False
    finally:
        os.close(descriptor)
    return False
