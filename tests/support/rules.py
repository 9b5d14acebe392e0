"""What the Anthropic API rejects with a 400, as its documentation describes it."""

import base64
import json
import re
from io import BytesIO

from PIL import Image

MODELS = {
    *("claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"),
    *("claude-opus-4-6", "claude-sonnet-4-6", "claude-haiku-4-5-20251001"),
}
FIELDS = {"model", "max_tokens", "system", "messages", "tools", "output_config", "cache_control", "stream"}
KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf", "allOf"),
    *("description", "title", "$ref", "$defs", "pattern", "minItems", "default"),
}
BLOCK_FIELDS = {
    "text": {"text", "citations"},
    "image": {"source"},
    "thinking": {"thinking", "signature"},
    "tool_use": {"id", "name", "input"},
    "tool_result": {"tool_use_id", "content", "is_error"},
}


class Rejected(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Rejected(message)


def signature(thinking, model):
    return f"signed-{len(thinking)}-by-{model}"


def check_request(body):
    require(not body.keys() - FIELDS, f"unexpected fields: {body.keys() - FIELDS}")
    require(0 < body.get("max_tokens", 0) <= 64_000, "max_tokens is out of range")
    require(json.dumps(body).count('"cache_control": {') <= 4, "at most 4 cache breakpoints")
    require(len(json.dumps(body)) <= 32_000_000, "the request is too large")
    for tool in body.get("tools", []):
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"]), "bad tool name")
        require(tool["input_schema"]["type"] == "object", "a tool's schema must be an object")
    config = body.get("output_config", {})
    require("effort" not in config or "haiku-4-5" not in body["model"], "this model has no effort setting")
    require(config.get("effort", "low") in ("low", "medium", "high", "xhigh", "max"), "unknown effort")
    if "format" in config:
        require(config["format"]["type"] == "json_schema", "unknown format")
        check_schema(config["format"]["schema"])
    check_messages(body["messages"], body["model"])
    check_images(body["messages"])


def check_schema(node):
    require(not node.keys() - KEYWORDS, f"unsupported schema keywords: {node.keys() - KEYWORDS}")
    require(node.get("minItems", 0) <= 1, "minItems must be 0 or 1")
    require(not ("anyOf" in node and node.keys() & {"type", "properties"}), "anyOf must stand alone")
    if node.get("type") == "object":
        require(node.get("additionalProperties") is False, "objects need additionalProperties: false")
    children = [*node.get("properties", {}).values(), *node.get("anyOf", [])]
    for child in children + ([node["items"]] if "items" in node else []):
        check_schema(child)


def check_image(source):
    require(
        source.keys() == {"type", "media_type", "data"} and source["type"] == "base64", "bad image source"
    )
    require(re.fullmatch("image/(png|jpeg|gif|webp)", source["media_type"]), "unsupported media type")
    require(len(source["data"]) <= 5 * 2**20, "the image exceeds 5 MB")
    try:
        image = Image.open(BytesIO(base64.b64decode(source["data"], validate=True)))
        image.load()
    except (OSError, ValueError, SyntaxError):
        raise Rejected("could not process the image") from None
    require(image.get_format_mimetype() == source["media_type"], "the image does not match its media type")
    require(max(image.size) <= 8000, "a side of the image exceeds 8000 pixels")
    return max(image.size)


def image_blocks(messages):
    """In either provider's form, and inside results too."""
    for message in messages:
        if isinstance(message.get("content"), list):
            for block in message["content"]:
                if block["type"] in ("image", "image_url"):
                    yield block
                yield from image_blocks([block])


def check_images(messages):
    sides = [check_image(block["source"]) for block in image_blocks(messages)]
    require(len(sides) <= 100, "too many images")
    require(
        len(sides) <= 20 or max(sides) <= 2000, "in a request with many images, a side exceeds 2000 pixels"
    )


def check_messages(messages, model):
    require(messages and messages[0]["role"] == "user", "the first message must be the user's")
    require(messages[-1]["role"] == "user", "this model does not support assistant message prefill")
    unanswered = []
    for message in messages:
        blocks = message["content"]
        require(blocks, "a message must not be empty")
        for block in blocks:
            extra = block.keys() - BLOCK_FIELDS[block["type"]] - {"type", "cache_control"}
            require(not extra, f"extra inputs are not permitted: {extra}")
            require(block["type"] != "text" or block["text"].strip(), "text blocks must not be empty")
            if block["type"] == "image":
                require(message["role"] == "user", "only the user's messages may hold images")
            if block["type"] == "tool_result" and isinstance(block["content"], list):
                for part in block["content"]:
                    require(part["type"] == "image" or part["text"].strip(), "text blocks must not be empty")
                    require(part["type"] == "text" or not block["is_error"], "an error must be all text")
            if block["type"] == "thinking":
                # Boards of the first release hold signatures that name no model.
                own = signature(block["thinking"], model)
                signed = block["signature"] in (own, own.partition("-by-")[0])
                require(signed, "a thinking block was changed, or is another model's")
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(sorted(results) == sorted(unanswered), "each tool_use needs a tool_result right after it")
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(not unanswered or blocks[0]["type"] == "thinking", "a thinking block was dropped")
