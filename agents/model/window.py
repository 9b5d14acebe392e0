"""How a conversation compares with the model's context window. With no tokenizer, sizes are estimates."""

import re

import msgspec

from agents.model.catalogue import known_model
from agents.model.interface import Request
from agents.model.prices import prompt_tokens
from schemas.calls import Reply
from schemas.work import ModelAccess

# The usual size of a token, in bytes.
_TOKEN = 4
# The tokens of a screenshot of a whole desktop. They go by its pixels, and not by its bytes.
_IMAGE = 2500
# Tokenizers split a text at least this finely: words, groups of digits, runs of signs.
_PIECE = re.compile(r"[^\w\s]?[^\W\d]+|\d{1,3}|[^\w\s]+")
# A count below any real window is a server's way of counting, and not a cut.
_SMALLEST_WINDOW = 2000


def usual_tokens(request: Request) -> int:
    """About how long the prompt is."""
    last = request.last_turn
    if last and (known := prompt_tokens(last.reply.usage)):
        text = _size(last.reply.raw) + _size(last.feedback)
        return known + text // _TOKEN + _IMAGE * len(last.feedback.images)
    text = _size(request.prompt) + sum(_size((turn.reply.raw, turn.feedback)) for turn in request.turns)
    return text // _TOKEN + _IMAGE * len(request.images)


def is_nearly_full(model: ModelAccess, request: Request) -> bool:
    """False if the prompt alone takes most of the window, because a summary would then free little."""
    known = known_model(model.model)
    window = model.context_tokens or (known and known.context_tokens)
    if not window:
        return False
    return usual_tokens(request) > 0.8 * window and _size(request.prompt) // _TOKEN < 0.6 * window


def was_cut(request: Request, reply: Reply) -> bool:
    """Whether the server read less than it was sent, as Ollama does without a word."""
    read = prompt_tokens(reply.usage)
    texts = [request.prompt.system, request.prompt.user]
    texts += [result.content for turn in request.turns for result in turn.feedback.results]
    text = "\n".join(texts)
    # Windows are powers of two, and a prompt that was cut to one fills it.
    fills_a_window = read >= 511 and 1 in (read.bit_count(), (read + 1).bit_count())
    if fills_a_window and _SMALLEST_WINDOW <= read < len(text) / _TOKEN:
        return True
    if (fills_a_window or read >= _SMALLEST_WINDOW) and read < _fewest_tokens(text):
        return True
    # The prompt grows by a tool's result. After a complaint it need not: a template may drop old thinking.
    last = request.last_turn
    if not (read and last and last.feedback.results):
        return False
    before = prompt_tokens(last.reply.usage)
    if max(read, before) < _SMALLEST_WINDOW and not fills_a_window:
        return False
    grown = read - before
    if grown == 0:
        return fills_a_window
    return grown < _fewest_tokens("\n".join(result.content for result in last.feedback.results))


def _fewest_tokens(text: str) -> float:
    return 0.9 * min(len(_PIECE.findall(text)), len(text) / _TOKEN)


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
