"""Whole boards on Celery. Each worker has a work folder of its own, as it would on another host."""

import threading

import psutil
import pytest

from tests.support import faults
from tests.support.needs import needs
from tests.support.redis import PASSWORD
from tests.support.world import snapshot, until

pytestmark = needs("redis-server")


def start_builder(world, name):
    worker = world.start("agent", "builder", "--slots", "2", "--work", world.folder / name)
    until(lambda: list(world.board.glob(f"queues/workers/builder@*.{worker.pid}")))
    return worker


def is_calling(worker, request):
    return any(link.laddr.port == request.port for link in psutil.Process(worker.pid).net_connections())


def assert_no_password(world):
    logs = "".join(process.log.read_text() for process in world.started)
    assert PASSWORD not in logs and "Traceback" not in logs
    assert not any(PASSWORD.encode() in data for data, _ in snapshot(world.board, "config.toml").values())


def test_a_hundred_tasks_outlast_a_killed_worker_and_a_restarted_broker(world, redis):
    world.configure(broker=redis.url, remote_roles=["builder"], stall_timeout_s=15)
    faults.inject(world, "no file events")
    workers = [start_builder(world, f"host{number}") for number in range(3)]
    builder, killed = world.roles["builder"], threading.Event()

    def kill_in_mid_step(request):
        if request.task == "task20" and not killed.is_set():
            killed.set()
            (holder,) = [w for w in workers if is_calling(w, request)]
            holder.kill()
        return builder(request)

    world.roles["builder"] = kill_in_mid_step
    ids = [world.submit(f"task{number}", test="true") for number in range(100)]
    supervisor = world.start()
    until(lambda: len(list(world.board.glob("outbox/*.md"))) >= 50, 900)
    redis.stop()
    until(lambda: "does not answer" in supervisor.log.read_text())
    redis.start()
    until(lambda: len(list(world.board.glob("tasks/*/trail/*-delivered.json"))) == 100, 900)
    faults.assert_each_delivered_once(world, ids)
    assert "crashed" in world.kinds("task20")
    assert all(list((world.folder / f"host{number}").glob("repos/*")) for number in range(3))
    assert_no_password(world)


def test_a_long_healthy_step_is_not_sent_again_and_caps_and_cancellation_hold(world, redis):
    world.configure(broker=redis.url, stall_timeout_s=6)
    world.submit("long", test="grep -q 'a + b' calc.py || sleep 10")
    world.submit("poor", budget_usd=0.01)
    world.submit("endless", test="tail -f calc.py")
    world.start()
    until(lambda: world.running("tail"))
    world.cli("cancel", "endless")
    until(lambda: not world.running("tail"))
    world.wait_for("delivered", "long")
    assert "crashed" not in world.kinds("long")
    assert world.status("poor")["reason"] == "budget"
    assert {request.task for request in world.api.seen} == {"long"}


def test_doctor_checks_the_broker_the_mount_and_the_workers(world, redis):
    world.configure(broker=redis.url, remote_roles=["builder"])
    assert "no worker for builder" in world.cli("doctor", code=1).stdout
    start_builder(world, "host")
    assert all(word in world.cli("doctor").stdout for word in ("broker", "mount", "builder@"))
    world.configure(broker=redis.url.replace(PASSWORD, f"{PASSWORD}-wrong"))
    for command in (["doctor"], ["agent", "builder"]):
        output = world.cli(*command, code=1).output
        assert "does not answer" in output and PASSWORD not in output
    assert_no_password(world)


@pytest.mark.parametrize("url", [f"amqp://:{PASSWORD}@host", f"redis://:{PASSWORD}/x@host", "redis://"])
def test_a_bad_broker_url_is_refused_without_being_shown(world, url):
    world.configure(broker=url)
    message = world.run(code=1).stderr
    assert "broker must be like" in message and PASSWORD not in message
