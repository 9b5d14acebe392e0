import shutil
import subprocess

import pytest

from tests.support.needs import needs
from tests.support.redis import PASSWORD, Redis

pytestmark = needs("redis-server and openssl", shutil.which("redis-server") and shutil.which("openssl"))


@pytest.fixture
def serve(tmp_path):
    """Starts a Redis with a certificate of its own for a name; gives its URL and the certificate."""
    servers = []

    def start(name="IP:127.0.0.1"):
        certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
        request = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
        )
        options = [f"subjectAltName={name}", "-out", certificate, "-keyout", key]
        subprocess.run([*request.split(), *options], check=True, capture_output=True)
        servers.append(Redis((certificate, key)))
        return servers[-1].url, certificate

    yield start
    for server in servers:
        server.stop()


def doctor(world, url):
    world.configure(broker=url)
    output = world.cli("doctor", code=None).output
    assert PASSWORD not in output
    return next(row for row in output.splitlines() if row[6:].startswith("broker"))


def test_an_unknown_certificate_is_refused_unless_the_url_says_otherwise(world, serve):
    url, _ = serve()
    for query in ("", "?ssl_check_hostname=true"):
        said = doctor(world, url + query)
        assert said.startswith("FAIL") and "ssl_ca_certs=" in said
    assert "NOT checked" in doctor(world, f"{url}?ssl_cert_reqs=none")
    assert "missing.pem, which is not a file" in doctor(world, f"{url}?ssl_ca_certs=~/missing.pem")


def test_a_trusted_certificate_for_another_name_is_refused(world, serve):
    url, certificate = serve("DNS:other.example")
    said = doctor(world, f"{url}?ssl_ca_certs={certificate}")
    assert said.startswith("FAIL") and "mismatch" in said


def test_a_task_runs_through_a_broker_with_a_private_ca(world, serve):
    url, certificate = serve()
    assert "verified certificate" in doctor(world, f"{url}?ssl_ca_certs={certificate}")
    world.submit()
    world.run()
    assert world.branches() == ["pizarra/fix"]
