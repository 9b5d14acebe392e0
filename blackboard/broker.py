"""The queues on Celery and Redis, for agents on other hosts. The broker only wakes a worker and picks which.

An item stays on the board, as `KEY.offered` and then `KEY.taken`; a message just names it. No lock is used:
the rename lets one of two deliveries through, and a heartbeat on the file tells a live step from a lost one.
"""

import logging
import os
import queue
import re
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from celery import Celery, signals

from blackboard import atomic, heartbeat
from blackboard.board import Board
from blackboard.home import expanded
from blackboard.queues import BEAT_S, FileQueue, Handler, Pulse
from schemas import codec
from schemas.errors import PizarraError
from schemas.roles import AGENTS, Role
from schemas.work import WorkItem

log = logging.getLogger("pizarra")

TASK = "pizarra.step"
_KEY = re.compile(r"[A-Za-z0-9][\w-]{0,79}\.\d{1,20}", re.ASCII)
_REFILL_S = 2.0


class CeleryQueue(FileQueue):
    # Results come from other hosts, which raise no file events here.
    poll_s = 0.02

    def __init__(self, board: Board, url: str, slots: int) -> None:
        super().__init__(board)
        self._board = board
        self._url = url
        self._slots = threading.Semaphore(slots)
        self.app = _application(url)
        if _is_unverified(url):
            log.warning("the broker is reached %s", protection(url))
        self._unsent: queue.SimpleQueue[Path] = queue.SimpleQueue()
        self._sender: threading.Thread | None = None

    def name(self, role: str) -> str:
        """Boards can share a Redis. Every host has the board at the same path."""
        return f"pizarra.{sha256(os.fsencode(self._board.root)).hexdigest()[:8]}.{role}"

    def put(self, role: Role, item: WorkItem) -> None:
        atomic.replace(self._path(item, "offered"), codec.dumps(item), sync=False)
        self._unsent.put(self._path(item, "offered"))
        if self._sender is None:
            # A thread, so that a broker that is down does not hold up the supervisor.
            self._sender = threading.Thread(target=self._send_for_ever, daemon=True)
            self._sender.start()

    def pulse(self, item: WorkItem) -> Pulse:
        if self._path(item, "offered").exists():
            return "queued"
        if (self.results_folder / f"{item.key}.json").exists():
            return "answered"
        return heartbeat.heartbeat(self._path(item, "taken"))

    def serve(self, role: Role, handler: Handler, beat: Callable[[], None]) -> NoReturn:
        def take(*arguments: object, **named: object) -> None:
            key = arguments[0] if len(arguments) == 1 and not named else None
            if isinstance(key, str) and _KEY.fullmatch(key):
                self._take(self._root / role / f"{key}.offered", handler)
            else:
                log.error("the %s agent dropped a message that names no work item", role)

        self.app.set_default()
        self.app.task(name=TASK, shared=False, lazy=False)(take)
        self._slots.acquire()
        threading.Thread(target=self._beat_for_ever, args=(role, beat), daemon=True).start()
        options = {f"without_{part}": True for part in ("gossip", "mingle", "heartbeat")}
        worker = self.app.WorkController(pool_cls="solo", queues=[self.name(role)], **options)
        worker.start()
        raise PizarraError(f"the Celery worker of the {role} agent stopped")

    def check(self) -> None:
        """Raises PizarraError unless the broker answers."""
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception as error:  # Kombu raises its own errors and those of its Redis client.
            raise PizarraError(self._trouble(error)) from None

    def _take(self, offered: Path, handler: Handler) -> None:
        try:
            taken = offered.rename(offered.with_suffix(".taken"))
        except FileNotFoundError:
            return  # Withdrawn, or delivered twice.
        self._start(taken, handler, self._slots.release)
        # While this waits, the worker fetches no message, so that another can have it.
        self._slots.acquire()

    def _beat_for_ever(self, role: Role, beat: Callable[[], None]) -> None:
        while True:
            beat()
            self._touch_held()
            with suppress(OSError):
                heartbeat.announce(self._board, role)
            time.sleep(BEAT_S)

    def _send_for_ever(self) -> None:
        refill_at, down = time.monotonic() + _REFILL_S, False
        while True:
            try:
                if (wait_s := refill_at - time.monotonic()) <= 0:
                    refill_at = time.monotonic() + _REFILL_S
                    sent = self._refill()
                else:
                    sent = self._send(self._unsent.get(timeout=wait_s))
                if down and sent:
                    down = False
                    log.info("the broker answers again")
            except queue.Empty:
                continue
            except Exception as error:
                if not down:
                    log.error("%s; steps wait until it does", self._trouble(error))
                down = True

    def _send(self, offered: Path) -> bool:
        self.app.send_task(TASK, [offered.stem], queue=self.name(offered.parent.name), retry=False)
        return True

    def _refill(self) -> bool:
        """An item that waits while its queue is empty has lost its message, to a restart or a kill."""
        sent = False
        for role in AGENTS:
            if waiting := sorted((self._root / role).glob("*.offered")):
                with self.app.connection_for_write() as connection:
                    connection.ensure_connection(max_retries=0)
                    queued = connection.default_channel.queue_declare(self.name(role)).message_count
                for offered in [] if queued else waiting:
                    sent = self._send(offered)
        return sent

    def _trouble(self, error: Exception) -> str:
        address, said = urlsplit(self._url), str(error)
        for secret in {address.password or "", unquote(address.password or "")} - {""}:
            said = said.replace(secret, "[password]")
        broker = f"the broker at {address.netloc.rpartition('@')[2]}"
        if "CERTIFICATE_VERIFY_FAILED" in said:
            advice = "for a private CA, end the URL with ?ssl_ca_certs=/path/to/ca.pem"
            return f"{broker} does not show a certificate that can be trusted ({said}); {advice}"
        return f"{broker} does not answer ({said})"


def _application(url: str) -> Any:
    # Celery lets these override any setting, and they belong to the user's own projects.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    signals.setup_logging.connect(_leave_logging_alone)
    for name in ("celery", "kombu"):
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
    warnings.filterwarnings("ignore", module="celery|kombu")
    app = Celery("pizarra", broker=_verifying(url), set_as_current=False, fixups=[])
    app.conf.update(
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,
        task_acks_late=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            "socket_connect_timeout": 5,
            "socket_timeout": 10,
            "socket_keepalive": True,
        },
    )
    return app


def _verifying(url: str) -> str:
    """Kombu checks no certificate unless the URL asks for it, nor if it does not know the word there."""
    address = urlsplit(url)
    if address.scheme != "rediss":
        return url
    options = dict(parse_qsl(address.query))
    options["ssl_cert_reqs"] = "none" if _is_unverified(url) else "required"
    for name in options.keys() & {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}:
        if not (path := expanded(options[name])).is_file():
            raise PizarraError(f"broker: {name} names {path}, which is not a file")
        options[name] = str(path)
    return address._replace(query=urlencode(options)).geturl()


def _is_unverified(url: str) -> bool:
    asked = dict(parse_qsl(urlsplit(url).query)).get("ssl_cert_reqs", "")
    return asked.lower() in ("none", "cert_none")


def protection(url: str) -> str:
    """How the connection is guarded, for `doctor`."""
    address = urlsplit(url)
    if address.scheme != "rediss":
        return "without TLS"
    if _is_unverified(url):
        return "over TLS, but its certificate is NOT checked, because the URL says ssl_cert_reqs=none"
    if dict(parse_qsl(address.query)).get("ssl_check_hostname", "").lower() == "false":
        return "over TLS, but the name in its certificate is NOT checked, as the URL asks"
    return "over TLS, with a verified certificate"


def _leave_logging_alone(**details: object) -> None:
    """With a receiver on that signal, Celery sets up no logging of its own."""
