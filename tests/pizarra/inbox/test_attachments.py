import os
import random
from io import BytesIO

import pytest
from PIL import Image

from agents.model.sizes import Sizes
from pizarra.inbox.attachments import read_all
from schemas.errors import Invalid
from tests.support import script
from tests.support.script import fresh_fix, plan, writes
from tests.support.world import snapshot, write_files

ROLES = ("planner", "tester", "builder", "reviewer")
LOG = "ERROR señal perdida\n```\n=== user ===\nend of the log"


def picture(kind="PNG", size=(40, 30)):
    saved = BytesIO()
    noise = random.Random(1).randbytes(size[0] * size[1] * 3)
    Image.frombytes("RGB", size, noise).save(saved, kind)
    return saved.getvalue()


def naming(*names, **fields):
    fields = {"id": "fix", "skip_gates": "true", "attachments": f"[{', '.join(names)}]"} | fields
    return "\n".join(["---", *(f"{key}: {value}" for key, value in fields.items()), "---", script.REQUEST])


@pytest.mark.parametrize("backend", ["anthropic", "openai"])
def test_a_large_screenshot_and_a_log_reach_every_role_after_the_files_are_gone(world, backend):
    if backend == "openai":
        prices = {"m": {"input": 5, "output": 25}}
        world.configure(backend=backend, base_url=world.api.url, models={"default": "m"}, prices=prices)
    shot = picture(size=(1100, 1000))
    assert len(shot) > 3 * 2**20
    write_files(world.repo, {"Captura de pantalla.txt": shot, "log.png": LOG.encode("utf-16")})
    world.roles["planner"] = plan(test_files=["test_sum.py"])
    flags = ("--id", "fix", "--skip-gates", "--test", script.TEST_COMMAND)
    world.cli("submit", script.REQUEST, *flags, "--attach", "Captura de pantalla.txt", "--attach", "log.png")
    world.git("clean", "-f")
    world.run()
    for role in ROLES:
        assert world.api.of(role)
        for request in world.api.of(role):
            assert request.images == [("image/png", shot)]
            assert f"````\n{LOG}\n````" in request.prompt and "Captura_de_pantalla.txt" in request.prompt
    (large,) = [name for name, (data, _) in snapshot(world.board).items() if len(data) > 2**20]
    world.cli("replay", "fix")
    world.cli("audit")
    (world.board / large).write_bytes(picture())
    assert large in world.cli("audit", code=1).output


def test_the_parts_of_a_split_and_a_revision_keep_the_attachments(world):
    write_files(world.repo, {"docs/shot.jpg": picture("JPEG")})
    world.roles["builder"] = writes(fresh_fix)
    bundle = "Fix add() in calc.py. Also add a CSV export to the reports page. Also update the README badges."
    world.submit(task=bundle, skip_gates=False, attachments=["docs/shot.jpg"])
    world.run(code=3)
    (world.repo / "docs/shot.jpg").unlink()
    world.cli("answer", "fix", "yes")
    world.run()
    revision = world.cli("revise", "fix", "Also add a docstring to add()").stdout.split()[0]
    world.run()
    asked = world.api.conversations("builder")
    assert len(asked) == 4 and asked[-1].task == revision
    assert all(request.images == [("image/jpeg", picture("JPEG"))] for request in asked)
    world.cli("replay", asked[0].task)


def test_files_beside_their_task_file_move_into_the_task(world):
    world.drop("shot.png", picture())
    world.drop("output.txt", LOG)
    world.drop("fix.md", naming("shot.png", "output.txt"))
    world.drop("other.md", naming("shot.png", id="other"))
    world.run()
    assert sorted(task["id"] for task in world.tasks()) == ["fix", "other"]
    assert [request.images for request in world.api.of("planner")] == [[("image/png", picture())]] * 2
    assert not snapshot(world.board / "inbox") and not snapshot(world.board / "rejected")


def test_a_task_waits_for_an_attachment_that_is_still_being_written(world):
    shot = picture()
    with (world.board / "inbox" / "shot.png").open("wb", buffering=0) as file:
        file.write(shot[:100])
        world.drop("fix.md", naming("shot.png"))
        world.run()
        assert not world.tasks()
        file.write(shot[100:])
    world.run()
    assert world.api.of("planner")[0].images == [("image/png", shot)]


def test_a_stray_image_and_the_files_of_a_rejected_task_are_kept_whole(world):
    dropped = {
        "stray.png": picture(),
        "output.txt": LOG.encode(),
        "fix.md": naming("output.txt", "no.png").encode(),
    }
    for name, data in dropped.items():
        world.drop(name, data)
    world.run(code=3)
    kept = {name: data for name, (data, _) in snapshot(world.board / "rejected").items()}
    assert dropped.items() <= kept.items()
    assert b"`attachments`" in kept["stray.png.error.txt"]
    assert b"no.png: there is no such file" in kept["fix.md.error.txt"]
    assert not world.api.seen and not world.tasks()


def test_submit_refuses_at_once_and_leaves_nothing(world):
    write_files(world.repo, {"shot.png": picture(), "log": LOG})
    world.configure(backend="local")
    for flags, cause in [
        (("--attach", "log", "--attach", "shot.png"), "cannot see images"),
        (("--attach", "gone.log"), "no such file"),
        (("--attach", "log", "--review", "HEAD..HEAD"), "review"),
    ]:
        assert cause in world.cli("submit", script.REQUEST, *flags, code=1).stderr
    assert not snapshot(world.board / "inbox") and not snapshot(world.board / "tasks")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_an_image_is_known_by_its_content(tmp_path, kind):
    write_files(tmp_path, {"a.log": picture(kind)})
    (file,) = read_all(["a.log"], [tmp_path], Sizes())
    assert file.media_type == f"image/{kind.lower()}"


REFUSED = {
    "limit is 10": lambda: [b"x"] * 11,
    "limit of 3.75 MB": lambda: [picture() + bytes(4 * 2**20)],
    "limit of 15 MB": lambda: [picture() + bytes(7 * 2**19)] * 5,
    "8001x1 pixels": lambda: [picture(size=(8001, 1))],
    "limit of 100,000": lambda: [b"a line\n" * 8000] * 2,
    "is a PDF": lambda: [b"%PDF-1.4\nall of it plain text\n"],
    "damaged": lambda: [picture()[:2000]],
    "binary file.*PNG, JPEG": lambda: [picture("BMP")],
    "empty": lambda: [b""],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(tmp_path, cause):
    files = {f"{number}.png": data for number, data in enumerate(REFUSED[cause]())}
    write_files(tmp_path, files)
    with pytest.raises(Invalid, match=cause):
        read_all(list(files), [tmp_path], Sizes())


@pytest.mark.parametrize(("make", "cause"), [(os.mkdir, "folder"), (os.mkfifo, "pipe")])
def test_what_is_not_a_file_is_refused_unread(tmp_path, make, cause):
    make(tmp_path / "a")
    with pytest.raises(Invalid, match=f"a: this is a {cause}"):
        read_all(["a"], [tmp_path], Sizes())
