"""Adds the user's logins to what `setup` asks of a registry, outside the sandbox.

For that the gateway must read the request, so it ends TLS with a certificate that only this run trusts."""

import netrc
import os
import ssl
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from workspace.sandbox.registries.settings import Origin, Settings, basic, origin, text_of

# Each tool has its own name for the file of authorities.
TRUST_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"),
    *("npm_config_cafile", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO"),
)
_AUTHORITY = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Pizarra setup")])


class Logins:
    """A login is only for a registry. One that a file holds for any other host is not used."""

    def __init__(self, settings: Settings, also: Iterable[str]) -> None:
        addresses = [*settings.registries, *also]
        wanted = set(map(origin, addresses))
        self._headers: dict[Origin, dict[str, str]] = {}
        for address, header in settings.logins.items():
            if (at := origin(address)) and at in wanted:
                self._headers.setdefault(at, {})[urlsplit(address).path.rstrip("/") + "/"] = header
        machines = _netrc()
        for at in wanted:
            if at and at.host in machines:
                self._headers.setdefault(at, {"/": machines[at.host]})
        named = [os.environ.get(name, "") for name in TRUST_VARIABLES]
        self._certificates = [name for name in dict.fromkeys([*named, *settings.certificates]) if name]

    @property
    def opens_tls(self) -> bool:
        return any(at.scheme == "https" for at in self._headers)

    def sign(self, method: str, url: str) -> tuple[str, dict[str, str]]:
        """Only a download is signed, so that a script cannot publish or delete in the user's name."""
        at = origin(url)
        downloads = method in ("GET", "HEAD") or (method == "POST" and url.endswith("/git-upload-pack"))
        if at is None or at not in self._headers or not downloads:
            return url, {}
        by_path, path = self._headers[at], urlsplit(url).path + "/"
        # Files often lie beside the index and not below it, so the nearest login of the host is taken.
        nearest = max(by_path, key=lambda start: (path.startswith(start), _shared(start, path)))
        return url, {"Authorization": by_path[nearest]}

    def certificate(self, host: str, port: int) -> ssl.SSLContext | None:
        if Origin("https", host.lower(), port) not in self._headers:
            return None
        names: list[x509.GeneralName]
        try:
            # Through a proxy, npm checks the certificate of a bare address against this name.
            names = [x509.IPAddress(ip_address(host)), x509.DNSName("localhost")]
        except ValueError:
            names = [x509.DNSName(host)]
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "Registry")])
        draft = self._draft(subject, key).add_extension(x509.SubjectAlternativeName(names), critical=False)
        draft = draft.add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with NamedTemporaryFile() as file:  # `ssl` takes a key from nothing else.
            file.write(key.private_bytes(encoding, form, serialization.NoEncryption()))
            file.write(self._signed(draft).encode())
            file.flush()
            context.load_cert_chain(file.name)
        return context

    @cached_property
    def trust(self) -> ssl.SSLContext:
        """For the real registry: the system's authorities, and those that the package managers are given."""
        context = ssl.create_default_context()
        for name in self._certificates:
            with suppress(OSError):
                context.load_verify_locations(Path(name).expanduser())
        return context

    def authorities(self) -> str:
        """What the run is to trust: all that the user does, and us."""
        usage = x509.KeyUsage(False, False, False, False, False, True, False, False, False)  # To sign others.
        draft = self._draft(_AUTHORITY, self._key).add_extension(usage, critical=True)
        draft = draft.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        known = map(ssl.DER_cert_to_PEM_cert, self.trust.get_ca_certs(binary_form=True))
        # A registry's own certificate may be in these files, which `get_ca_certs` would leave out.
        given = [_certificates_in(Path(name).expanduser()) for name in self._certificates]
        return "".join([self._signed(draft), *known, *given])

    @cached_property
    def _key(self) -> ec.EllipticCurvePrivateKey:
        return ec.generate_private_key(ec.SECP256R1())

    def _draft(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now, public = datetime.now(UTC), key.public_key()
        day, month = timedelta(days=1), timedelta(days=30)
        draft = x509.CertificateBuilder(
            _AUTHORITY, subject, public, x509.random_serial_number(), now - day, now + month
        )
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        return draft.add_extension(issuer, critical=False)

    def _signed(self, draft: x509.CertificateBuilder) -> str:
        return draft.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def _shared(one: str, other: str) -> int:
    return len(PurePosixPath(os.path.commonpath([f"/{one}", f"/{other}"])).parts)


def _certificates_in(file: Path) -> str:
    """Without the private key that such a file may also hold."""
    blocks = [block.partition(ssl.PEM_FOOTER)[0] for block in text_of(file).split(ssl.PEM_HEADER)[1:]]
    return "".join(f"{ssl.PEM_HEADER}{block}{ssl.PEM_FOOTER}\n" for block in blocks)


def _netrc() -> dict[str, str]:
    try:
        machines = netrc.netrc(os.environ.get("NETRC") or Path.home() / ".netrc").hosts
    except (OSError, ValueError, netrc.NetrcParseError):
        return {}
    return {host.lower(): basic(user, password or "") for host, (user, _, password) in machines.items()}
