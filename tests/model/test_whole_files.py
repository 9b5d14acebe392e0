import pytest

from agents.model.access import model_access, model_policy
from agents.whole_files import fenced_files
from schemas.config import Config
from schemas.errors import Invalid


def test_the_local_backend_is_free_returns_whole_files_and_has_no_second_opinion():
    config = Config(backend="local")
    assert model_policy(config).tests_decide
    assert model_access(config, "reflexive", "http://127.0.0.1:1/v1") is None
    builder = model_access(config, "builder", "http://127.0.0.1:1/v1")
    assert (builder.whole_files, builder.price.output) == (True, 0)


@pytest.mark.parametrize(
    "text",
    [
        "a.py\n```python\nx = 1\n```",
        "Here it is:\n```\nx = 1\n```\nDone.",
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
