"""Gives each call that the filter hands over to the part that decides it."""

import _thread
import errno

from workspace.sandbox.warden import attributes, kernel, processes, seccomp, shared_memory, stand_ins
from workspace.sandbox.warden.calls import PROCEED, Call
from workspace.sandbox.warden.orders import Orders
from workspace.sandbox.warden.sockets import Sockets

_ONE_PROCESS = {"setpriority": 0, "ioprio_set": 1}


class Answers:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._folders = [*orders["writable"], orders["shared_memory"]]
        self._sockets = Sockets(orders["writable"], orders["ports"], network=orders["network"])
        self.system_v = shared_memory.SystemV()

    def take(self, listener: int) -> None:
        try:
            call = Call(listener)
        except OSError:
            return
        if call.name != "connect":
            self._answer(call)
            return
        try:
            _thread.start_new_thread(self._answer, (call,))  # It may wait for a server of the run's.
        except RuntimeError:
            call.answer(0, errno.EAGAIN)

    def _answer(self, call: Call) -> None:
        try:
            result = self._decide(call)
        except OSError as error:
            call.answer(0, error.errno or errno.EPERM)
        except (ValueError, OverflowError):
            call.answer(0, errno.EINVAL)
        else:
            call.answer(result)

    def _decide(self, call: Call) -> int:
        if call.name in ("open", "openat"):
            return stand_ins.open_file(call, self._orders)
        if call.name == "ioctl":
            return stand_ins.open_terminal(call)
        if call.name == "connect":
            return self._sockets.connect(call)
        if call.name == "listen":
            return self._sockets.listen(call)
        if call.name in seccomp.ATTRIBUTES:
            return attributes.change(call, self._folders)
        if call.name in seccomp.SYSTEM_V:
            return self.system_v.handle(call)
        if call.name in seccomp.SIGNALS or call.name in seccomp.TUNING:
            processes.require_own(call.integer(0))
        elif call.name == "fcntl":
            processes.require_own(call.integer(2))
        elif call.name in seccomp.PRIORITIES:
            if call.integer(0) != _ONE_PROCESS[call.name]:
                raise kernel.error(errno.EPERM)
            processes.require_own(call.integer(1))
        else:
            return shared_memory.link_or_unlink(call, self._orders["shared_memory"])
        return PROCEED
