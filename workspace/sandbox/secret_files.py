"""Whether a file of the user's looks like a secret. Tests, and so models, never get such a file."""

from pathlib import Path

from blackboard.home import expanded
from schemas.config import TestPolicy
from text.redaction import assigned_secrets
from text.secrets import tokens_in, url_passwords_in
from workspace.git import paths

_NAMES = (
    *(".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".flaskenv", ".dev.vars"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx", "*.gpg", "*.asc"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh", ".aws", ".gnupg", ".kube", "kubeconfig*"),
    *(".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", "*.tfstate*", "*.tfvars", "local_settings.*"),
    *("*secret*", "*credential*", "*password*", "*apikey*", "*api[-_]key*", "*service[-_]account*"),
    *("token", ".token", "*.token", "*[-_]token", "token.*", "*[-_]token.*"),
)
# In code and translations, `password = "…"` is more often a label than a password.
_SETTINGS = ("", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".txt", ".local")
_READ_BYTES, _SHORT_BYTES = 1_000_000, 10_000


def is_secret(repo: Path, name: str, policy: TestPolicy) -> bool:
    path = repo / name
    if paths.matching(_NAMES, [name.lower()]):
        return True
    if policy.env_file and path.resolve() == (repo / policy.folder / expanded(policy.env_file)).resolve():
        return True
    try:
        with path.open("rb") as file:
            content = file.read(_READ_BYTES)
    except OSError:
        return True
    text = content.decode(errors="replace")
    may_be_settings = b"\0" not in content and (path.suffix in _SETTINGS or len(content) < _SHORT_BYTES)
    return bool(tokens_in(text) or url_passwords_in(text) or (may_be_settings and assigned_secrets(text)))
