import pytest

from agents.small.fences import fenced_files
from schemas.errors import Invalid


@pytest.mark.parametrize(
    "text",
    [
        "a.py\n```python\nx = 1\n```",
        "Here it is:\n```\nx = 1\n```\nDone.",
        "In a.py, this must change:\n```\nx\n```\nHere is the file:\n```py\nx = 1\n```",
        "```a.py\r\nx = 1\r\n```",
        "```\nx = 1\n```\n\n# Request\n```\nA request that is longer than the file\n```",
        "test_a.py\n```\nassert x == 1, 'longer'\n```\n```\nx = 1\n```",
    ],
)
def test_a_whole_file_is_found_among_prose_and_other_fences(text):
    assert fenced_files(text, ("a.py",)) == {"a.py": "x = 1\n"}


@pytest.mark.parametrize("text", ["x = 1", "```\nx = 1\n", "b.py\n```\nx = 1\n```"])
def test_a_missing_unclosed_or_misnamed_fence_is_refused(text):
    with pytest.raises(Invalid, match="code fence"):
        fenced_files(text, ("a.py",))


@pytest.mark.parametrize(
    "readme",
    [
        "# Calc\n\n```sh\npip install calc\n```\n\nThat is all.\n",
        "# Calc\n\nRun:\n```\npython a.py\n```\nThen:\n```\n.\n└── a.py\n```\n",
        "````md\n```py\nx\n```\n````\n1. Run\n   ```sh\n   make\n   ```\n",
    ],
)
@pytest.mark.parametrize("after", ["", "Now run:\n```\nmake\n```", "Try it\n```sh\nmake\n```"])
@pytest.mark.parametrize("marks", ["```", "`````"])
def test_a_file_keeps_its_own_fences(readme, after, marks):
    files = {"README.md": readme, "a.py": "x = 1\n"}
    for names in (["README.md"], ["README.md", "a.py"], ["a.py", "README.md"]):
        text = "".join(f"{name}\n{marks}\n{files[name]}{marks}\n\n" for name in names) + after
        assert fenced_files(text, tuple(names)) == {name: files[name] for name in names}


def test_a_reply_that_the_release_stored_is_read_as_the_release_read_it():
    text = "README.md\n```\nRun\n```sh\nmake\n```\nDone\n```"
    assert fenced_files(text, ("README.md",), as_released=True) == {"README.md": "Run\n```sh\nmake\n"}
