import pytest

from pizarra.inbox.resend import with_written_fields
from schemas.errors import Invalid
from schemas.inbox import Task


def test_fields_typed_into_a_mended_request_are_read_as_fields():
    typed = Task("---\nrepo: /blog\nbudget_usd: 0.5\n---\nSort the posts", repo="/shop", test="true")
    assert with_written_fields(typed) == Task("Sort the posts", repo="/blog", test="true", budget_usd=0.5)
    with pytest.raises(Invalid, match="budgt_usd"):
        with_written_fields(Task("---\nbudgt_usd: 0.5\n---\nSort the posts"))
