"""What one run of `setup` may reach, and what it is told of the user's registries."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from blackboard import atomic
from blackboard.removal import remove
from schemas.config import TestPolicy
from workspace.sandbox.registries import file_hosts, locks, node, others, python
from workspace.sandbox.registries.logins import TRUST_VARIABLES, Logins
from workspace.sandbox.registries.settings import (
    SETTINGS_FILES,
    Base,
    Settings,
    is_local,
    origin,
    text_of,
    without_logins,
)

_READERS = (python, node, others)
_ADDRESS_IN_COMMAND = re.compile(r"""(?:(-i|index|index-url|registry)[\s=]+["']?)?(https?://[^\s"';&]+)""")
_AUTHORITIES = ".pizarra-authorities.pem"


class Access:
    def __init__(self, base: Base, policy: TestPolicy) -> None:
        self._base, self._policy, self._settings = base, policy, Settings()
        for reader in _READERS:
            reader.read(self._settings, base)
        for option, url in _ADDRESS_IN_COMMAND.findall(base.command):
            if option or url != without_logins(url):
                self._settings.add(url, {"": "", "registry": node.PROTOCOL}.get(option, python.PROTOCOL))
        if self._settings.logins:  # One of them may be for a default registry.
            self._add_defaults()
        # In the clear, a login only goes to this machine.
        listed = [f"https://{place}" for place in policy.registries]
        listed += filter(is_local, (f"http://{place}" for place in policy.registries))
        self.logins = Logins(self._settings, listed)

    @property
    def variables(self) -> dict[str, str]:
        """They take the place of the user's own, which may hold passwords."""
        return self._settings.variables

    @property
    def command(self) -> str:
        command = without_logins(self._base.command)
        if not self.logins.opens_tls:
            return command
        # Only the shell knows where this sandbox shows the home.
        trust = " ".join(f'{name}="$HOME/{_AUTHORITIES}"' for name in TRUST_VARIABLES)
        return f"export {trust}\n{command}"

    def places(self, tree: str, check: Callable[[], None]) -> tuple[str, ...]:
        """All that `setup` may reach on `tree`, which is a model's work."""
        self._add_defaults()
        base, registries = self._base, self._settings.registries
        found = {*self._policy.registries, *text_of(_record(base)).split()}
        found |= {at.place for at in map(origin, [*registries, *locks.addresses(base)]) if at}
        wanted = file_hosts.new_packages(base.store, base.tree, tree)
        return tuple(sorted(found | file_hosts.learn(registries, self.logins, wanted, check)))

    def remember(self, reached: Iterable[str]) -> None:
        """What the user's own `setup` reached. It adds up, since with a warm cache the next reaches less."""
        record = _record(self._base)
        atomic.replace(record, "\n".join(sorted({*text_of(record).split(), *reached})).encode())

    def furnish(self, home: Path) -> None:
        """Writes the user's settings, without logins, where the package managers look for them."""
        files = dict(self._settings.files)
        if self.logins.opens_tls:
            files[_AUTHORITIES] = self.logins.authorities()
        for name in (*SETTINGS_FILES, _AUTHORITIES):
            _clear(home, name)
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(os.fsencode(text))

    def _add_defaults(self) -> None:
        for reader in _READERS:
            reader.add_defaults(self._settings, self._base)


def _record(base: Base) -> Path:
    """Beside the download cache, so that neither is deleted without the other."""
    return base.store.folder / "reached"


def _clear(home: Path, name: str) -> None:
    """An earlier `setup` may have left a link on the way, which we would follow outside the sandbox."""
    path = home
    for part in Path(name).parts:
        path /= part
        if path.is_symlink() or path.is_file():
            path.unlink()
            return
    remove(path)
