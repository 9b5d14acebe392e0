"""Bedrock's and Vertex's forms of the Messages API: their paths, their credentials and Bedrock's frames."""

import base64
import json
import re
import struct
import zlib
from urllib.parse import unquote

AWS_KEY_ID = "AKIDDUMMYFORTESTS"
NO_RETENTION = "data retention mode 'default' is not available for this model"
NO_STRUCTURED_OUTPUTS = (
    "Organization Policy constraint constraints/vertexai.allowedPartnerModelFeatures violated for "
    "`projects/1` attempting to use a disallowed feature structured_outputs for Partner model claude."
)
_BEDROCK = r"/model/(?:global|us)\.anthropic\.(.+)/invoke-with-response-stream"
_VERTEX = r"/v1/projects/dummy/locations/global/publishers/anthropic/models/(.+):streamRawPredict"


def route(path):
    """The cloud that serves `path`, and the model in it by Anthropic's name. Else None, None."""
    for cloud, pattern in (("bedrock", _BEDROCK), ("vertex", _VERTEX)):
        if found := re.fullmatch(pattern, unquote(path)):
            return cloud, found[1]
    return None, None


def error_body(cloud, status, kind, message):
    if cloud == "bedrock":
        return {"message": message}
    if cloud == "vertex" and kind == "FAILED_PRECONDITION":
        return [{"error": {"code": status, "message": message, "status": kind}}]
    return {"type": "error", "error": {"type": kind, "message": message}}


def is_signed(authorization):
    return bool(re.match(rf"AWS4-HMAC-SHA256 Credential={AWS_KEY_ID}/\d+/us-east-1/bedrock/", authorization))


def frames(events):
    return b"".join(map(_frame, events))


def _frame(event):
    if event["type"] == "error":
        named = {":message-type": "exception", ":exception-type": "serviceUnavailableException"}
        payload = {"message": event["error"]["message"]}
    else:
        named = {":message-type": "event", ":event-type": "chunk"}
        payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in (named | {":content-type": "application/json"}).items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))
