import os
import random
import shutil
from io import BytesIO

import pytest
from PIL import Image

from tests.support.bench import needs_sandbox
from tests.support.needs import needs
from workspace.sandbox import run_images
from workspace.sandbox.commands import run_on


def picture(kind="PNG", size=(40, 30)):
    out = BytesIO()
    Image.frombytes("RGB", size, random.Random(1).randbytes(size[0] * size[1] * 3)).save(out, kind)
    return out.getvalue()


def collect(folder):
    return run_images.collect(folder, lambda text: text.replace("hunter2222", "[PASSWORD]"))


def test_an_image_is_told_by_its_content_at_any_depth(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/a.png").write_bytes(picture("JPEG"))
    (tmp_path / "b\n").write_bytes(picture("WEBP"))
    (tmp_path / "hunter2222.gif").write_bytes(picture("GIF"))
    images, left_out = collect(tmp_path)
    assert [(image.name, image.media_type) for image in images] == [
        ("b?", "image/webp"),
        ("deep/a.png", "image/jpeg"),
        ("[PASSWORD].gif", "image/gif"),
    ]
    assert not left_out


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_bytes(picture()[:-300]), "damaged"),
        (lambda path: path.write_bytes(picture()[:-12]), "damaged"),
        (lambda path: path.write_bytes(picture()[:8] + b"junk"), "damaged"),
        (lambda path: path.write_bytes(picture("JPEG")[:-300]), "damaged"),
        (lambda path: path.write_bytes(picture(size=(8001, 1))), "8001x1 pixels"),
        (lambda path: path.write_bytes(picture() + bytes(4_000_000)), "3.75 MB"),
        (lambda path: path.write_bytes(picture() + b"hunter2222"), "granted variable"),
        (lambda path: path.write_bytes(picture("BMP")), "not a PNG"),
        (lambda path: path.write_text("<svg xmlns='http://www.w3.org/2000/svg'/>"), "SVG"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.symlink_to(path.parent), "symbolic link"),
        (os.mkfifo, "pipe"),
    ],
)
def test_what_cannot_be_shown_is_named_with_the_cause(tmp_path, make, cause):
    make(tmp_path / "shot.png")
    images, (line,) = collect(tmp_path)
    assert not images
    assert line.startswith("shot.png: ")
    assert cause in line


@pytest.mark.parametrize(("padding", "kept", "cause"), [(0, 10, "too many"), (3_000_000, 3, "10 MB")])
def test_a_run_shows_only_so_much(tmp_path, padding, kept, cause):
    for number in range(kept + 1):
        (tmp_path / f"{number:02}.png").write_bytes(picture() + bytes(padding))
    images, (line,) = collect(tmp_path)
    assert len(images) == kept
    assert line.startswith(f"{kept:02}.png")
    assert cause in line


@needs_sandbox
@needs("Chromium", bool(shutil.which("chromium")))
@pytest.mark.parametrize("fixture", ["bench", "no_bubblewrap"])
def test_a_screenshot_comes_back_and_is_no_edit(bench, request, fixture):
    request.getfixturevalue(fixture)
    draft = bench.draft("page.html")
    draft.write("page.html", "<body style='background: #0f0'><h1>Iniciar sesión</h1><button>Log in</button>")
    command = (
        'chromium --headless --no-sandbox --window-size=390,300 --screenshot="$PIZARRA_SHOW/a.png" page.html'
    )
    run = run_on(bench.suite().sandbox, draft, command)
    assert [image.name for image in run.finished.images] == ["a.png"], run.finished.output
    assert not run.kept
    assert not run.undone
    assert Image.open(BytesIO(run.finished.images[0].data)).convert("RGB").getpixel((2, 2)) == (0, 255, 0)
