"""A user's machine in a folder: a home, a repository, a board, and Pizarra as real processes."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import psutil
import tomlkit

from tests.support import script
from tests.support.api import KEY, Api
from tests.support.preloaded import Forked

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-P", "-m", "pizarra"]
_DROPPED = ("ANTHROPIC_", "OPENAI_", "CLAUDE", "PIZARRA_", "GIT_", "XDG_", "PYTHON", "PYTEST_", "VIRTUAL_ENV")
_DROPPED += ("GITHUB_", "GH_", "GITEA_")


def clean_env(home):
    env = {name: value for name, value in os.environ.items() if not name.startswith(_DROPPED)}
    path = f"{Path(sys.executable).parent}:{env['PATH']}"
    return env | {"HOME": str(home), "PATH": path, "GIT_CONFIG_NOSYSTEM": "1", "NO_PROXY": "127.0.0.1"}


def until(condition, seconds=90):
    """The first true value of `condition()`. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.03)
    return value


def snapshot(folder, leave_out=()):
    paths = (path for path in folder.rglob("*") if path.is_file())
    found = {str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_mode) for path in paths}
    return {name: value for name, value in found.items() if not name.startswith(leave_out)}


class World:
    # The address of a `preloaded` server. With none, as in the benchmarks, each process starts from nothing.
    preloaded = None
    # The programs of a `project_python`. With none, projects use Pizarra's own Python.
    project_python = None

    def __init__(self, folder):
        self.folder = folder
        self.home, self.board = folder / "home", folder / "board"
        self.home.mkdir()
        (self.board / "inbox").mkdir(parents=True)
        self.api = Api(script.happy_roles())
        self.roles = self.api.roles
        self.env = clean_env(self.home) | {"PIZARRA_BOARD": str(self.board), "PYTHONPATH": str(ROOT)}
        self.env |= {"ANTHROPIC_BASE_URL": self.api.url, "ANTHROPIC_API_KEY": KEY}
        if self.project_python:
            self.env["PATH"] = f"{self.project_python}:{self.env['PATH']}"
        self.command = COMMAND
        self.repo = self.make_repo("repo", script.FILES)
        self.started = []
        self._seen = set()

    def make_repo(self, name, files):
        repo = self.folder / name
        repo.mkdir()
        self.git("init", "-q", "-b", "main", repo=repo)
        self.git("config", "user.name", "Test User", repo=repo)
        self.git("config", "user.email", "user@example.com", repo=repo)
        self.commit(files, repo)
        return repo

    def commit(self, files, repo=None):
        write_files(repo or self.repo, files)
        self.git("add", "-A", repo=repo)
        self.git("commit", "-q", "--allow-empty", "-m", "Work", repo=repo)

    def git(self, *arguments, repo=None, raw=False):
        done = subprocess.run(["git", *arguments], cwd=repo or self.repo, env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout if raw else done.stdout.decode().strip()

    def configure(self, repo=None, **settings):
        """Replaces the config. `repo` holds the settings of this world's repository."""
        text = tomlkit.dumps(settings | ({"repos": {str(self.repo): repo}} if repo else {}))
        (self.board / ".config").write_text(text)
        (self.board / ".config").replace(self.board / "config.toml")

    def drop(self, name, content):
        (self.folder / "dropping").write_bytes(content.encode() if isinstance(content, str) else content)
        # Its times would hide a rename in the same tick as the write from a supervisor that starts later.
        os.utime(self.folder / "dropping", ns=((self.folder / "dropping").stat().st_mtime_ns - 1,) * 2)
        (self.folder / "dropping").rename(self.board / "inbox" / name)

    def submit(self, task_id="fix", task=script.REQUEST, **fields):
        """Drops a task that skips the gates. A field given as None is left out."""
        usual = {"id": task_id, "task": task, "skip_gates": True, "test": script.TEST_COMMAND}
        given = {name: value for name, value in (usual | fields).items() if value is not None}
        self.drop(f"{task_id}.json", json.dumps(given))
        return task_id

    def cli(self, *arguments, code=0, stdin="", cwd=None):
        """Runs a command and checks its exit code, unless `code` is None. `.output` joins both streams."""
        with TemporaryFile("w+") as typed, TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
            typed.write(stdin)
            typed.seek(0)
            done = self._spawn(arguments, cwd or self.repo, (typed, output, errors))
            try:
                done.wait(900)
            finally:
                done.kill()
            output.seek(0)
            errors.seek(0)
            done.stdout, done.stderr = output.read(), errors.read()
        done.output = done.stdout + done.stderr
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.output}"
        assert "Traceback (most" not in done.stderr, done.stderr
        return done

    def run(self, code=0):
        return self.cli("run", "--once", code=code)

    def start(self, *arguments):
        """A command in the background, by default a supervisor. `.log` is the file with its output."""
        log = self.folder / f"process-{len(self.started)}.log"
        with Path(os.devnull).open() as nothing, log.open("w") as output:
            process = self._spawn(arguments or ["run"], self.repo, (nothing, output, output))
        process.log = log
        self.started.append(process)
        return process

    def _spawn(self, arguments, cwd, files):
        words, streams = list(map(str, arguments)), [file.fileno() for file in files]
        if self.preloaded and self.command == COMMAND:
            return Forked(self.preloaded, "pizarra", words, cwd, self.env, streams)
        named = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
        return subprocess.Popen([*self.command, *words], cwd=cwd, env=self.env, **named)

    def status(self, task_id="fix"):
        return json.loads(self.cli("status", task_id, "--json").stdout)[0]

    def tasks(self):
        return json.loads(self.cli("status", "--all", "--json").stdout)

    def trail(self, task_id="fix"):
        paths = sorted((self.board / "tasks" / task_id / "trail").glob("[0-9]*.json"))
        return [json.loads(path.read_bytes()) for path in paths]

    def kinds(self, task_id="fix"):
        return [entry["kind"] for entry in self.trail(task_id)]

    def wait_for(self, kind, task_id="fix", times=1):
        until(lambda: self.kinds(task_id).count(kind) >= times)

    def report(self, task_id="fix"):
        return (self.board / "outbox" / f"{task_id}.md").read_text()

    def notice(self, task_id="fix"):
        return (self.board / "needs-you" / f"{task_id}.md").read_text()

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads/pizarra").split()

    def delivered(self, path, task_id="fix"):
        return self.git("show", f"pizarra/{task_id}:{path}", raw=True)

    def processes(self):
        """Those that work in this world's folder, and their descendants, even if orphaned since."""
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):  # Another test may work in a folder too deep to name.
                words = " ".join(process.cmdline())
                inside = Path(process.cwd()).is_relative_to(self.folder) or f"{self.folder}/" in words
                if (inside and process.pid != os.getpid()) or process.parent() in self._seen:
                    self._seen.add(process)
        self._seen = set(filter(is_alive, self._seen))
        return list(self._seen)

    def running(self, name):
        for process in self.processes():
            with suppress(psutil.Error):
                if process.name() == name:
                    return True
        return False

    def titled(self, start):
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += [process] * " ".join(process.cmdline()).startswith(start)
        return found

    def agent(self, role):
        return until(lambda: self.titled(f"pizarra agent {role} "))[0]

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
        self.api.close()


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
