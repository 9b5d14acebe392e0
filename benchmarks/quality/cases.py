"""The tasks, their repositories, and the judgement of a solution by tests that no model saw."""

import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from agents.runtime.prompting import fence
from workspace.git import repository
from workspace.sandbox import isolation
from workspace.sandbox.site import RunSite

TEST_COMMAND = "python3 -m unittest -v"
_RAISES = """

def raises(kind, function, *arguments):
    try:
        function(*arguments)
    except kind:
        return True
    return False
"""


@dataclass(frozen=True)
class Case:
    name: str
    request: str
    file: str
    code: str
    solution: list[str]
    visible: list[str]
    hidden: list[str]

    def files(self, code: str | None = None, with_hidden: bool = False) -> dict[str, str]:
        checks = self.visible + self.hidden * with_hidden
        head = f"import unittest\n\nfrom {Path(self.file).stem} import *\n" + _RAISES * (
            "raises" in str(checks)
        )
        tests = "".join(
            f"\n    def test_{n}(self):\n        {_assertion(c)}\n" for n, c in enumerate(checks, 1)
        )
        text = f"{head}\n\nclass Test(unittest.TestCase):{tests}"
        return {self.file: self.code if code is None else code, f"test_{self.file}": text}

    def make_repository(self, folder: Path) -> None:
        _write(folder, self.files())
        repository.create(folder)

    def passes(self, code: str, with_hidden: bool = True) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            place = RunSite(Path(folder), Path(folder, "repo"), Path(folder, "board"))
            _write(place.checkout, self.files(code, with_hidden))
            return isolation.run(TEST_COMMAND, place, "auto", 30, lambda: None).code == 0


def load_cases(collection: str) -> list[Case]:
    table = tomllib.loads(Path(__file__).with_name(f"{collection}.toml").read_text())
    return [Case(name, **fields) for name, fields in table.items()]


def shown(files: dict[str, str]) -> str:
    return "".join(f"Here is {name}:\n\n{fence(text, name)}\n\n" for name, text in files.items())


def _write(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def _assertion(check: str) -> str:
    got, equals, wanted = check.partition(" == ")
    return f"self.assertEqual({got}, {wanted})" if equals else f"self.assertTrue({check})"
