"""A Redis server on loopback, with a password and no persistence."""

import socket
import subprocess
from contextlib import suppress

from tests.support.world import until

PASSWORD = "a-password-for-tests"


class Redis:
    def __init__(self, tls=None):
        """`tls` is a certificate and its key."""
        self.tls = tls
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"{'rediss' if tls else 'redis'}://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD, "--save", ""]
        if self.tls:
            options += ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            options += ["--tls-cert-file", str(self.tls[0]), "--tls-key-file", str(self.tls[1])]
        self.process = subprocess.Popen(["redis-server", *options], cwd="/", stdout=subprocess.DEVNULL)
        until(self.answers)

    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        self.process.kill()
        self.process.wait()
