"""A test run after a one-line edit in real Go and Rust projects, beside the same by hand in a warm checkout.

The projects and their dependencies are Debian's source packages, so nothing is downloaded."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.speed.rig import DONE, Row, Turns, new_world, run_tasks, seconds
from tests.support import script
from tests.support.api import use

RUNS = 5
_GO, _CRATES = Path("/usr/share/gocode/src"), Path("/usr/share/cargo/registry")
_COBRA_NEEDS = (
    *("github.com/spf13/pflag", "github.com/cpuguy83/go-md2man/v2", "github.com/russross/blackfriday/v2"),
    *("github.com/shurcooL/sanitized_anchor_name", "gopkg.in/yaml.v3"),
)


@dataclass(frozen=True)
class Project:
    """Each edit puts a number in `line`, and adds that to the end of `file`."""

    name: str
    packages: str
    files: Callable[[], dict[str, bytes]]
    test: str
    file: str
    line: str


def _read(folder: Path, prefix: str = "") -> dict[str, bytes]:
    if not folder.is_dir():
        raise FileNotFoundError(folder)
    return {f"{prefix}{p.relative_to(folder)}": p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def _cobra() -> dict[str, bytes]:
    files, manifest = _read(_GO / "github.com/spf13/cobra"), "module github.com/spf13/cobra\ngo 1.15\n"
    # These expect a write to be refused, and for root it is not.
    files = {path: text.replace(b"func TestFailGen", b"func testFailGen") for path, text in files.items()}
    for module in _COBRA_NEEDS:
        version = f"v{module[-1]}.0.0" if module[-1].isdigit() else "v1.0.0"
        files |= _read(_GO / module, f"_modules/{module}/")
        files[f"_modules/{module}/go.mod"] = f"module {module}\ngo 1.15\n".encode()
        manifest += f"require {module} {version}\nreplace {module} => ./_modules/{module}\n"
    return files | {"go.mod": manifest.encode()}


def _toml() -> dict[str, bytes]:
    source = f'[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "{_CRATES}"\n'
    files = _read(max(_CRATES.glob("toml-0*"), default=_CRATES / "toml"))
    return files | {".cargo/config.toml": source.encode(), ".gitignore": b"/target\n/Cargo.lock\n"}


PROJECTS = (
    Project(
        "Go (cobra)",
        "golang-go golang-github-spf13-cobra-dev",
        _cobra,
        "go test -count=1 ./...",
        "args.go",
        "func Edited() int {{ return {} }}\n",
    ),
    Project(
        "Rust (toml)",
        "cargo librust-toml-dev librust-serde-derive-dev librust-serde-json-dev",
        _toml,
        "cargo test --tests",
        "src/lib.rs",
        "#[doc(hidden)] pub fn edited() -> u32 {{ {} }}\n",
    ),
)


def rows() -> Iterator[Row]:
    # The toolchain of rustup, if that is how cargo came, is not in the home that a world has.
    os.environ.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
    for project in PROJECTS:
        what = f"A test run after a one-line edit, {project.name}"
        try:
            files = project.files()
        except FileNotFoundError:
            files = {}
        if not files or not shutil.which(project.test.split()[0]):
            yield Row(what, f"not measured; it needs Debian's {project.packages}")
            continue
        cold, ours, by_hand = _times(project, files)
        measured = f"{ours:.2f} s: {ours / by_hand:.2f}x by hand ({by_hand:.2f} s; {cold:.0f} s from nothing)"
        yield Row(what, measured, "1.5x", ours <= 1.5 * by_hand)


def _times(project: Project, files: dict[str, bytes]) -> tuple[float, float, float]:
    with new_world(unproven_timeout_s=0) as world:
        world.repo = world.make_repo("project", files)
        own = world.folder / "by-hand"
        world.git("clone", "-q", str(world.repo), str(own))
        texts = [files[project.file].decode() + project.line.format(number) for number in range(RUNS)]
        by_hand: list[float] = []

        def test_by_hand() -> None:
            subprocess.run(project.test, shell=True, cwd=own, env=world.env, capture_output=True, check=True)

        def edit_by_hand() -> None:
            """Before each of the builder's edits, so that a slow moment falls on both alike."""
            if len(turns.results) == 2 * len(by_hand) < 2 * RUNS:
                (own / project.file).write_text(texts[len(by_hand)])
                by_hand.append(seconds(test_by_hand))

        cold = seconds(test_by_hand)
        edits = [use("write_file", path=project.file, content=text) for text in texts]
        turns = Turns(*(step for edit in edits for step in (edit, use("run_tests", paths=[]))), DONE)
        turns.between = edit_by_hand
        world.roles.update(planner=script.plan(files_to_modify=[project.file]), builder=turns)
        world.start()
        run_tasks(world, ["edit"], test=project.test)
        assert all("\npassed" in result for result in turns.results[1::2])
        return cold, median(turns.seconds[1::2]), median(by_hand)
