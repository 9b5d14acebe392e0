import signal
import subprocess
import tempfile

import pytest

from pizarra.supervisor import signing
from schemas.trail import Delivering
from tests.support import faults
from tests.support.needs import needs
from tests.support.world import until
from workspace.git.command import GitError

pytestmark = [needs("ssh-keygen"), needs("gpg")]


def program(world, name, body):
    path = world.folder / name
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o700)
    return str(path)


def ssh_key(world, passphrase=""):
    key, allowed = world.home / "key", world.home / "allowed"
    # ECDSA, because its signatures differ each time.
    subprocess.run(["ssh-keygen", "-q", "-t", "ecdsa", "-N", passphrase, "-f", key], check=True)
    allowed.write_text(f"user@example.com {key.with_suffix('.pub').read_text()}")
    world.env.pop("SSH_AUTH_SOCK", None)
    world.git("config", "--global", "gpg.format", "ssh")
    world.git("config", "user.signingkey", "~/key")
    world.git("config", "gpg.ssh.allowedSignersFile", str(allowed))
    return key


@pytest.fixture
def gpg(world):
    # Not under pytest's folder, whose path can be too long for the agent's socket.
    with tempfile.TemporaryDirectory() as home:
        world.env["GNUPGHOME"] = home
        pinentry = program(world, "pinentry", f"touch {world.folder}/asked")
        with open(f"{home}/gpg-agent.conf", "w") as file:  # noqa: PTH123
            file.write(f"pinentry-program {pinentry}\ns2k-count 65536\n")

        def run(passphrase, *arguments):
            unattended = ["gpg", "--batch", "--pinentry-mode=loopback", "--passphrase", passphrase]
            subprocess.run(
                [*unattended, *arguments], env=world.env, input=b"", capture_output=True, check=True
            )

        yield run
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], env=world.env, check=True)


def parked(world):
    world.configure(repo={"sign": True})
    world.submit()
    world.run(code=3)
    assert world.status()["reason"] == "environment" and not world.branches()
    assert not (world.folder / "asked").exists()
    world.cli("audit")
    return world.notice()


def delivered_on_answer(world):
    calls = len(world.api.seen)
    world.cli("answer", "fix", "retry")
    world.run()
    assert len(world.api.seen) == calls
    faults.assert_each_delivered_once(world, ["fix"])


def test_a_signed_commit_is_verified_audited_and_replayed(world):
    ssh_key(world)
    world.git("config", "user.name", "Test User Jr.")
    world.git("config", "i18n.commitEncoding", "ISO-8859-1")
    world.configure(repo={"sign": True})
    world.submit()
    world.run()
    world.git("verify-commit", "pizarra/fix")
    for command in (["gc"], ["audit"], ["audit", "--commit", "pizarra/fix"], ["replay", "fix"]):
        world.cli(*command)
    world.commit({"mine.txt": "moved\n"})
    world.cli("integrate", "fix", "--id", "all", "--onto", "main")
    world.run()
    world.git("verify-commit", "pizarra/all")
    world.git("checkout", "-q", "--detach", "pizarra/fix")
    world.git("commit", "-q", "--amend", "--no-edit", "--no-gpg-sign")
    assert "a copy" in world.cli("audit", "--commit", "HEAD").stdout


def test_a_locked_ssh_key_parks_the_task_until_it_is_unlocked(world):
    key = ssh_key(world, "secret")
    askpass = program(world, "askpass", f"touch {world.folder}/asked")
    world.env |= {"SSH_ASKPASS": askpass, "SSH_ASKPASS_REQUIRE": "force"}
    assert "wants a passphrase" in parked(world)
    subprocess.run(["ssh-keygen", "-q", "-p", "-P", "secret", "-N", "", "-f", key], check=True)
    delivered_on_answer(world)
    world.git("verify-commit", "pizarra/fix")


def test_a_locked_gpg_key_opens_no_pinentry_and_signs_once_the_agent_holds_it(world, gpg):
    gpg("secret", "--quick-generate-key", "Test User <user@example.com>", "ed25519", "sign")
    subprocess.run(["gpgconf", "--reload", "gpg-agent"], env=world.env, check=True)
    assert "wants a passphrase" in parked(world)
    gpg("secret", "--sign")
    delivered_on_answer(world)
    world.git("verify-commit", "pizarra/fix")


def test_a_failing_signer_is_quoted_and_signing_can_be_switched_off(world):
    world.git("config", "gpg.program", program(world, "my signer", "echo no card inserted >&2; exit 2"))
    assert "no card inserted" in parked(world)
    world.configure(repo={"sign": False})
    delivered_on_answer(world)
    assert "gpgsig" not in world.git("cat-file", "commit", "pizarra/fix")


def test_a_signer_that_hangs_is_ended(world):
    world.git("config", "gpg.program", program(world, "signer", "sleep 600"))
    base, tree = world.git("rev-parse", "HEAD", "HEAD^{tree}").split()
    fixed = Delivering(base, tree, "b", "A", "a@example.com", "1 +0000", "M\n", True, True, False)
    with pytest.raises(GitError, match="did not finish"):
        signing.sign(world.repo, fixed, b"\n\nM\n", world.folder / "scratch", limit_s=0.5)
    until(lambda: not world.running("sleep"))


def test_a_kill_at_every_point_of_delivery_leaves_one_signed_commit_and_a_whole_board(world):
    world.git("config", "gpg.program", "false")
    parked(world)
    ssh_key(world)
    world.cli("answer", "fix", "retry")
    points = faults.inject(world, "kill")
    while (code := world.run(code=None).returncode) == -signal.SIGKILL:
        until(lambda: not world.processes())
        fault = world.env.pop("FAULT")
        world.cli("audit")
        world.env["FAULT"] = fault
    del world.env["FAULT"]
    labels = " ".join(path.name for path in points.iterdir())
    assert code == 0 and all(part in labels for part in ("signed-commit", "update-ref", "fix.patch"))
    assert world.kinds().count("escalated") == 1
    faults.assert_each_delivered_once(world, ["fix"])
    world.git("verify-commit", "pizarra/fix")
