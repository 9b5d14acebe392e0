import pytest

from schemas import codec
from schemas.errors import Invalid
from schemas.outcomes import Scoped
from schemas.work import Result


def test_a_message_is_checked_when_written_and_when_read():
    with pytest.raises(Invalid, match="task_id"):
        codec.dumps(Result("../escape", 1, Scoped()))
    with pytest.raises(Invalid, match="attempt"):
        codec.loads(Result, b'{"task_id": "a", "attempt": 0, "outcome": {"type": "scoped"}}')
