from types import SimpleNamespace

import pytest

from agents.model.profiles import Profile
from agents.runtime.tools.editing import WriteFile
from schemas.errors import Invalid

STEP = SimpleNamespace(profile=Profile())
HEAD = "def add(a, b):\n    return a + b\n\n\n"
OLD = HEAD.replace("+", "-") + "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(30))


@pytest.mark.parametrize(
    "remark",
    [
        "# ... rest of the file unchanged ...",
        "// ... existing code ...",
        "/* remaining functions stay the same */",
        "<!-- unchanged -->",
        "# (el resto del archivo queda igual)",
        "# las demás funciones, sin cambios",
        "# [other functions omitted for brevity]",
        "...",
        "def f0():\n    pass  # same as before",
    ],
)
def test_a_remark_cannot_stand_for_the_code_that_it_drops(bench, remark):
    bench.use({"calc.py": OLD})
    draft = bench.draft("calc.py")
    with pytest.raises(Invalid, match="left out"):
        WriteFile("calc.py", f"{HEAD}{remark}\n").run(STEP, draft)
    assert draft.tree() == bench.base


@pytest.mark.parametrize(
    "content",
    [HEAD, HEAD + "# Only add() is public now.\n", "# The rest of the input is unchanged.\n" + OLD],
)
def test_a_plain_deletion_and_an_honest_remark_are_written(bench, content):
    bench.use({"calc.py": OLD})
    draft = bench.draft("calc.py")
    WriteFile("calc.py", content).run(STEP, draft)
    assert draft.read("calc.py").strip() == content.strip()
