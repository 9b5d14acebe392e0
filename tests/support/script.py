"""A small repository with a bug, and what the models say about it when all goes well."""

from tests.support.api import Say, final

REQUEST = "Fix add() in calc.py so that add(2, 3) returns 5 instead of -1."
BROKEN = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
TEST_COMMAND = "python3 -S -m unittest -v"


def unit_test(name, assertion):
    return (
        "import unittest\n\nimport calc\n\n\nclass Case(unittest.TestCase):\n"
        f"    def test_{name}(self):\n        self.assertTrue({assertion})\n"
    )


FILES = {"calc.py": BROKEN, "test_calc.py": unit_test("zero", "calc.add(2, 0) == 2")}
NEW_TEST = unit_test("sum", "calc.add(2, 3) == 5")
APPROVE = final(approved=True, issues=[])


def plan(**changes):
    fields = {
        "subtasks": ["Make add() add"],
        "acceptance_criteria": ["add(2, 3) is 5"],
        "files_to_modify": ["calc.py"],
        "test_files": [],
        "questions": [],
        "answer": None,
    }
    return final(**fields | changes)


def reject(description="It is wrong.", file="calc.py", severity="critical", approved=False):
    issue = {"description": description, "severity": severity, "file": file, "line": 1}
    return final(approved=approved, issues=[issue])


def writes(files, summary="Done."):
    """Writes `files`, or what that function of the request gives, and then reports."""

    def reply(request):
        if request.turn:
            return final(summary=summary, blocker=None)
        chosen = files(request) if callable(files) else files
        return Say(tools=tuple(("write_file", {"path": p, "content": text}) for p, text in chosen.items()))

    return reply


def fresh_fix(request):
    """A correct fix that differs each time."""
    return {"calc.py": f"{FIXED}# {request.task} {request.number}\n"}


def in_turn(*replies):
    """One reply for each new conversation; the last is repeated."""

    def reply(request):
        chosen = replies[min(request.number, len(replies) - 1)]
        return chosen(request) if callable(chosen) else chosen

    return reply


def grades(grade, **fields):
    return final(clarity=grade, context=grade, constraints=grade, verifiability=grade, scope=grade, **fields)


def reflects(request):
    """Stops a request of three words or fewer, until something is added to it."""
    said = request.prompt.partition("# Request\n")[2].replace("```", "")
    return grades(5 if len(said.split()) > 3 else 2)


def happy_roles():
    return {
        "reflexive": reflects,
        "planner": plan(),
        "tester": writes({"test_sum.py": NEW_TEST}),
        "builder": writes({"calc.py": FIXED}),
        "reviewer": APPROVE,
    }


def turns(*replies):
    """One reply for each turn of a conversation."""
    return lambda request: replies[request.turn]


def divide(roles, *graphs):
    """The task `fix` is divided as each of `graphs` says, in turn. The step `a` writes `a.txt`."""

    def planner(request):
        if request.task != "fix":
            return plan(files_to_modify=[own_file(request)])
        graph = graphs[min(request.number, len(graphs) - 1)]
        steps = [{"id": name, "task": f"Write {name}.txt", "after": after} for name, after in graph.items()]
        return plan(files_to_modify=[], steps=steps)

    roles.update(planner=planner, builder=writes(lambda request: {own_file(request): f"{request.task}\n"}))


def own_file(request):
    return f"{request.task.removeprefix('fix-')}.txt"
