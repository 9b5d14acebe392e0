from types import SimpleNamespace

from agents.workspace.sandbox.variables import granted_variables, redact

ENV_FILE = """\
# Keys
export KEY="-----BEGIN-----
abcdefgh=
-----END-----"
PASSWORD=pa$$${HOME}#1 # a comment
QUOTED='año $KEY'
EMPTY=
ONLY_A_NAME
"""


def test_an_env_file_gives_whole_values_as_they_are_written(tmp_path):
    (tmp_path / ".env").write_bytes(ENV_FILE.replace("\n", "\r\n").encode("utf-16"))
    granted = granted_variables(SimpleNamespace(env=(), env_file=".env", folder=""), tmp_path)
    assert granted == {
        "KEY": "-----BEGIN-----\nabcdefgh=\n-----END-----",
        "PASSWORD": "pa$$${HOME}#1",
        "QUOTED": "año $KEY",
        "EMPTY": "",
    }
    assert redact("bad line abcdefgh=", granted) == "bad line [KEY]"
