"""Entries, grants and addresses, as pure functions: nothing is looked up or dialled."""

from ipaddress import ip_address

import msgspec
import pytest

from schemas.config import RepoConfig
from schemas.places import address_of, parse
from workspace.sandbox.network import rules, upstream, variables
from workspace.sandbox.network.dialer import Dialer, Refused


@pytest.mark.parametrize(
    ("grant", "asked", "allowed"),
    [
        ("API.example.com.", "api.example.com:8443", True),
        ("example.com", "api.example.com:443", False),
        ("example.com:443", "example.com:80", False),
        ("*.example.com", "a.b.example.com:443", True),
        ("*.example.com", "badexample.com:443", False),
        ("*.example.com", "example.com:443", False),
        ("bücher.example", "xn--bcher-kva.example:443", True),
        ("localhost:9200", "[::1]:9200", True),
        ("localhost:9200", "[::ffff:127.0.0.1]:9200", True),
        ("localhost:9200", "127.0.0.2:9200", False),
        ("127.0.0.1:9200", "localhost:9201", False),
    ],
)
def test_what_an_entry_grants(grant, asked, allowed):
    assert rules.allows([parse(grant)], parse(asked)) == allowed


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ("https://me:hunter2@example.com/", "no scheme, login"),
        ("10.0.0.0/8", "mask"),
        ("localhost", "needs the port"),
        ("example.com:0", "1 to 65535"),
        ("example.com:https", "1 to 65535"),
        ("*", "network = true"),
        *[(entry, "not a host") for entry in ("", "a b", "a.com\n", "::1", "127.1", "0x7f000001", "a.*.com")],
    ],
)
def test_a_bad_entry_is_explained(entry, advice):
    with pytest.raises(msgspec.ValidationError, match=f"network: .*{advice}") as raised:
        msgspec.convert({"network": [entry]}, RepoConfig)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "127.8.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::", "169.254.0.9", "fe80::9"]
)
def test_a_name_does_not_open_a_guarded_address(host):
    name, guarded, ordinary = parse("example.com:443"), address_of(host), ip_address("10.0.0.5")
    dialer = Dialer([name], learns=False)
    assert dialer.permitted(name, [guarded, ordinary]) == [ordinary]
    with pytest.raises(Refused) as raised:
        dialer.permitted(name, [guarded])
    assert Dialer([name, raised.value.place], learns=False).permitted(name, [guarded]) == [guarded]


@pytest.mark.parametrize(
    ("no_proxy", "place", "exempt"),
    [
        ("a.com, .corp.example", "npm.corp.example:443", True),
        ("corp.example", "npm.corp.example:443", True),
        ("corp.example", "notcorp.example:443", False),
        ("corp.example:8443", "corp.example:443", False),
        ("10.0.0.0/8", "10.1.2.3:80", True),
        ("<local>,::1,*", "example.com:443", True),
        ("", "example.com:443", False),
    ],
)
def test_no_proxy(no_proxy, place, exempt):
    assert upstream.is_exempt(parse(place), no_proxy) == exempt


def test_java_keeps_its_other_options():
    given = {"JAVA_TOOL_OPTIONS": "-Duser.home=/h"}
    env = variables.for_proxy(parse("127.0.0.1:3128"), given, installs=True, goes_out=True)
    assert {"-Duser.home=/h", "-Dhttps.proxyPort=3128"} <= set(env["JAVA_TOOL_OPTIONS"].split())
