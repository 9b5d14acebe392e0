"""Landlock: which files this process and its children may open."""

import os
import stat
import struct

from workspace.sandbox.warden import kernel

# The versions of Landlock that first cover truncation, and signals.
OLDEST, SCOPES_SIGNALS = 3, 6
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_MAKE_DEVICES = 1 << 6 | 1 << 11
_ALL = (1 << 15) - 1
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCOPE_SIGNAL = 2
_PATH_BENEATH = 1


def version() -> int:
    """0 if the kernel has none."""
    try:
        return kernel.call("landlock_create_ruleset", 0, 0, 1)
    except OSError:
        return 0


def restrict(readable: list[str], writable: list[str], abi: int) -> None:
    """It also keeps them from tracing any other process, and from its memory and variables."""
    scopes = _SCOPE_SIGNAL if abi >= SCOPES_SIGNALS else 0
    handled = struct.pack("QQQ", _ALL, 0, scopes)
    rules = kernel.call("landlock_create_ruleset", handled, len(handled), 0)
    for path in readable:
        _allow(rules, path, _EXECUTE | _READ_FILE | _READ_DIR)
    _allow(rules, "/proc", _READ_DIR)  # The warden opens the files there.
    for path in writable:
        _allow(rules, path, _ALL & ~_MAKE_DEVICES)
    kernel.call("landlock_restrict_self", rules, 0)
    os.close(rules)


def _allow(rules: int, path: str, rights: int) -> None:
    try:
        # The paths are real ones. A link that has taken the place of one grants nothing.
        target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _ON_FILES
    kernel.call("landlock_add_rule", rules, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)
