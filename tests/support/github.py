"""A loopback stand-in for a GitHub Enterprise server, with real git behind it.

Each request's query and body, and each reply, is checked against githubkit, which is generated from
GitHub's published OpenAPI description. Its GraphQL calls have no such check.
"""

import base64
import inspect
import json
import re
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

import githubkit
from githubkit_schemas.latest import models

TOKEN = "ghp_" + "Dummy0Token1" * 3
_PAGE = 2
_CLIENT = githubkit.GitHub(base_url="http://127.0.0.1:1")
_REPO = "/api/v3/repos/acme/shop"
# Our handler, githubkit's method for the same operation, and the models of the body and the reply.
_ROUTES = {
    "GET /issues": "list_issues issues.list_for_repo - Issue",
    "GET /issues/N": "get_issue issues.get - Issue",
    "GET /issues/N/events": "events_on issues.list_events - LabeledIssueEvent",
    "GET /issues/comments": "all_comments issues.list_comments_for_repo - IssueComment",
    "GET /issues/N/comments": "comments_on issues.list_comments - IssueComment",
    "POST /issues/N/comments": "comment issues.create_comment IssuesIssueNumberComments IssueComment",
    "GET /collaborators/(.+)/permission": (
        "permission repos.get_collaborator_permission_level - RepositoryCollaboratorPermission"
    ),
    "GET /pulls": "list_pulls pulls.list - PullRequestSimple",
    "POST /pulls": "open_pull pulls.create Pulls PullRequest",
    "GET /pulls/N": "get_pull pulls.get - PullRequest",
    "GET /pulls/N/reviews": "reviews_on pulls.list_reviews - PullRequestReview",
    "POST /pulls/N/reviews": "review pulls.create_review PullsPullNumberReviews PullRequestReview",
    "GET /pulls/N/comments": "line_comments_on pulls.list_review_comments - PullRequestReviewComment",
    "POST /pulls/N/comments/N/replies": (
        "reply pulls.create_reply_for_review_comment PullsPullNumberCommentsCommentIdReplies "
        "PullRequestReviewComment"
    ),
    "GET /commits/(.+)/statuses": "statuses_of repos.list_commit_statuses_for_ref - Status",
    "GET /commits/(.+)/check-runs": (
        "check_runs_of checks.list_for_ref - ReposOwnerRepoCommitsRefCheckRunsGetResponse200"
    ),
    "GET /actions/jobs/N/logs": "job_log actions.download_job_logs_for_workflow_run - -",
    "GET /api/v3/user": "me users.get_authenticated - PublicUser",
}


class HttpError(Exception):
    def __init__(self, status, message="no", headers=None):
        self.reply = (status, {"message": message}, headers or {})


class GitHubServer(ThreadingHTTPServer):
    """`before(asked)` may raise an HttpError. `after(asked)` runs once a request has had its effect."""

    daemon_threads = True

    def __init__(self, world):
        super().__init__(("127.0.0.1", 0), _GitHubHandler)
        self.site = f"http://127.0.0.1:{self.server_port}"
        self.world, self.bare = world, world.folder / "github" / "acme" / "shop.git"
        self.issues, self.pulls, self.comments, self.reviews, self.line_comments = {}, {}, [], [], []
        self.events, self.edits = {}, {}
        self.asked, self.rejected = [], []
        self.statuses, self.check_runs, self.log_url = {}, {}, None
        self.before = self.after = lambda asked: None
        self._ids, self._numbers = count(1000), count(1)
        world.git("clone", "-q", "--bare", world.repo, self.bare)
        world.git("config", "http.receivepack", "true", repo=self.bare)
        world.git("remote", "add", "origin", f"{self.site}/acme/shop.git")
        world.env["GITHUB_TOKEN"] = TOKEN
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def refs(self):
        listing = self.world.git("for-each-ref", "--format=%(refname:short) %(objectname)", repo=self.bare)
        return dict(row.split() for row in listing.splitlines())

    def issue(self, title, body=None, labels=(), **more):
        number = next(self._numbers)
        self.issues[number] = {"number": number, "title": title, "body": body, "state": "open"}
        self.issues[number] |= {"user": {"login": "writer"}} | more
        self.issues[number] |= {"labels": [{"name": name} for name in labels]}
        return number

    def label(self, number, name):
        self.issues[number]["labels"] = [{"name": name}]
        event = {"id": next(self._ids), "event": "labeled", "label": {"name": name}, "created_at": _now()}
        self.events.setdefault(number, []).append(event)

    def events_on(self, number):
        return self.events.get(number, [])

    def said(self, number):
        return [one["body"] for one in self.comments_on(number) if one["user"]["login"] == "bot"]

    def me(self):
        return {"login": "bot"}

    def list_issues(self, state, labels):
        return [one for one in reversed(self.issues.values()) if {"name": labels} in one["labels"]]

    def get_issue(self, number):
        if number not in self.issues:
            raise HttpError(404, "Not Found")
        return self.issues[number]

    def all_comments(self, since):
        return [one for one in self.comments if one["updated_at"] >= since]

    def comments_on(self, number):
        return [one for one in self.comments if one["issue_url"].endswith(f"/{number}")]

    def comment(self, number, body, user="bot"):
        if len(body) > 65_536:
            raise HttpError(422, "Body is too long")
        where = {"issue_url": f"{self.site}{_REPO}/issues/{number}"}
        self.comments.append(self._written(body, user) | where | {"updated_at": _now()})
        return self.comments[-1]

    def permission(self, login):
        level = "write" if login in ("bot", "writer") else "read"
        return {"permission": level, "role_name": level}

    def list_pulls(self, state, head=None):
        found = (self.get_pull(number) for number in reversed(self.pulls))
        if head is None:
            return [pull for pull in found if pull["state"] == state]
        return [pull for pull in found if f"acme:{pull['head']['ref']}" == head]

    def open_pull(self, head, base, title, body, draft=False):
        if not {head, base} <= self.refs().keys() or any(p["head"] == head for p in self.pulls.values()):
            raise HttpError(422, "Validation Failed")
        number = self.issue(title, body, pull_request={})
        self.pulls[number] = {"head": head, "base": base, "draft": draft, "created_at": _now()}
        return self.get_pull(number)

    def get_pull(self, number):
        pull, refs = self.pulls[number], self.refs()
        ends = {
            end: {"ref": pull[end], "sha": refs[pull[end]], "repo": {"full_name": "acme/shop"}}
            for end in ("head", "base")
        }
        named = {"node_id": f"PR_{number}", "html_url": f"{self.site}/acme/shop/pull/{number}"}
        return (
            {
                name: self.issues[number][name]
                for name in ("number", "title", "body", "state", "user", "labels")
            }
            | pull
            | ends
            | named
        )

    def reviews_on(self, number):
        return self.reviews

    def line_comments_on(self, number):
        return self.line_comments

    def review(self, number, commit_id, event, body, comments, user="bot"):
        assert event == "COMMENT" and commit_id == self.get_pull(number)["head"]["sha"]
        self.line_comments += [one | self._written(one["body"], user) for one in comments]
        self.reviews.append(self._written(body, user) | {"state": "COMMENTED"})
        return self.reviews[-1]

    def reply(self, number, first, body):
        self.line_comments.append(self._written(body, "bot") | {"in_reply_to_id": first})
        return self.line_comments[-1]

    def statuses_of(self, commit):
        return self.statuses.get(commit, [])

    def check_runs_of(self, commit, filter):
        runs = self.check_runs.get(commit, [])
        return {"total_count": len(runs), "check_runs": runs}

    def job_log(self, job):
        raise HttpError(302, headers={"Location": self.log_url})

    def _written(self, body, user):
        return {"id": next(self._ids), "body": body, "user": {"login": user}}


class _GitHubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = f"{self.command} {url.path.removeprefix(_REPO)}"
        self.server.asked.append(asked)
        try:
            self.server.before(asked)
            if url.path.startswith("/api/"):
                status, content, headers = self._api(
                    asked, dict(parse_qsl(url.query)), json.loads(body or "{}")
                )
            else:
                status, content, headers = self._git(url, body)
            self.server.after(asked)
        except HttpError as error:
            status, content, headers = error.reply
        except Exception as error:
            self.server.rejected.append(f"{asked}: {error!r}")
            status, content, headers = 400, {"message": repr(error)}, {}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def _api(self, asked, query, body):
        if self.headers["Authorization"] not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
            raise HttpError(401, "Bad credentials")
        if asked == "POST /api/graphql" and "userContentEdits" in body["query"]:
            edits = {"nodes": self.server.edits.get(body["variables"]["number"], [])}
            return 200, {"data": {"repository": {"issue": {"userContentEdits": edits}}}}, {}
        if asked == "POST /api/graphql":
            assert "convertPullRequestToDraft(input: {pullRequestId: $id})" in body["query"]
            self.server.pulls[int(body["variables"]["id"].removeprefix("PR_"))]["draft"] = True
            return 200, {"data": {}}, {}
        matches = {route: re.fullmatch(path.replace("N", r"(\d+)"), asked) for path, route in _ROUTES.items()}
        [(route, found)] = [(route, found) for route, found in matches.items() if found]
        handler, operation, body_model, reply_model = route.split()
        group, _, method = operation.partition(".")
        known = inspect.signature(getattr(getattr(_CLIENT.rest, group), method)).parameters
        assert query.keys() <= {name.removesuffix("_") for name in known}
        if self.command == "POST":
            parsed = getattr(models, f"ReposOwnerRepo{body_model}PostBody").model_validate(body)
            assert parsed.model_dump(by_alias=True, exclude_unset=True) == body
        page, _ = int(query.pop("page", 1)), query.pop("per_page", None)
        words = [int(word) if word.isdigit() else word for word in found.groups()]
        result = getattr(self.server, handler)(*words, **query, **body)
        if not isinstance(result, list):
            return 201 if body else 200, _whole(reply_model, result), {}
        # A link that leads nowhere: the client must not send the token where a reply points.
        link = {"Link": '<http://127.0.0.1:1/next>; rel="next"'} if len(result) > page * _PAGE else {}
        return 200, [_whole(reply_model, one) for one in result[(page - 1) * _PAGE : page * _PAGE]], link

    def _git(self, url, body):
        if (
            self.headers["Authorization"]
            != f"Basic {base64.b64encode(f'x-access-token:{TOKEN}'.encode()).decode()}"
        ):
            raise HttpError(401, headers={"WWW-Authenticate": "Basic"})
        env = self.server.world.env | {"GIT_PROJECT_ROOT": str(self.server.bare.parents[1])}
        env |= {"GIT_HTTP_EXPORT_ALL": "1", "REQUEST_METHOD": self.command, "PATH_INFO": url.path}
        env |= {"QUERY_STRING": url.query, "CONTENT_TYPE": self.headers.get("Content-Type", "")}
        env |= {"GIT_PROTOCOL": self.headers.get("Git-Protocol", "")}
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        return 200, content, dict(row.split(": ", 1) for row in head.decode().split("\r\n"))

    def log_message(self, *arguments):
        pass


def _now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


@cache
def _schema(model):
    return getattr(models, model).model_json_schema()


def _whole(model, given):
    """`given`, with a blank for each other field that the model requires."""
    reply = _filled(_schema(model), given, _schema(model).get("$defs", {}))
    getattr(models, model).model_validate(reply)
    return reply


def _filled(schema, given, known):
    if "$ref" in schema:
        return _filled(known[schema["$ref"].rpartition("/")[2]], given, known)
    if choices := schema.get("anyOf"):
        if given is None and {"type": "null"} in choices:
            return None
        objects = [one for one in choices if "$ref" in one or one.get("type") == "array"]
        return _filled((objects if isinstance(given, dict | list) else choices)[0], given, known)
    if schema.get("type") == "object":
        given, fields = given or {}, schema.get("properties", {})
        return {
            name: _filled(fields[name], given.get(name), known)
            for name in {*schema.get("required", ()), *given}
        }
    if schema.get("type") == "array":
        return [_filled(schema["items"], item, known) for item in given or ()]
    blanks = {"string": _now() if schema.get("format") == "date-time" else "", "integer": 1, "boolean": False}
    return (
        given
        if given is not None
        else schema.get("enum", [schema.get("const", blanks.get(schema.get("type")))])[0]
    )
