import subprocess
from io import BytesIO

import pytest

from tests.support.world import COMMAND
from text.reading import MB, TooLarge, read_all, read_line


@pytest.mark.parametrize("read", [read_all, read_line])
def test_the_limit_itself_is_allowed_and_reading_stops_just_past_it(read):
    assert len(read(BytesIO(bytes(MB)), "it", 1)) == MB
    stream = BytesIO(bytes(3 * MB))
    with pytest.raises(TooLarge, match="limit of 1 MB"):
        read(stream, "it", 1)
    assert stream.tell() == MB + 1


@pytest.mark.parametrize(
    "words, cause",
    [
        ("submit -", "limit of 1 MB"),
        ("gate -", "limit of 20 MB"),
        ("gate --jsonl", "limit of 20 MB"),
        ("gate hello --prev /dev/zero", "limit of 20 MB"),
        ("hook", "limit of 20 MB"),
        ("audit --bundle /dev/zero", "a device"),
    ],
)
def test_endless_input_is_refused(world, words, cause):
    # The cap on memory makes a reader with no limit fail, and spares the machine.
    capped = ["sh", "-c", 'ulimit -v 2000000; exec "$@" < /dev/zero', "sh", *COMMAND, *words.split()]
    done = subprocess.run(capped, cwd=world.repo, env=world.env, capture_output=True, text=True)
    assert cause in done.stdout + done.stderr
    assert (done.returncode == 0) == (words == "hook")
