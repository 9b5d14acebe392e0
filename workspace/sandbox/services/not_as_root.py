"""A script that runs a program which refuses to be root. It needs only the standard library.

In a user namespace that maps nobody, a process and its files both show as nobody's, and no right changes."""

import ctypes
import os
import sys

_CLONE_NEWUSER = 0x10000000

if __name__ == "__main__":
    if sys.platform != "linux" or ctypes.CDLL(None).unshare(_CLONE_NEWUSER):
        sys.exit(
            "PostgreSQL refuses to run as root, and this machine allows no user namespace to run it in. "
            "Run Pizarra as an ordinary user."
        )
    os.execv(sys.argv[1], sys.argv[1:])
