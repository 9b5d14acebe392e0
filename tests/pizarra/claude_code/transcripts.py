"""Lines in the form of Claude Code's transcripts."""

import json


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}} | fields


def assistant(text, message_id="m1", **fields):
    message = {"id": message_id, "role": "assistant", "content": [{"type": "text", "text": text}]}
    return {"type": "assistant", "message": message} | fields


def tool_result(text):
    return user([{"type": "tool_result", "tool_use_id": "t1", "content": text}])


def write(path, *rows, encoding="utf-8"):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding=encoding)
    return path
