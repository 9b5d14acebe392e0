"""Has git sign a commit with the user's own settings, and with nobody there to ask for a passphrase."""

import re
import shlex
import tempfile
from pathlib import Path

from blackboard import atomic
from schemas.trail import Delivering
from workspace.git.command import GitError, git, invocation, line, records
from workspace.process import run_bounded

LIMIT_S = 20
_SIGNATURE = re.compile(rb"\ngpgsig(-sha256)? .*(\n .*)*\Z")
_WAYS_TO_ASK = ("DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY", "SSH_ASKPASS")
_LOCKED = re.compile(r"passphrase|can't get input|pinentry", re.IGNORECASE)
_PROGRAMS = {"openpgp": ("gpg", r"^gpg\.(openpgp\.)?program$"), "x509": ("gpgsm", r"^gpg\.x509\.program$")}


def without_signature(commit: bytes) -> bytes:
    header, gap, message = commit.partition(b"\n\n")
    return _SIGNATURE.sub(b"", header) + gap + message


def sign(repo: Path, fixed: Delivering, text: bytes, scratch: Path, limit_s: float = LIMIT_S) -> bytes:
    """`text`, the commit that `fixed` describes, with a signature. Its tree and parents must be in `repo`."""
    who = {"NAME": fixed.author, "EMAIL": fixed.email, "DATE": f"@{fixed.date}"}
    env = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in who.items()}
    env["GIT_COMMITTER_NAME"], env["GIT_COMMITTER_EMAIL"] = fixed.committed_by
    atomic.make_folder(scratch)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        message, log = Path(folder, "message"), Path(folder, "log")
        message.write_bytes(text.partition(b"\n\n")[2])
        log.touch()
        settings = ["-c", "i18n.commitEncoding=UTF-8", *_unattended_gpg(repo, log)]
        parents = [word for parent in fixed.parents for word in ("-p", parent)]
        arguments = ["commit-tree", "-S", *parents, "-F", str(message), fixed.tree]
        command, env = invocation(repo, *settings, *arguments, env=env | {"SSH_ASKPASS_REQUIRE": "never"})
        env = {name: value for name, value in env.items() if name not in _WAYS_TO_ASK}
        done = run_bounded(command, repo, env, limit_s, lambda: None)
        said = log.read_text(errors="replace") + done.output
    if done.code is None:
        raise _unsigned(
            f"the signer did not finish in {limit_s:g} s; it may be waiting for a passphrase or a touch"
        )
    if done.code != 0:
        raise _unsigned(_cause(said))
    signed = git(repo, "cat-file", "commit", done.output.split()[-1])
    if signed == text or without_signature(signed) != text:
        raise _unsigned("git would not sign its author and message as they are")
    return signed


def _unattended_gpg(repo: Path, log: Path) -> list[str]:
    """Settings that wrap the signer: git can pass it no options, and before 2.41 hides what it says."""
    kind = line(git(repo, "config", "--get", "gpg.format", ok=1)) or "openpgp"
    if kind not in _PROGRAMS:
        return []
    program, setting = _PROGRAMS[kind]
    if named := records(git(repo, "config", "-z", "--type=path", "--get-regexp", setting, ok=1)):
        program = named[-1].partition("\n")[2]
    words = [program]
    if Path(program).name in ("gpg", "gpg2", "gpgsm"):
        # The agent would open a pinentry on its own display. Now it uses only a passphrase that it holds.
        words += ["--batch", "--no-tty", "--pinentry-mode=loopback"]
    wrapper, kept = log.with_name("signer"), shlex.quote(str(log))
    wrapper.write_text(f'#!/bin/sh\n{shlex.join(words)} "$@" 2>{kept}\ncode=$?\ncat {kept} >&2\nexit $code\n')
    wrapper.chmod(0o700)
    return ["-c", f"gpg.{kind}.program={wrapper}"]


def _cause(said: str) -> str:
    rows = dict.fromkeys(row.strip() for row in said.splitlines() if not row.startswith("[GNUPG:]"))
    words = "; ".join(filter(None, rows))[-600:]
    if _LOCKED.search(words):
        return f"the key wants a passphrase, so unlock it in ssh-agent or gpg-agent ({words})"
    return words


def _unsigned(cause: str) -> GitError:
    return GitError(
        f"the commit could not be signed: {cause}. "
        "Mend the signer, or set `sign = false` for this repository; any answer then delivers the work"
    )
