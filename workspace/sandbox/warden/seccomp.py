"""The filter that refuses some system calls, and hands others to the warden."""

import ctypes
import errno
import os
import socket
import struct

from workspace.sandbox.warden import kernel, ruleset

_Code = list[bytes]
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_DENY, _ABSENT = _FAIL | errno.EPERM, _FAIL | errno.ENOSYS
_WORD = 0xFFFFFFFF
# Later calls were not weighed, and some change a file's attributes. Programs fall back on the older ones.
_FIRST_UNKNOWN = 452
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_F_SETOWN, _F_SETOWN_EX = 8, 15
_OPEN_TERMINAL_PEER = 0x5441
_SET_OWNER_IOCTLS = (0x8901, 0x8902)
# Typing into a terminal; and a file's flags, attributes, version, verity and encryption.
_DENIED_IOCTLS = (0x5412, 0x541C, 0x40086602, 0x401C5820, 0x40087602, 0x40086604, 0x40806685, 0x800C6613)

_DENIED = (
    *("add_key", "request_key", "keyctl", "bpf", "perf_event_open", "syslog"),
    *("mq_open", "mq_unlink", "msgget", "msgsnd", "msgrcv", "msgctl"),
)
_XATTRS = ("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr")
ATTRIBUTES = (
    *("chmod", "fchmod", "fchmodat", "chown", "lchown", "fchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat"),
)
SYSTEM_V = ("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl")
SIGNALS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
TUNING = ("prlimit64", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler")
PRIORITIES = ("setpriority", "ioprio_set")


def install(abi: int, *, network: bool) -> int:
    """The descriptor on which the calls arrive."""
    code = [_step(_LOAD, 4), _step(_IF_EQUAL, kernel.ARCHITECTURE, 1, 0), *_end(_ABSENT)]
    code += [_step(_LOAD, 0), _step(_IF_AT_LEAST, _FIRST_UNKNOWN, 0, 1), *_end(_ABSENT)]
    for name, rule in (_of_files() | _of_processes(abi) | _of_sockets(network)).items():
        if name in kernel.NUMBERS:
            code += [_step(_IF_EQUAL, kernel.NUMBERS[name], 0, len(rule)), *rule]
    code += _end(_ALLOW)
    steps = ctypes.create_string_buffer(b"".join(code))
    program = struct.pack("HP", len(code), ctypes.addressof(steps))
    return kernel.call("seccomp", _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, program)


def _of_files() -> dict[str, _Code]:
    rules = dict.fromkeys((*ATTRIBUTES, "link", "unlink"), _end(_ASK))
    rules |= dict.fromkeys(_XATTRS, _end(_FAIL | errno.EOPNOTSUPP))
    rules["io_uring_setup"] = _end(_ABSENT)  # Its requests pass no filter.
    if "link" not in kernel.NUMBERS:
        for name in ("linkat", "unlinkat"):
            rules[name] = _when(0, kernel.AT_FDCWD, _end(_ASK)) + _end(_ALLOW)
    # Asking takes time, and the warden has nothing to offer for these.
    for name, flags in (("open", 1), ("openat", 2)):
        rule = _when(flags, os.O_DIRECTORY, _end(_ALLOW), mask=os.O_DIRECTORY)
        rule += _when(flags, os.O_WRONLY, _end(_ALLOW), mask=os.O_ACCMODE)
        rules[name] = rule + _end(_ASK)
    return rules


def _of_processes(abi: int) -> dict[str, _Code]:
    rules = dict.fromkeys(_DENIED, _end(_DENY))
    rules |= dict.fromkeys((*SYSTEM_V, *PRIORITIES), _end(_ASK))
    rules |= dict.fromkeys(TUNING, _when(0, 0, _end(_ALLOW)) + _end(_ASK))
    ioctls: tuple[int, ...] = _DENIED_IOCTLS
    if abi < ruleset.SCOPES_SIGNALS:
        rules |= dict.fromkeys(SIGNALS, _end(_ASK))
        rules["pidfd_send_signal"] = _end(_ABSENT)
        # A descriptor's owner gets signals too.
        owners = _when(1, _F_SETOWN, _end(_ASK)) + _when(1, _F_SETOWN_EX, _end(_DENY))
        rules["fcntl"] = owners + _end(_ALLOW)
        ioctls += _SET_OWNER_IOCTLS
    rules["ioctl"] = _when(1, _OPEN_TERMINAL_PEER, _end(_ASK))
    for request in ioctls:
        rules["ioctl"] += _when(1, request, _end(_DENY))
    rules["ioctl"] += _end(_ALLOW)
    return rules


def _of_sockets(network: bool) -> dict[str, _Code]:
    """Only the kinds that must connect before they send, since a datagram can name any address."""
    allow, deny = _end(_ALLOW), _end(_FAIL | errno.EACCES)
    unix = _when(1, socket.SOCK_STREAM, allow, mask=0xF) + _when(1, socket.SOCK_SEQPACKET, allow, mask=0xF)
    tcp = _when(2, 0, allow) + _when(2, socket.IPPROTO_TCP, allow) + deny
    internet = allow if network else _when(1, socket.SOCK_STREAM, tcp, mask=0xF) + deny
    kinds = _when(0, socket.AF_UNIX, unix + deny)
    kinds += _when(0, socket.AF_INET, internet) + _when(0, socket.AF_INET6, internet)
    kinds += _when(0, socket.AF_NETLINK, _when(2, socket.NETLINK_ROUTE, allow) + deny)  # Lists interfaces.
    rules = {"socket": kinds + deny, "socketpair": kinds + deny, "connect": _end(_ASK), "listen": _end(_ASK)}
    if not network:
        for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):  # This flag connects.
            rules[name] = _when(flags, socket.MSG_FASTOPEN, deny, mask=socket.MSG_FASTOPEN) + allow
    return rules


def _when(argument: int, value: int, then: _Code, mask: int = _WORD) -> _Code:
    """`then` must end in a verdict. Only the lower half counts, as it does for the kernel in these calls."""
    test = [_step(_LOAD, 16 + 8 * argument), _step(_AND, mask), _step(_IF_EQUAL, value & _WORD, 0, len(then))]
    return test + then


def _end(verdict: int) -> _Code:
    return [_step(_RETURN, verdict)]


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)
