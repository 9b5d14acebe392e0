"""A loopback stand-in for the model providers. It checks each request; only the words are scripted."""

import base64
import json
import re
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support import clouds, responses_server, rules
from tests.support.chat_server import ChatServer

KEY = "sk-ant-dummy-0123456789-for-tests"
_OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


@dataclass
class Say:
    """A reply. `message` overrides fields of a chat completion's message.

    `fault` is "overloaded" (an error event before any content), "error" (one after it), "early" (a clean
    early end), "thinking" (an error event just after the thinking block opens) or "cut"."""

    text: str = ""
    tools: tuple = ()
    stop: str = ""
    fault: str = ""
    usage: dict = field(default_factory=dict)
    message: dict = field(default_factory=dict)


@dataclass
class Refuse:
    """An HTTP error. With the status 200, it is an error body where a reply should be."""

    status: int
    kind: str = "api_error"
    message: str = "no"
    headers: dict = field(default_factory=dict)


def final(**fields):
    return Say(json.dumps(fields))


def use(name, **arguments):
    return Say(tools=((name, arguments),))


@dataclass
class Seen:
    """A request. `number` counts the earlier ones of its role and task that opened a conversation."""

    role: str
    task: str
    body: dict
    number: int
    began: float
    port: int
    ended: float = 0

    @property
    def messages(self):
        if "input" in self.body:
            return responses_server.as_messages(self.body["input"])
        return self.body["messages"]

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def prompt(self):
        return next(block["text"] for block in self._opening if block["type"] == "text")

    @property
    def images(self):
        """The media type and the bytes of each image, in either provider's form."""
        found = []
        for block in rules.image_blocks(self.messages):
            if block["type"] == "image":
                found.append((block["source"]["media_type"], block["source"]["data"]))
            elif block["type"] == "image_url":
                found.append(re.fullmatch("data:(.+);base64,(.+)", block["image_url"]["url"]).groups())
        return [(media_type, base64.b64decode(data)) for media_type, data in found]

    @property
    def input_tokens(self):
        """An image is billed by its pixels, up to a cap, and not by its bytes."""
        images = [data for _, data in self.images]
        return (len(self.text) - sum(len(base64.b64encode(data)) for data in images)) // 4 + 4784 * len(
            images
        )

    @property
    def _opening(self):
        content = next(message for message in self.messages if message["role"] == "user")["content"]
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def turn(self):
        return sum(message["role"] == "assistant" for message in self.messages)

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def results(self):
        return [block for block in self.messages[-1]["content"] if block["type"] == "tool_result"]


class Api(ThreadingHTTPServer):
    """`roles` maps a role to a reply, or to a function from the request to one."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, roles):
        super().__init__(("127.0.0.1", 0), Handler)
        self.roles = roles
        self.key = KEY
        self.chat = ChatServer()
        # Claude's, in tokens.
        self.window = 1_000_000
        # The reply to every request, while it is set.
        self.outage = None
        # The words in which structured outputs are refused, the workspace that the key must name, and the
        # models that need data retention.
        self.no_schema = ""
        self.workspace = None
        self.retained = set()
        self.seen = []
        self.rejected = []
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def of(self, role):
        return [request for request in self.seen if request.role == role]

    def conversations(self, role):
        return [request for request in self.of(role) if request.turn == 0]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            self.rejected.append(repr(sys.exception()))

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        api, length = self.server, int(self.headers["content-length"])
        if len(raw := self.rfile.read(length)) < length:
            return  # The client was killed.
        path = urlsplit(self.path).path  # Through a proxy it is a whole URL.
        body, chat = json.loads(raw), path.endswith(("/chat/completions", "/v1/responses"))
        cloud, model = clouds.route(path)
        body |= {"model": model} if cloud else {}
        role, task = self.headers["x-pizarra-role"], self.headers["x-pizarra-task"]
        role = "probe" if task == "probe" else role
        with api.lock:
            earlier = sum(request.task == task for request in api.conversations(role))
            seen = Seen(role, task, body, earlier, time.monotonic(), self.client_address[1])
            seen.number -= bool(seen.turn)
            api.seen.append(seen)
        try:
            refusal = self.check_chat(seen) if chat else self.check(seen, path, cloud)
        except rules.Rejected as error:
            api.rejected.append(str(error))
            refusal = Refuse(400, "invalid_request_error", str(error))
        reply = refusal or api.outage or ({"probe": Say("OK")} | api.roles)[role]
        reply = reply(seen) if callable(reply) else reply
        seen.ended = time.monotonic()
        with suppress(ConnectionError):
            if isinstance(reply, Refuse):
                error = clouds.error_body(cloud, reply.status, reply.kind, reply.message)
                self.send(reply.status, json.dumps(error), "application/json", reply.headers)
            elif path.endswith("/responses"):
                self.send(200, json.dumps(responses_server.response(reply, seen)), "application/json")
            elif chat and body.get("stream"):
                self.send(200, api.chat.events(reply, seen), "text/event-stream")
            elif chat:
                self.send(200, json.dumps(api.chat.completion(reply, seen)), "application/json")
            elif cloud == "bedrock":
                self.send(200, clouds.frames(stream(reply, seen)), "application/vnd.amazon.eventstream")
            else:
                self.send(200, events(reply, seen), "text/event-stream", cut=reply.fault == "cut")

    def check(self, seen, path, cloud):
        """A refusal that is no fault of the client's. One that is, is raised."""
        api, body, authorization = self.server, seen.body, self.headers["authorization"] or ""
        if cloud == "bedrock" and not (clouds.is_signed(authorization) or authorization.endswith(api.key)):
            return Refuse(403, message="The security token included in the request is invalid.")
        if cloud != "bedrock" and authorization != f"Bearer {api.key}":
            return Refuse(401, "authentication_error", "invalid key")
        if body["model"] not in rules.MODELS:
            return Refuse(404, "not_found_error", f"model: {body['model']}")
        if self.headers["anthropic-workspace-id"] != api.workspace:
            said = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
            return Refuse(400, "invalid_request_error", said)
        if body["model"] in api.retained:
            return Refuse(400, "invalid_request_error", clouds.NO_RETENTION)
        is_strict = any(tool.get("strict") for tool in body.get("tools", []))
        if api.no_schema and (is_strict or "format" in body.get("output_config", {})):
            return Refuse(400, "FAILED_PRECONDITION" if cloud else "invalid_request_error", api.no_schema)
        if cloud:
            rules.require("anthropic_version" in body, "anthropic_version: field required")
            rules.require("cache_control" not in body, "cache_control: extra inputs are not permitted")
        else:
            rules.require(path == "/v1/messages" and self.headers["anthropic-version"], "wrong endpoint")
        rules.check_request({name: value for name, value in body.items() if name != "anthropic_version"})
        if seen.input_tokens > api.window:
            too_long = f"prompt is too long: {seen.input_tokens} tokens > {api.window} maximum"
            return Refuse(400, "invalid_request_error", too_long)
        return None

    def check_chat(self, seen):
        server = self.server.chat
        if server.key and self.headers["authorization"] != f"Bearer {server.key}":
            return Refuse(401, "invalid_request_error", "Incorrect API key provided")
        if urlsplit(self.path).path.endswith("/responses"):
            return responses_server.check(seen.body)
        server.check(seen.body)
        objection = server.objection(seen)
        return objection and Refuse(400, "invalid_request_error", objection)

    def send(self, status, text, kind, headers=None, cut=False):
        data = text.encode() if isinstance(text, str) else text
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if cut else data)
        self.close_connection |= cut


def events(reply, seen):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in stream(reply, seen))


def stream(reply, seen):
    usage = {"input_tokens": seen.input_tokens, "output_tokens": 100} | reply.usage
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": seen.body["model"]}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": usage}}
    if reply.fault == "overloaded":
        yield _OVERLOADED
        return
    thought = f"The {seen.role} thinks."
    blocks = [
        (
            {"type": "thinking", "thinking": "", "signature": ""},
            {"type": "thinking_delta", "thinking": thought},
            {"type": "signature_delta", "signature": rules.signature(thought, seen.body["model"])},
        ),
        *([({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})] if reply.text else []),
        *(
            (
                {"type": "tool_use", "id": f"toolu_{seen.turn}_{number}", "name": name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
            )
            for number, (name, arguments) in enumerate(reply.tools)
        ),
    ]
    for index, (block, *deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        if reply.fault == "thinking":
            yield _OVERLOADED
            return
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    if reply.fault == "error":
        yield _OVERLOADED
    elif reply.fault != "early":
        stop = reply.stop or ("tool_use" if reply.tools else "end_turn")
        used = {"output_tokens": usage["output_tokens"]}
        yield {"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": used}
        yield {"type": "message_stop"}
