"""Ports for a run that shares this machine's network, where the usual ones may be the user's own servers'."""

import errno
import re
import socket

_LOCAL = r"(?<![\w.-])(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])"
_SCHEMES = {5432: r"postgres(?:ql)?(?:\+\w+)?|postgis", 6379: "redis|valkey"}


def free(count: int) -> list[int]:
    held = [socket.socket() for _ in range(count)]
    try:
        for one in held:
            one.bind(("127.0.0.1", 0))
        return [one.getsockname()[1] for one in held]
    finally:
        for one in held:
            one.close()


def is_taken(port: int) -> bool:
    """Nothing is connected to."""
    for host in ("127.0.0.1", "0.0.0.0", "::1"):
        try:
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
                trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                trial.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False


def redirected(variables: dict[str, str], old: int, new: int) -> dict[str, str]:
    """Those that name the local port `old` now name `new`."""
    found = {}
    for name, value in variables.items():
        if name.upper().endswith("PORT") and value == str(old):
            value = str(new)
        value = re.sub(rf"{_LOCAL}:{old}\b", rf"\1:{new}", value)
        if re.search(_LOCAL, value):
            value = re.sub(rf"(?i)\b(port ?= ?){old}\b", rf"\g<1>{new}", value)
        if old in _SCHEMES:  # An address may leave the usual port unsaid.
            value = re.sub(rf"\b((?:{_SCHEMES[old]})://(?:[^/]*@)?){_LOCAL}(?=[/?]|$)", rf"\1\2:{new}", value)
        found[name] = value
    return found
