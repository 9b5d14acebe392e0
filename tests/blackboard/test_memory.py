from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from blackboard import memory

SHOP, BLOG = Path("/code/shop"), Path("/code/blog")
TEXT = """# Mine

- General.

## Repository: /code/shop

* Cents.
```sh
# a comment, not a heading
make
```

## repositorio: `/code/blog/`
- Markdown.

## Later
- General too.
"""


def test_each_repository_gets_the_general_parts_and_its_own():
    assert memory.statements(TEXT, None) == ["General.", "General too."]
    assert memory.statements(TEXT, BLOG) == ["Markdown."]
    assert "make" in memory.applying(TEXT, SHOP) and "Markdown" not in memory.applying(TEXT, SHOP)
    assert memory.applying(TEXT, None) == "# Mine\n\n- General.\n\n## Later\n- General too."


def test_an_edit_touches_one_line_of_one_part():
    assert memory.edited(TEXT, SHOP, "Cents.", "Euros.") == TEXT.replace("Cents", "Euros")
    assert memory.edited(TEXT, BLOG, "Markdown.", "") == TEXT.replace("- Markdown.\n", "")
    assert memory.edited(TEXT, None, "", "New.") == TEXT.replace("General.\n", "General.\n- New.\n")
    assert memory.edited(TEXT, BLOG, "Cents.", "") is None


LINES = ["", "- a", "b", "# T", "```", "## Repository: /code/shop", "## Repository: /code/blog"]


@given(st.lists(st.sampled_from(LINES), max_size=7), st.sampled_from([None, SHOP]))
def test_an_addition_lands_in_its_part_and_loses_nothing(lines, repo):
    text = "\n".join(lines)
    added = memory.edited(text, repo, "", "New.")
    assert "New." in memory.statements(added, repo)
    for part in (None, SHOP, BLOG):
        assert [line for line in memory.statements(added, part) if line != "New."] == memory.statements(
            text, part
        )
