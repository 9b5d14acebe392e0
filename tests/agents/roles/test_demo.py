"""The builder's demo is run on the base and on the change, is shown, and decides nothing."""

import re
from dataclasses import replace as changed

import pytest
from msgspec.structs import replace
from starlette.testclient import TestClient

from agents.model.structured import read_reply, reply_schema
from agents.runtime.demo import with_demo
from blackboard import artifacts
from pizarra import garbage
from pizarra.audit import bundle
from pizarra.audit.check import check_task
from pizarra.audit.replay import replay
from pizarra.flow import lifecycle
from pizarra.flow.steps import Ask
from pizarra.reports import notices
from pizarra.tasks.assurance import assurance_of
from pizarra.tasks.demos import demos_of
from pizarra.tasks.record import TaskRecord
from pizarra.ui.terminal.screen import Report, open_console
from pizarra.ui.web.server import application
from pizarra.ui.web.site import Site
from schemas import replies
from schemas.outcomes import Built, GuardedEdit, NewFindings, Verified
from tests.support import script
from tests.support.api import final, use
from tests.support.bench import needs_sandbox

pytestmark = needs_sandbox
# A picture of one pixel, whose shade is the sum.
DEMO = """python3 -S - <<'END'
import calc, os, struct, zlib
def chunk(data): return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))
head, row = struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0), zlib.compress(bytes([0, calc.add(2, 3) % 256]))
parts = map(chunk, (b"IHDR" + head, b"IDAT" + row, b"IEND"))
open(os.environ["PIZARRA_SHOW"] + "/sum.png", "wb").write(b"\\x89PNG\\r\\n\\x1a\\n" + b"".join(parts))
print("<b>sum</b>", calc.add(2, 3), open("calc.py").read().count("#"))
open("calc.py", "a").write("spoilt")
raise SystemExit(3)
END"""


def demo_of(bench, command, **policy):
    step = bench.step({"calc.py": script.FIXED}, "true")
    item = replace(step.item, demo=command, tests=replace(step.item.tests, **policy))
    verified = Verified(item.change, "untested")
    shown = with_demo(changed(step, item=item), verified)
    assert replace(shown, demo=None) == verified
    return shown.demo


def test_only_the_builders_reply_has_a_demo_and_it_may_be_missing():
    assert read_reply(replies.WorkReport, '{"summary": "", "blocker": null}').demo is None
    assert "demo" in reply_schema(replies.WorkReport)["required"]
    assert "demo" not in reply_schema(replies.TesterReport)["properties"]


def test_a_server_left_behind_holds_nothing_up_and_the_output_is_masked_and_clipped(bench):
    token = "ghp_" + "k3Jx9QmZ7bVt2LwN8cRy5HsD4fGp6AeU1oTi"
    demo = demo_of(bench, f"sleep 987.6 & seq 6000; echo {token}; echo text > $PIZARRA_SHOW/a.txt")
    log = artifacts.read_text(bench.board, demo.after.log)
    assert (demo.after.ending, demo.after.code, demo.same) == ("exited", 0, True)
    assert "characters left out" in log and log.endswith("[secret]\n") and token not in demo.command
    assert demo.after.left_out[0].startswith("a.txt: ")
    assert not bench.world.running("sleep")


@pytest.mark.parametrize(
    ("command", "policy", "ending"),
    [
        ("sleep 60", {"timeout_s": 0.2}, "timeout"),
        ("echo \0", {}, "cannot_start"),
        ("echo never", {"prepare": "false"}, "cannot_start"),
        ("echo bare", {"sandbox": "off"}, "no_sandbox"),
    ],
)
def test_a_demo_is_shown_as_it_ended(bench, command, policy, ending):
    demo = demo_of(bench, command, **policy)
    assert (demo.before.ending, demo.after.ending) == (ending, ending)
    assert demo.same == (ending == "timeout")


def test_work_that_goes_back_gets_no_demo(bench):
    step = bench.step({"calc.py": script.FIXED}, "true")
    step = changed(step, item=replace(step.item, demo="true"))
    failed = Verified(step.item.change, "failed")
    faulted = Verified(step.item.change, "passed", findings=(NewFindings("lint", ("bad",), ()),))
    assert [with_demo(step, one).demo for one in (failed, faulted)] == [None, None]


def test_a_corrected_change_arrives_with_its_before_and_after(world, bench):
    def builds(text, demo):
        edit = use("write_file", path="calc.py", content=text)
        return script.turns(edit, final(summary="Done.", blocker=None, demo=demo))

    seen = []

    def reviews(request):
        seen.append(request)
        return script.APPROVE if request.number else script.reject()

    delivered = script.FIXED + "# Mended.\n"
    world.roles["builder"] = script.in_turn(builds(script.FIXED, DEMO), builds(delivered, " "))
    world.roles["reviewer"] = reviews
    world.configure(unproven_timeout_s=0)
    world.submit()
    world.run()

    task, report = check_task(bench.board, "fix"), world.report()
    assert world.delivered("calc.py") == delivered.encode()
    assert world.status()["tests"] == "passed"
    for text in (report, notices.for_forge(task), seen[-1].prompt):
        assert text.index("<b>sum</b> -1 0") < text.index("<b>sum</b> 5 1")
        assert "exit code 3" in text and "not a test" in text and "are the same" not in text
    assert "![" not in notices.for_forge(task) and "tasks/fix/artifacts/" in notices.for_forge(task)

    asked = notices.question(task, Ask("approval", edits=(GuardedEdit("test_calc.py", None, "deleted"),)))
    assert "<b>sum</b> 5 1" in asked

    links = re.findall(r"!\[\w+\]\((.+?)\)", report)
    pictures = [(bench.board.outbox / link).read_bytes() for link in links]
    assert len(set(pictures)) == 2 and [data for _, data in seen[-1].images] == pictures
    console = open_console()
    with console.capture() as shown:
        console.print(Report(report))
    assert re.search(r"sum\.png +Before +After", shown.get())

    client = TestClient(application(Site(bench.board, "token", None), 80), base_url="http://127.0.0.1")
    page = client.get("/tasks/fix?token=token").text
    assert "&lt;b&gt;sum&lt;/b&gt; 5 1" in page
    served = [client.get(address) for address in re.findall('<img src="(/tasks/.+?)"', page)]
    assert [(one.headers["content-type"], one.content) for one in served] == [
        ("image/png", data) for data in pictures
    ]

    garbage.free(garbage.strays(bench.board))
    replay(task)
    bundle.export([task], world.folder / "fix.zip")
    with bundle.opened(world.folder / "fix.zip") as unpacked:
        assert [(unpacked.root / link.removeprefix("../")).read_bytes() for link in links] == pictures

    # Between the correction and its verification, the earlier tree's demo is not shown.
    entries = task.trail.entries
    last_build = max(number for number, entry in enumerate(entries, 1) if isinstance(entry.event, Built))
    earlier = TaskRecord.load(bench.board, "fix")
    earlier.state, earlier.trail.entries = lifecycle.state_of(entries[:last_build]), entries[:last_build]
    assert earlier.state.verified.demo and not demos_of(assurance_of(earlier))
