"""OpenAI's Responses API, as its SDK's types and its users' reports describe it."""

import json

from tests.support.rules import require

FIELDS = {"model", "instructions", "input", "store", "include", "reasoning", "tools", "text"}


def check(body):
    require(body.keys() - FIELDS == {"max_output_tokens"}, f"unknown parameters: {body.keys() - FIELDS}")
    require(body.get("store") is False, "the user's code would be kept for 30 days")
    for tool in body.get("tools", ()):
        require("name" in tool, "Missing required parameter: 'tools[0].name'.")
        if tool.get("strict", True):
            check_strict(tool["parameters"])
    if "text" in body:
        require(body["text"]["format"]["schema"].get("type") == "object", "the root must be an object")
        check_strict(body["text"]["format"]["schema"])
    unanswered, thoughts = [], []
    for item in body["input"]:
        if item.get("type") == "reasoning":
            require(item == _reasoning(item["id"]), "Items are not persisted when `store` is set to false.")
            thoughts.append(item["id"])
        elif item.get("id", "").startswith("fc_rs_"):
            thought = item["id"].removeprefix("fc_").rpartition("_")[0]
            require(thought in thoughts, "Item was provided without its required 'reasoning' item.")
        if item.get("type") == "function_call":
            unanswered.append(item["call_id"])
        elif item.get("type") == "function_call_output":
            require(item["call_id"] in unanswered, "No tool call found for function call output.")
            unanswered.remove(item["call_id"])
        require("tool_calls" not in item, "Unknown parameter: 'input[1].tool_calls'.")
    require(not unanswered, "No tool output found for function call.")


def check_strict(node):
    require(not node.keys() & {"allOf", "oneOf", "not"}, "Invalid schema: that keyword is not permitted")
    fields = node.get("properties", {})
    if node.get("type") == "object":
        require(node.get("additionalProperties") is False, "'additionalProperties' must be false")
        require(set(node.get("required", ())) == set(fields), "'required' must include every key")
    for inner in (*fields.values(), *node.get("anyOf", ()), *filter(None, [node.get("items")])):
        check_strict(inner)


def response(reply, seen):
    """`reply.stop` is why it is incomplete, or "refusal". `reply.message` overrides its fields."""
    thought, output = f"rs_{seen.turn}", []
    if "include" in seen.body:
        output.append(_reasoning(thought))
    else:
        thought = "none"
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    if reply.stop == "refusal":
        part = {"type": "refusal", "refusal": reply.text}
    if reply.text:
        output.append({"type": "message", "id": f"msg_{thought}", "role": "assistant", "content": [part]})
    for number, (name, arguments) in enumerate(reply.tools):
        ids = {"id": f"fc_{thought}_{number}", "call_id": f"call_{seen.turn}_{number}"}
        output.append(ids | {"type": "function_call", "name": name, "arguments": json.dumps(arguments)})
    usage = {"input_tokens": seen.input_tokens, "output_tokens": 100} | reply.usage
    body = {"object": "response", "status": "completed", "error": None, "output": output, "usage": usage}
    if reply.stop not in ("", "refusal"):
        body |= {"status": "incomplete", "incomplete_details": {"reason": reply.stop}}
    return body | reply.message


def as_messages(items):
    """In the form of chat completions, for scripts that look at a request."""
    messages = []
    for item in items:
        if item.get("type") == "function_call_output":
            messages.append({"role": "tool", "content": _parts(item["output"])})
        elif item.get("role") == "user":
            messages.append({"role": "user", "content": _parts(item["content"])})
        elif messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": ""})
    return messages


def _parts(content):
    if isinstance(content, str):
        return content
    parts = []
    for part in content:
        if part["type"] == "input_image":
            parts.append({"type": "image_url", "image_url": {"url": part["image_url"]}})
        else:
            require(part["type"] == "input_text", f"Invalid value: '{part['type']}'.")
            parts.append({"type": "text", "text": part["text"]})
    return parts


def _reasoning(name):
    return {"type": "reasoning", "id": name, "summary": [], "encrypted_content": f"sealed-{name}"}
