"""The Scope Governor: finds the independent changes that a request asks for, on plain signals alone."""

from collections.abc import Sequence

from agents.gates.clauses import APART, ASIDE, Clause, find_clauses
from agents.gates.continuation import lends
from agents.gates.evidence import FILE
from agents.gates.parts import MAX_PARTS, range_parts, word_parts
from agents.gates.prose import phrases, plain, prose, read_lists, stems, word_set, words
from agents.gates.spelling import meant
from agents.gates.verbs import CHANGES, KIND_OF_VERB

_LISTS = read_lists("scope")
# Past these sizes it is a specification or a report, whose many sentences are about one thing.
_MAX_CHARS = 4000
_MAX_CLAUSES = 60
_MAX_RUNNING_WORDS = 100

_REPORT = phrases(_LISTS["report"])
_SEVERAL = phrases(_LISTS["several"])
_BACK = phrases(_LISTS["back"])
_NO_SUBJECT = word_set(_LISTS["chores"]) | word_set(_LISTS["small"])
_DOCUMENTING = word_set(_LISTS["documenting"])
_NUMBERS = {2: word_set(_LISTS["two"]), 3: word_set(_LISTS["three"]), 4: word_set(_LISTS["four"])}
_WITHIN_SENTENCE = ("comma", "and")


def find_parts(
    text: str, prev_assistant: str | None = None, named: Sequence[str] | None = None
) -> tuple[str, ...]:
    """Empty when the request is one thing. `named` are the parts that a model saw, if it was asked."""
    own = prose(text)
    if parts := range_parts(own, prev_assistant):
        return parts
    parts = tuple(dict.fromkeys(filter(None, map(str.strip, named or ()))))
    if 1 < len(parts) <= MAX_PARTS:
        return parts
    if len(own) > _MAX_CHARS or _REPORT.search(plain(own)):
        return ()
    clauses = find_clauses(own, meant)
    if not 1 < len(clauses) <= _MAX_CLAUSES:
        return ()

    starts = _starts(own, clauses)
    # Two parts are too little to overrule a model, and a reply to a long turn often covers two points.
    fewest = 3 if named is not None or lends(prev_assistant) == "details" else 2
    if len(starts) < fewest:
        return ()
    parts = word_parts(text, own, clauses, starts)
    if fewest <= len(parts) <= MAX_PARTS:
        return parts
    return ()


def below_title(issue: str) -> str:
    """An issue's title says again what its text asks for, and must not count as one more thing."""
    return issue.partition("\n")[2].strip() or issue


def _starts(own: str, clauses: Sequence[Clause]) -> list[int]:
    """The clauses that open a part."""
    items = [at for at, clause in enumerate(clauses) if clause.joint == "item"]
    if len(items) > 1:
        return items if _lists_jobs(own, clauses, items) else []
    if len(own.split()) > _MAX_RUNNING_WORDS:
        return []
    first = 0
    if clauses[1].joint not in _WITHIN_SENTENCE and _announces(own, clauses[0]):
        first = 1
        if counted := _counted(clauses):
            return counted
    added = [at for at in range(first + 1, len(clauses)) if _is_added(own, clauses, at)]
    chain = _chain(own, clauses, first)
    asides = [at for at in range(first + 1, len(clauses)) if _is_aside(clauses[at])]
    if len(asides) > 1 and added:
        # Said twice, "and also" enumerates jobs, even if two of them touch one file.
        added += asides
    if added and not _says_enough(clauses[first : min(added)]):
        return []
    return sorted({first, *chain, *added})


def _lists_jobs(own: str, clauses: Sequence[Clause], items: Sequence[int]) -> bool:
    if items[0] > 0:
        # Any other heading names the one task that the items are the steps or the details of.
        return items[0] == 1 and _announces(own, clauses[0])
    if any(clause.joint == "line" for clause in clauses[items[-1] :]):
        # What follows a bare list tends to say where its steps led.
        return False
    actions = sum(_is_action(clauses[at]) for at in items)
    return 2 * actions > len(items) and _are_unrelated(own, clauses, items)


def _announces(own: str, heading: Clause) -> bool:
    """True for "Three things for today", but not for "The cart page needs three things", one task."""
    rest, found = _SEVERAL.subn(" ", " ".join(heading.body))
    if not found or FILE.search(own, heading.start, heading.end):
        return False
    others = set(rest.split()) - _NO_SUBJECT - {_verb(heading)}
    if _is_action(heading):
        return not others
    return len(others) < 2


def _counted(clauses: Sequence[Clause]) -> list[int]:
    """After "Two things:", the cut that gives as many parts as were announced."""
    announced = _number_in(clauses[0])
    starts = [1]
    for joint in ("line", "sentence", "semicolon", "and", "comma"):
        starts += [at for at in range(2, len(clauses)) if clauses[at].joint == joint]
        if len(starts) == announced and not any(_BACK.match(clauses[at].body[0]) for at in starts):
            return sorted(starts)
    return []


def _number_in(clause: Clause) -> int:
    for word in clause.body:
        for number, names in _NUMBERS.items():
            if word in names:
                return number
    return 0


def _is_added(own: str, clauses: Sequence[Clause], at: int) -> bool:
    """Whether the clause is brought in as one more job: "another thing", or "and also" before an action."""
    clause = clauses[at]
    if not _subject(own, clause) or _leans_back(own, clauses, at):
        return False
    return _is_aside(clause) or (clause.verb != "step" and bool(APART.search(clause.lead)))


def _is_aside(clause: Clause) -> bool:
    return _is_action(clause) and bool(ASIDE.search(clause.lead)) and not _BACK.search(" ".join(clause.body))


def _chain(own: str, clauses: Sequence[Clause], first: int) -> list[int]:
    """Three or more actions on unrelated subjects, with three distinct verbs or all joined by "and"."""
    actions = [at for at in range(first, len(clauses)) if _is_action(clauses[at])]
    if len(actions) < 3 or actions[0] != first:
        return []
    for clause in clauses[first + 1 : actions[-1] + 1]:
        # A colon, or a sentence that asks for nothing, goes into the details of one task.
        if clause.joint == "colon" or not (clause.joint in _WITHIN_SENTENCE or _is_action(clause)):
            return []
    if not _are_unrelated(own, clauses, actions):
        return []
    verbs = {_verb(clauses[at]) for at in actions} - {""}
    if len(verbs) > 2 or all(clauses[at].joint == "and" for at in actions[1:]):
        return actions
    return []


def _says_enough(clauses: Sequence[Clause]) -> bool:
    """False for an opening such as "looks good", which is no task."""
    return any(map(_is_action, clauses)) or sum(len(clause.body) for clause in clauses) > 2


def _is_action(clause: Clause) -> bool:
    return clause.verb in CHANGES or clause.body[0] in _DOCUMENTING


def _verb(clause: Clause) -> str:
    return next((word for word in clause.body if word in KIND_OF_VERB), "")


def _are_unrelated(own: str, clauses: Sequence[Clause], starts: Sequence[int]) -> bool:
    """Tests and docs are no subject, so a change that comes with both is still one task."""
    if any(_leans_back(own, clauses, at) for at in starts[1:]):
        return False
    return sum(bool(_subject(own, clauses[at])) for at in starts) > 1


def _leans_back(own: str, clauses: Sequence[Clause], at: int) -> bool:
    """Whether the clause points back, or names a subject that an earlier one has named."""
    if _BACK.search(" ".join(clauses[at].body)):
        return True
    subject = _subject(own, clauses[at])
    return any(subject & _subject(own, earlier) for earlier in clauses[:at])


def _subject(own: str, clause: Clause) -> set[str]:
    text = own[clause.start : clause.end]
    ignored = _NO_SUBJECT | {_verb(clause), *clause.lead.split()}
    # A path counts whole: two files of one folder are two subjects.
    said = [word for word in words(FILE.sub(" ", text)) if word not in ignored]
    return stems(said) | set(FILE.findall(text))
