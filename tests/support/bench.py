"""Drives the workspace and the verifier in this process, on a world's repository and board."""

import pytest

from agents.roles import verifier
from agents.runtime.step import Step
from blackboard import artifacts
from blackboard.board import open_board
from blackboard.config import load_config
from pizarra.tasks import settings
from schemas.base import Work
from schemas.inbox import Task
from schemas.outcomes import Planned
from schemas.work import BaselineItem, BuildItem, ProbeItem, VerifyItem
from tests.support.needs import needs
from workspace.git import repository
from workspace.git.authority import Writable
from workspace.git.draft import Draft
from workspace.git.store import Store
from workspace.runners.suite import Suite
from workspace.sandbox import bubblewrap, landlock, seatbelt
from workspace.sandbox.checkout import Sandbox

PYTEST = "python3 -m pytest -q"
HAS_SANDBOX = bubblewrap.works() or landlock.works() or seatbelt.works()
needs_sandbox = needs("a sandbox", HAS_SANDBOX)
needs_bubblewrap = needs("bubblewrap", bubblewrap.works())
both_ways = pytest.mark.parametrize("mode", [pytest.param("required", marks=needs_sandbox), "off"])


class Bench:
    def __init__(self, world):
        self.world = world
        self.board = open_board(world.board)

    @property
    def store(self):
        return Store(self.board.work, self.world.repo)

    @property
    def base(self):
        return self.store.copy_commit(repository.resolve_base(self.world.repo, "HEAD"))

    def use(self, files, name="project"):
        """Moves to a new repository that holds `files`."""
        self.world.repo = self.world.make_repo(name, files)
        return self.world.repo

    def draft(self, *writable):
        return Draft(self.store, self.base, Writable(writable))

    def edited(self, files):
        draft = self.draft(*files)
        for path, text in files.items():
            if draft.text(path) != text or not text:
                draft.write(path, text)
        return draft.tree()

    def policy(self, command=None, folder=""):
        return settings.test_policy(load_config(self.board), self.world.repo, command, folder)

    def suite(self, check=lambda: None):
        return Suite(
            Sandbox(
                self.board, self.store, self.world.git("rev-parse", "HEAD"), self.policy(), "bench", check
            )
        )

    def run(self, command, edits=None):
        return self.suite().run(self.edited(edits or {}), command)

    def step(self, edits, test=None, test_files=(), allow=(), folder=""):
        """A step after the baseline and these edits. `test` is the task's own command."""
        request = artifacts.save(self.board, "fix", "task.json", Task(task="Do it.", test=test, allow=allow))
        shared = {
            "task_id": "fix",
            "step": 1,
            "attempt": 1,
            "work": Work("verify"),
            "repo": str(self.world.repo),
            "base": repository.resolve_base(self.world.repo, "HEAD"),
            "lang": "en",
            "request": request,
            "tests": self.policy(test, folder),
        }
        shared["baselined"] = verifier.baseline(self._step(BaselineItem(**shared, is_integration=False)))
        shared["change"] = self._step(BuildItem(**shared, change=None)).change(self.edited(edits))
        shared["planned"] = Planned(request, tuple(edits), tuple(test_files))
        probed = None
        if test_files:
            probed = verifier.probe(self._step(ProbeItem(**shared)))
        return self._step(VerifyItem(**shared, probed=probed))

    def verify(self, edits, test=None, **options):
        return verifier.verify(self.step(edits, test, **options))

    def log(self, verified):
        return artifacts.read_text(self.board, verified.run.log)

    def program(self, name, script):
        """Puts a shell script on the PATH of the commands that the world runs."""
        folder = self.world.folder / "programs"
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        self.world.env["PATH"] = f"{folder}:{self.world.env['PATH']}"

    def _step(self, item):
        return Step(self.board, item, lambda: True)
