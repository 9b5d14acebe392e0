"""A real Gitea on loopback, with SQLite, that reaches for nothing outside."""

import os
import socket
import subprocess
from contextlib import suppress
from itertools import count

import httpx2

from tests.support.needs import GITEA
from tests.support.world import clean_env, until

PASSWORD = "a-password-for-tests"
# Pages of two, so that every list has several.
_SETTINGS = """I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[api]
MAX_RESPONSE_ITEMS = 2
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$20
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    """`owner` owns the repositories. `bot`, whose token Pizarra gets, and `writer` may write to them."""

    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url, self._numbers = f"http://127.0.0.1:{port}", count(1)
        (folder / "app.ini").write_text(_SETTINGS.format(folder=folder, port=port))
        command, env = [GITEA, "--config", folder / "app.ini"], clean_env(folder)
        owner = ["--admin", "--username", "owner", "--password", PASSWORD, "--email", "owner@example.com"]
        for words in (["migrate"], ["admin", "user", "create", *owner, "--must-change-password=false"]):
            subprocess.run([*command, *words], env=env, cwd=folder, check=True, capture_output=True)
        with (folder / "output").open("w") as log:
            self.process = subprocess.Popen([*command, "web"], env=env, cwd=folder, stdout=log, stderr=log)
        self._client = httpx2.Client(base_url=f"{self.url}/api/v1", trust_env=False, timeout=60)
        until(self._answers)
        for name in ("bot", "writer", "reader"):
            self.add_user(name)
        self.token = self.new_token("bot")

    def _answers(self):
        assert self.process.poll() is None
        with suppress(httpx2.TransportError):
            return self._client.get("/version").is_success

    def call(self, method, path, user="owner", **body):
        reply = self._client.request(method, path, auth=(user, PASSWORD), json=body or None)
        assert reply.is_success, f"{reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def add_user(self, name):
        account = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
        self.call("POST", "/admin/users", must_change_password=False, **account)

    def new_token(self, user, *scopes):
        scopes = ["write:repository", "write:issue", *scopes]
        return self.call("POST", f"/users/{user}/tokens", user, name=os.urandom(4).hex(), scopes=scopes)[
            "sha1"
        ]

    def host(self, world):
        """Puts the world's repository here, as its `origin`."""
        name = f"repo{next(self._numbers)}"
        self.call("POST", "/user/repos", name=name, default_branch="main")
        for user, permission in (("bot", "write"), ("writer", "write"), ("reader", "read")):
            self.call("PUT", f"/repos/owner/{name}/collaborators/{user}", permission=permission)
        world.git("remote", "add", "origin", f"{self.url}/owner/{name}.git")
        world.env["GITEA_TOKEN"] = self.token
        repo = GiteaRepo(self, world, name)
        repo.push("main")
        # Gitea notices the first push a moment later, and answers 404 about pull requests until then.
        until(lambda: not repo.call("GET", "")["empty"])
        return repo

    def close(self):
        self.process.kill()
        self.process.wait()


class GiteaRepo:
    def __init__(self, gitea, world, name):
        self._gitea, self._world, self._path = gitea, world, f"/repos/owner/{name}"
        self.url = f"{gitea.url}/owner/{name}"
        self.git_url = self.url.replace("//", f"//writer:{PASSWORD}@")

    def call(self, method, path, user="owner", **body):
        return self._gitea.call(method, self._path + path, user, **body)

    def listed(self, path):
        pages = (self.call("GET", f"{path}{'&' if '?' in path else '?'}page={page}") for page in count(1))
        return [item for page in iter(lambda: next(pages), []) for item in page]

    def push(self, *refspecs):
        self._world.git("push", "-q", "--no-follow-tags", self.git_url, *refspecs)

    def refs(self):
        rows = (row.split() for row in self._world.git("ls-remote", "--refs", self.git_url).splitlines())
        return {name: commit for commit, name in rows if not name.startswith("refs/pull/")}

    def issue(self, title, body="", labels=()):
        return self.call("POST", "/issues", title=title, body=body, labels=list(labels))["number"]

    def label(self, name):
        return self.call("POST", "/labels", name=name, color="#112233")["id"]

    def comment(self, number, text, user="writer"):
        self.call("POST", f"/issues/{number}/comments", user, body=text)

    def said(self, number):
        """Pizarra's comments there."""
        comments = self.call("GET", f"/issues/{number}/comments")
        return [comment["body"] for comment in comments if comment["user"]["login"] == "bot"]

    def pulls(self):
        return self.listed("/pulls?state=all")[::-1]
