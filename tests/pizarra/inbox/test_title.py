import pytest

from pizarra.inbox.task_file import read_inbox_file
from pizarra.inbox.title import title_of
from schemas.errors import Invalid

SAID = "add(2, 3) in calc.py returns -1 instead of 5"
DICHO = "add(2, 3) en calc.py devuelve -1 en vez de 5"
FRONT = "---\nname: Bug\nabout: Bugs: report one\ntitle: '[BUG] '\nlabels:\n- bug\nassignees: ''\n\n---\n\n"
CLASSIC = f"""<!--
Thanks for reporting! Please search the open issues first.
-->
**Describe the bug** <!-- be brief -->
A clear and concise description of what the bug is.
{SAID}

**To Reproduce**
1. Open a Python shell
2. Import calc
3. Call add(2, 3)

**Expected behavior**
It returns 5.
"""
FORM = f"""### Before you start

- [x] I have searched the existing issues

### Contact details

_No response_

### Which system do you use?

Ubuntu 24.04 on a laptop

### What happened?

```
Traceback (most recent call last):
```
{SAID}
"""
SPANISH = f"""## 🐛 Informe de error
<!-- Please fill in all of the sections below, and remove the ones that do not apply to you. -->

### Descripción del problema
{DICHO}

### Pasos para reproducirlo
1. Abre una consola
2. Llama a add(2, 3)

### Comportamiento esperado
Debe devolver 5.
"""
TITLES = [
    (CLASSIC, SAID),
    (FORM, SAID),
    (SPANISH, DICHO),
    (f"### Release\n1.2\n### Tell us more\n{SAID}", SAID),
    (f"**Describe el error:** {DICHO}", DICHO),
    (f"# Fix the total\n{CLASSIC}", "Fix the total"),
    ("## Fix the total\nIt is wrong.\n## Notes\nNone.", "Fix the total"),
    ("### The total is wrong\nSee cart.py, line 3.", "The total is wrong"),
    ("Remove the <!-- old --> comment from a.html", "Remove the <!-- old --> comment from a.html"),
    ("- [ ] Rename total\n- [ ] Update its callers", "Rename total"),
]


@pytest.mark.parametrize("front", ["", FRONT])
@pytest.mark.parametrize(("body", "title"), TITLES, ids=range(len(TITLES)))
def test_the_title_is_what_the_person_wrote(front, body, title):
    task = read_inbox_file("a.md", (front + body).encode()).message
    assert task.task == body.strip()
    assert title_of(task.task) == title_of(front + body) == title


@pytest.mark.parametrize("written", ["[BUG] Wrong sum", '"[BUG] Wrong sum"', ">\n  [BUG] Wrong\n  sum"])
def test_a_title_that_was_filled_in_is_the_title(written):
    text = f"---\nname: Bug\ntitle: {written}\nbudget_usd: 1\nlabels: [bug]\n---\n{CLASSIC}"
    task = read_inbox_file("a.md", text.encode()).message
    assert (title_of(task.task), title_of(text), task.budget_usd) == ("[BUG] Wrong sum", "[BUG] Wrong sum", 1)


@pytest.mark.parametrize(
    ("written", "title"),
    [("'It''s wrong'", "It's wrong"), ('"Wrong sum" # a hint', "Wrong sum"), ("Undo #12", "Undo #12")],
)
def test_a_quoted_title_is_read_as_yaml_and_a_bare_one_as_typed(written, title):
    text = f"---\ntitle: {written}\n---\n{CLASSIC}"
    assert title_of(read_inbox_file("a.md", text.encode()).message.task) == title


@pytest.mark.parametrize(
    ("row", "cause"), [("budget: 2", '"budget_usd"'), ("repository: a", '"repo"'), ("files: *.py", "line 3")]
)
def test_a_slip_beside_the_fields_of_a_template_is_still_refused(row, cause):
    with pytest.raises(Invalid, match=cause):
        read_inbox_file("a.md", f"---\nname: Bug\n{row}\nlabels: bug\n---\n{CLASSIC}".encode())


def test_a_pasted_template_passes_the_gates_and_names_the_commit(world):
    world.drop("form.md", FRONT + FORM)
    world.drop("spanish.md", FRONT + SPANISH)
    pasted = world.cli("submit", "-", stdin=FRONT + CLASSIC).stdout.strip()
    assert pasted.startswith("add-2-3-in-calc-py")
    world.run()
    subjects = [world.git("log", "-1", "--format=%s", branch) for branch in world.branches()]
    assert subjects == [SAID, SAID, DICHO]
    assert sum("read in Spanish" in request.text for request in world.api.of("planner")) == 1
