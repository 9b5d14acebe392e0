"""A task in one call to the builder's model, whose answer is taken as it comes."""

from agents.model.interface import Request
from agents.small.fences import fenced_files
from benchmarks.quality.attempt import Attempt, Solution
from benchmarks.quality.cases import shown
from schemas.calls import Prompt
from schemas.errors import Invalid

_ASK = (
    "\n\nFirst say in one sentence which line must change or be added, and how. "
    "Then write the complete corrected file in one code block."
)


def solve(attempt: Attempt) -> Solution:
    case = attempt.case
    # The embedded model does worse when it sees the tests, so its builder is not shown them either.
    files = {case.file: case.code} if attempt.model.profile == "embedded" else case.files()
    prompt = Prompt("single", "You are a careful programmer.", shown(files) + case.request + _ASK, (), None)
    reply = attempt.ask(Request(prompt, ()))
    (attempt.folder / "reply.md").write_text(reply.text)
    try:
        return Solution(fenced_files(reply.text, (case.file,))[case.file], delivered=True)
    except Invalid:
        return Solution(None, delivered=False)
