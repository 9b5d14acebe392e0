"""Where a repository lives, read from a remote's URL; and the token that is for there."""

import os
import re
from dataclasses import dataclass
from hashlib import sha256

from pizarra.forge.errors import TokenUnusable
from schemas.config import TOKEN_NAMES, ForgeKind
from schemas.errors import Invalid

_HOST = r"[\w.-]+|\[[0-9a-fA-F:]+\]"
_URL = re.compile(rf"(https?|ssh|git|git\+ssh)://(?:[^/]*@)?({_HOST})(?::(\d+))?(/.*)", re.ASCII)
_SCP = re.compile(rf"(?:[^/@:]+@)?({_HOST}):(?!//)(.+)", re.ASCII)
_PATH = re.compile(r"((?:/[\w.~-]+)*)/([\w.-]+)/([\w.-]+?)(?:\.git)?/*", re.ASCII)
_USUAL_PORTS = {"http": "80", "https": "443"}
_GITHUB_ALIASES = ("github.com", "www.github.com", "ssh.github.com")


@dataclass(frozen=True)
class Address:
    """`site` is the forge's web root, such as `https://git.example.com/gitea`.

    `remote` is git's name for the repository. `fork` is `origin`, if that is another one."""

    kind: ForgeKind
    site: str
    owner: str
    name: str
    remote: str = "origin"
    fork: "Address | None" = None

    @property
    def home(self) -> "Address":
        """Where Pizarra's branches are pushed."""
        return self.fork or self

    @property
    def url(self) -> str:
        return f"{self.site}/{self.owner}/{self.name}"

    @property
    def api(self) -> str:
        if self.kind == "gitea":
            return f"{self.site}/api/v1"
        host = self.site.removeprefix("https://")
        if re.fullmatch(r"github\.com|[\w-]+\.ghe\.com", host):
            return f"https://api.{host}"
        return f"{self.site}/api/v3"

    def issue_number(self, given: int | str) -> int:
        """Another repository's URL is refused, so a task file cannot send the token elsewhere."""
        own = re.escape(self.url.partition("://")[2])
        forms = rf"#?([1-9]\d{{0,8}})|https?://(?:www\.)?{own}/issues/([1-9]\d{{0,8}})/?(?:[#?].*)?"
        if found := re.fullmatch(forms, str(given).strip(), re.IGNORECASE | re.ASCII):
            return int(found[1] or found[2])
        raise Invalid(
            f'issue: "{str(given)[:200]}" is neither a number nor the URL of an issue of {self.url}'
        )

    def task_id(self, issue: int) -> str:
        return f"issue-{issue}-{sha256(self.url.lower().encode()).hexdigest()[:6]}"

    def token(self) -> str:
        names = TOKEN_NAMES[self.kind]
        for name in names:
            token = os.environ.get(name, "").strip()
            if re.fullmatch(r"[!-~]+", token):
                return token
            if token:
                raise TokenUnusable(f"{name} holds spaces or other characters that no token has")
        raise TokenUnusable(f"there is no token for {self.url}; set {' or '.join(names)}")


def address_of(kind: ForgeKind, origin: str, site: str | None = None, remote: str = "origin") -> Address:
    """An ssh address does not say where the web site is. It is taken to be https, unless `site` is given."""
    if found := _URL.fullmatch(origin):
        scheme, host, port, path = found.groups()
    elif found := _SCP.fullmatch(origin):
        scheme, host, port, path = "ssh", found[1], None, "/" + found[2].lstrip("/")
    if not found or not (parts := _PATH.fullmatch(path)):
        # The value is not shown, because it may hold a password.
        raise Invalid(f"its `{remote}` is not like https://HOST/OWNER/NAME or git@HOST:OWNER/NAME")
    host = host.lower()
    if site:
        site = _checked(site)
    elif host in _GITHUB_ALIASES:
        site = "https://github.com"
    elif scheme in _USUAL_PORTS:
        if port not in (None, _USUAL_PORTS[scheme]):
            host += f":{port}"
        site = f"{scheme}://{host}{parts[1]}"
    else:
        site = f"https://{host}"
    if site == "https://github.com" and kind != "github":
        raise Invalid(f'its `{remote}` is on github.com, and its settings say forge = "{kind}"')
    return Address(kind, site, parts[2], parts[3], remote)


def _checked(site: str) -> str:
    if not re.fullmatch(rf"https?://({_HOST})(:\d+)?(/[\w.~-]+)*/?", site, re.ASCII):
        raise Invalid('its forge_url must be like "https://git.example.com:3000", with no user or password')
    return site.rstrip("/")
