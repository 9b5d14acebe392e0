import unittest
from types import SimpleNamespace

import pytest

from tests.support.bench import both_ways
from tests.support.world import write_files
from workspace.sandbox.variables import granted_variables, redact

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


SECRET = "".join(["Zq8", "vT2mXw", "9LkPa4", "RbN7cYe", "5HdJs3", "UfG6oWi", "1AxM0t"]) * 2


def pieces_left(secret, text):
    return [secret[at : at + 5] for at in range(len(secret) - 4) if secret[at : at + 5] in text]


@pytest.mark.parametrize("value", [SECRET, "correct horse battery staple " * 3 + "and more"])
@pytest.mark.parametrize(
    "pair",
    [
        lambda value: (value, "other"),
        lambda value: (value, value + "!"),
        lambda value: ({"key": value, "n": 1}, {"key": value, "n": 2}),
        lambda value: ([value.encode()] * 2, [b""]),
        lambda value: (f"Bearer {value}", "Bearer " + "x" * 90),
    ],
)
def test_nothing_is_left_of_a_secret_that_unittest_cuts_short(value, pair):
    with pytest.raises(AssertionError) as failure:
        unittest.TestCase().assertEqual(*pair(value))
    assert pieces_left(value, str(failure.value))
    assert not pieces_left(value, redact(str(failure.value), {"API_TOKEN": value}))


@pytest.mark.parametrize(
    "form",
    [
        "host=db user=shop password={} dbname=shop",
        "host=db password='{}'",
        "Server=db;User Id=shop;Pwd={};",
        "Driver={{ODBC}};PWD={{{}}}",
        "jdbc:postgresql://db/shop?user=shop&password={}&ssl=true",
        "shop:{}@tcp(db:3306)/shop",
        "shop/{}@db:1521/shop",
        "redis://:{}@db",
        '{{"user": "shop", "password": "{}"}}',
    ],
)
def test_the_password_inside_a_connection_string_is_hidden_on_its_own(form):
    said = redact("login failed for shop with tulip-tree", {"DB": form.format("tulip-tree")})
    assert said == "login failed for shop with [DB]"


def test_words_that_a_value_shares_with_the_code_are_left():
    granted = {"SETTINGS": "webshop.settings.test", "SECRET_KEY": "only_for_testing", "DB": "postgres://db/x"}
    log = "test_for_testing (webshop.settings_tests.Case) ... ok\nwebshop/postgres.py ...."
    assert redact(log, granted) == log


@both_ways
@pytest.mark.parametrize("settings", [{}, {"setup": "test ! -e lib/.env -a -e lib/data.txt"}])
def test_only_the_tracked_files_of_a_submodule_are_lent(bench, world, mode, settings):
    inner = world.make_repo("inner", {"deep.txt": "deep\n"})
    library = world.make_repo("library", {"data.txt": "data\n", ".gitignore": ".env\n"})
    submodule = ("-c", "protocol.file.allow=always", "submodule")
    world.git(*submodule, "add", "-q", str(inner), "inner", repo=library)
    world.commit({}, library)
    world.git(*submodule, "add", "-q", str(library), "lib")
    world.git(*submodule, "update", "-q", "--init", "--recursive")
    world.commit({})
    write_files(world.repo, dict.fromkeys(("lib/.env", "lib/inner/.env", "lib/notes.txt"), "private\n"))
    world.configure(settings, sandbox=mode)
    listed = bench.run("find lib/ -type f ! -name '.git?*' | sort | xargs cat").output
    assert listed == "data\ndeep\n"
    assert (world.repo / "lib/.env").read_text() == "private\n"
