import re

from tests.support.api import KEY, Refuse, Say
from tests.support.calling import use_dummy_access
from tests.support.clouds import NO_STRUCTURED_OUTPUTS
from tests.support.proxy import closed_address
from tests.support.world import ROOT


def test_live_tries_each_model_once_and_says_what_to_do(world):
    use_dummy_access(world)
    world.roles.update(dict.fromkeys([*world.roles, "quality", "curator"], Say("OK")))
    world.cli("doctor")
    assert not world.api.seen
    assert world.cli("doctor", "--live").stdout.count("answers, for $0.0") == len(world.api.seen) == 3
    assert all(seen.body["max_tokens"] <= 16 for seen in world.api.seen)
    assert all("format" in seen.body["output_config"] for seen in world.api.seen)
    assert "read_file" in world.api.of("planner")[0].tools

    world.api.retained, world.api.no_schema = {"claude-opus-5-6"}, NO_STRUCTURED_OUTPUTS
    said = world.cli("doctor", "--live").stdout
    assert "claude-sonnet-5-6 stands in" in said and said.count("schema in the prompt") == 3
    world.api.retained = set()

    world.configure(models={"fallback": "claude-fable-5-2"})
    world.roles["planner"] = Refuse(400, "invalid_request_error", "Your credit balance is too low")
    said = world.cli("doctor", "--live", code=1).stdout
    assert "Add credit" in said and "check its name under [models]" in said and said.count("FAIL") == 2

    world.api.key = "another"
    said = world.cli("doctor", "--live", code=1).stdout
    assert said.count("check ANTHROPIC_API_KEY") == 1 and KEY not in said

    world.env["ALL_PROXY"] = f"socks5://{closed_address()}"
    assert "proxy in ALL_PROXY" in world.cli("doctor", "--live", code=1).stdout


def test_remote_roles_without_a_broker_are_flagged_and_a_blocked_bubblewrap_is_hinted(world, no_bubblewrap):
    world.configure(remote_roles=["builder"])
    said = world.cli("doctor", code=1).stdout
    assert "Set broker or remove remote_roles" in said and "bwrap-userns-restrict" in said
    assert "ok    sandbox    Landlock" in said


def test_a_git_older_than_the_readme_requires_is_flagged(world):
    major, minor = re.search(r"git (\d+)\.(\d+) or later", (ROOT / "README.md").read_text()).groups()
    fake = world.folder / "bin" / "git"
    fake.parent.mkdir()
    world.env["PATH"] = f"{fake.parent}:{world.env['PATH']}"
    for version, verdict in ((int(minor) - 1, "FAIL"), (int(minor), "ok")):
        fake.write_text(f"#!/bin/sh\necho git version {major}.{version}.1\n")
        fake.chmod(0o755)
        assert f"{verdict:6}git " in world.cli("doctor", code=None).stdout
