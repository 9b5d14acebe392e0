"""Both gates on one request: pure, and with no state. Given a model's reply, the model leads."""

from collections.abc import Sequence

from msgspec.structs import replace

from agents.gates import confidence, dimensions, repository
from agents.gates.answers import added_by, is_real, is_specific
from agents.gates.category import categorise, is_pointed
from agents.gates.continuation import context_bonus, is_continuation, is_reaction, lends
from agents.gates.evidence import READ_CHARS, Evidence, find_evidence
from agents.gates.language import detect
from agents.gates.parts import range_parts
from agents.gates.prose import prose
from agents.gates.questions import ParsedRequest, ask, new_questions, reformulation
from agents.gates.scope import below_title, find_parts
from agents.gates.smells import find_smells
from agents.gates.spelling import mended
from agents.gates.vagueness import vagueness
from agents.gates.verbs import opens_with_verb
from schemas.base import Lang
from schemas.gates import Dimensions, GateReply, GateResult, Smell
from text.messages import message

# Above this margin of vagueness the planner is warned; a request is stopped only above one of the next two.
_DOUBT_MARGIN = 0.1
STOP_MARGIN = 0.75
# The classifier is surer of a few words, which leave no room for a fact that it could overlook.
SHORT_STOP_MARGIN = 0.3
_SHORT_WORDS = 6
_GOES_ON = -0.15
_ANSWERED = -0.6
_AIMLESS = {"vague_improvement", "whole_system", "performance_without_metric", "magic_words"}
_NEUTRAL = Dimensions(3, 3, 3, 3, 3)
_BLANK = GateResult("pass", False, "en", None, 0.0, None, (), None, (), "", (), "")


def evaluate(
    text: str,
    prev_assistant: str | None = None,
    *,
    files: Sequence[str] = (),
    criteria: Sequence[str] = (),
    answers: Sequence[str] = (),
    asked: Sequence[str] = (),
    memory: str = "",
    reply: GateReply | None = None,
    may_split: bool = True,
    is_issue: bool = False,
) -> GateResult:
    """`answers` are scored with the request, `asked` and `memory` rule out questions, `files` are choices."""
    added = [added_by(answer, text) for answer in answers]
    whole = text.strip()
    if added:
        # Only the beginning of a text is read, and a long request must not push its answers out of it.
        whole = "\n".join([text[: READ_CHARS // 2], *added]).strip()
    is_too_short_to_tell = len(text.split(maxsplit=2)) <= 2
    language = detect("\n".join([whole, *criteria]) if is_too_short_to_tell else text)
    lang: Lang = "es" if language == "es" else "en"
    ranged = range_parts(prose(text), prev_assistant) if may_split else ()
    if not answers and not criteria and not ranged and is_continuation(text):
        return replace(_BLANK, skipped=True, lang=lang, confidence=message("confidence.continuation", lang))
    whole = mended(whole)
    has = find_evidence(whole)
    category = categorise(whole, has)
    if language == "other" and not reply:
        unjudged = replace(_BLANK, action="note", lang="other", confidence=confidence.UNJUDGED)
        return replace(unjudged, score=dimensions.score(_NEUTRAL), dimensions=_NEUTRAL, category=category)

    smells = find_smells(whole, has)
    doubt = _doubt(whole, has, smells)
    if (not smells and is_pointed(whole, category, has)) or any(is_real(answer, text) for answer in added):
        doubt = min(doubt, _ANSWERED)
    elif any(map(is_specific, criteria)) or _leans_on(prev_assistant, whole, has, smells):
        # These can give the planner enough to go on, but they do not make the request itself clear.
        doubt = min(doubt, _GOES_ON)
    grades = reply.grades if reply else dimensions.grade(doubt, has, smells)
    bonus = context_bonus(text, prev_assistant)
    result = replace(_BLANK, lang=language, context_bonus=bonus, category=category, smells=smells)

    parts: tuple[str, ...] = ()
    if may_split:
        asks = below_title(text) if is_issue else text
        parts = find_parts(asks, prev_assistant, reply.parts if reply else None)
    # The sentences of a vague message are not tasks, however many there are.
    is_vague = dimensions.score(grades) < dimensions.NOTE and not (ranged or (reply and reply.parts))
    if parts and (not is_vague or (len(parts) > 2 and all(map(opens_with_verb, parts)))):
        result = _scored(result, replace(grades, scope=min(grades.scope, 1 if len(parts) > 2 else 2)))
        note = message("confidence.parts", lang, count=len(parts))
        return replace(result, action="split", category="mixed", parts=parts, confidence=note)

    result = _scored(result, grades)
    questions = new_questions(reply, asked) if reply else ()
    if result.action in ("clarify", "reformulate"):
        if reply and reply.questions:
            template = reformulation(text, reply, questions)
        else:
            questions, template = ask(ParsedRequest(text, lang, category, smells, has), files, asked, memory)
        if questions:
            result = replace(result, questions=questions, reformulation=template)
        else:
            # With nothing new to ask, stopping would only be nagging.
            grades = dimensions.grade(_GOES_ON, has, smells)
            result = _scored(result, grades)
    missing = repository.missing_file(text, files)
    note = confidence.note(lang, grades, smells, result.action == "pass", missing[0] if missing else "")
    if not result.questions:
        # What the model would have asked about a request that goes on is for the planner to settle.
        for question in questions:
            note += f" {question.text}"
    return replace(result, confidence=note)


def _doubt(text: str, has: Evidence, smells: tuple[Smell, ...]) -> float:
    """Positive when the request, read alone, should be stopped."""
    if not has.words and not has.pasted:
        return 3.0
    doubt = vagueness(text, has, smells) - _DOUBT_MARGIN
    if "?" in prose(text[:READ_CHARS]):
        # Left alone, the classifier is too hard on questions.
        doubt -= 0.4
    if has.pasted + has.files + has.names + has.errors > 1:
        # A long text that shows code or names things is a report, however unsure its author sounds.
        doubt -= min(1.5, max(0, has.words - 40) / 50 + 0.8 * (has.pasted > 1))
    if has.pasted and has.names:
        # The classifier reads only the prose, and "f(x) is wrong" above its code leaves little to ask.
        doubt -= 0.5
    needed = SHORT_STOP_MARGIN if has.words <= _SHORT_WORDS else STOP_MARGIN
    if 0 < doubt <= needed - _DOUBT_MARGIN:
        return _GOES_ON
    return doubt


def _leans_on(turn: str | None, text: str, has: Evidence, smells: tuple[Smell, ...]) -> bool:
    """Whether the previous turn may hold what the request leaves out."""
    if not turn or (has.words <= 15 and _AIMLESS.intersection(smells)):
        return False
    lent = lends(turn)
    if lent == "details" or is_reaction(text):
        return True
    # A short report gives a short reply its "it" and its "where", but no goal, symptom or value.
    return lent == "subject" and has.words <= 12 and not smells


def _scored(result: GateResult, grades: Dimensions) -> GateResult:
    score = min(5.0, round(dimensions.score(grades) + result.context_bonus, 1))
    return replace(result, action=dimensions.action_for(score), score=score, dimensions=grades)
