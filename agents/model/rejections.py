"""What a provider's error means for the task, and what a person can do about it."""

import re
from typing import Literal

from agents.model.interface import CallError, Overflow, RetentionRequired
from agents.model.network import through_proxy
from text.messages import message

# With less room than this for its reply, a request does not fit.
FEWEST_TOKENS = 500
# An error inside HTTP 200 has no status of its own. These are Anthropic's, Bedrock's and OpenAI's types.
_STATUS_OF = {
    "invalid_request_error": 400,
    "validationException": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
}
_NO_MONEY = (
    r"credit balance is too low|you have reached your specified|spend[_ ]?limit|insufficient_quota"
    r"|key limit exceeded|billing_hard_limit|billing_not_active"
)
# AWS answers 403 to bad credentials, and Google 400.
_BAD_KEY = (
    r"security token|signature we calculated|token has expired"
    r"|api key (is )?(not valid|invalid|valid)|invalid api key"
)
_NO_WORKSPACE = r"workspace[-_ ]id|wrkspc_|scoped to (a|one|a single) workspace"
_STRUCTURED = (
    r"structured[_ -]output|output_config(\.format)?(?![.\w]\w)|output_format"
    r"|response_format|text\.format|json_schema|allowedpartnermodelfeatures"
)
_FORBIDDEN = (
    r"disallow|forbid|disabled|unsupported|unavailable|unrecognized|unknown|blocked|denied|violat"
    r"|organi[sz]ation policy|(not|n't) (permit|allow|support|enabled|available)"
)
_NO_SUCH_MODEL = r"model identifier is invalid|not a valid model|model_not_found|invalid model"
_TOO_MANY_TOKENS = r"max_([a-z]+_)?tokens\W.*(too large|less than|at most|range|exceed|<=|\d > \d)"
_TOO_LONG = (
    r"prompt is too long|input is too long|context[_ ](length|size|window|limit)|exceed_context"
    r"|max_model_len|maximum model length|exceeds the maximum number of tokens"
)


def excerpt(said: str) -> str:
    """It never ends inside a word, which may be a key that is yet to be redacted."""
    if len(said) <= 600:
        return said
    return re.sub(r"[\w-]*$", "…", said[:600], count=1)


def lower_limit(error: CallError, tokens: int) -> int | None:
    """What to try instead, if the request was rejected because the model cannot write that many `tokens`."""
    if error.cure != "none" or isinstance(error, Overflow) or tokens <= FEWEST_TOKENS:
        return None
    if not re.search(_TOO_MANY_TOKENS, str(error), re.IGNORECASE):
        return None
    named = [number for number in map(int, re.findall(r"\b\d{4,7}\b", str(error))) if number < tokens]
    return max(named, default=tokens // 2)


def forbids_schema(error: CallError) -> bool:
    """Whether structured outputs as such were refused. A fault in our schema is not that."""
    said = str(error).lower()
    if error.cure != "none" or "invalid schema" in said:
        return False
    return bool(re.search(_STRUCTURED, said) and re.search(_FORBIDDEN, said))


def status_of(kind: object) -> int:
    """For an error that names only its type. Waiting may cure an unknown one."""
    return _STATUS_OF.get(str(kind), 500)


def rejection(
    status: int, said: str, retry_after: str | None, credentials: str, *, http: int = 0
) -> CallError:
    """`credentials` names where the key comes from. `http` is the status sent, if it hides the real one."""
    detail = f"HTTP {http or status}{through_proxy()}: {excerpt(said)}"

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, said, re.IGNORECASE))

    def advised(advice: str, cure: Literal["person", "none"]) -> CallError:
        return CallError(f"{detail.rstrip('. ')}. {advice}", cure, billed=False)

    if status == 402 or says(_NO_MONEY):
        return advised(
            "Add credit, or raise the spending limit, in the provider's billing settings", "person"
        )
    if status in (400, 401, 403, 404) and says(_NO_WORKSPACE):
        return advised("Set ANTHROPIC_WORKSPACE_ID to the id of a workspace that this key may use", "person")
    if status in (400, 403) and says("data[ _-]retention"):
        return RetentionRequired(f"{detail.rstrip('. ')}. {message('cost.retention_remedy', 'en')}")
    if status == 401 or (status in (400, 403) and says(_BAD_KEY)):
        return advised(f"The key is wrong, missing or expired: check {credentials}", "person")
    if status == 407:
        return advised("The proxy wants a login: write it as http://USER:PASSWORD@HOST:PORT", "person")
    if status == 404 or (status == 400 and says(_NO_SUCH_MODEL)):
        advice = "The model is unknown there: check its name under [models] in config.toml, and the base URL"
        return advised(advice, "none")
    if status == 403:
        # It may be this request's content or this one model, so other tasks go on.
        return advised("The request was forbidden: check that this key may use this model", "none")
    if status == 413 or (status not in (408, 429) and says(_TOO_LONG)):
        return Overflow(detail)
    if status in (408, 409, 429) or status >= 500:
        if retry_after and retry_after.replace(".", "", 1).isdecimal():
            return CallError(detail, "wait", billed=False, wait_s=float(retry_after))
        return CallError(detail, "wait", billed=False)
    return CallError(detail, "none", billed=False)
