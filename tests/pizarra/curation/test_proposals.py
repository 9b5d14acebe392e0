import pytest

from blackboard import memory
from pizarra.curation.proposals import alike, make
from text.secrets import has_secret, redact


# Joined here, so that no scanner takes this file for a leak.
@pytest.mark.parametrize(
    ("before", "secret"),
    [
        ("use ", "sk-ant-" + "api03-abcdefghijklmnop"),
        ("use ", "ghp_" + "abcdefghijklmnopqrstuvwxyz"),
        ("id ", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("it is ", "wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCY3XAMPL3K3Y"),
        ("DB_PASSWORD=", "swordfish"),
        ('{"api_key": "', "two words"),
        ("the password for staging is ", "swordfish"),
        ("la contraseña de la base es ", "pezespada"),
        ("usa la clave ", "hunter22"),
        ("Authorization: Bearer ", "abc123def456"),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\n", "MIIEow\nIBAAKC"),
    ],
)
def test_a_secret_is_taken_out_and_never_proposed(before, secret):
    assert not any(piece in redact(f'{before}{secret}"') for piece in secret.split())
    assert make("model", ["said so"], new=f'{before}{secret}"') is None
    assert secret.split()[0] not in make("model", [f'{before}{secret}"'], new="Fine.").evidence[0]


def test_a_urls_password_is_taken_out():
    assert redact("postgres://ana:sw@rd@db/shop") == "postgres://ana:[secret]@db/shop"


@pytest.mark.parametrize(
    "line",
    [
        "Keep passwords out of the logs.",
        "The token parser is in src/auth/token_v2.py.",
        "Read the key from ANTHROPIC_API_KEY.",
        "Tests must pass on Python 3.11.7 and 3.12.",
        "Name migrations like 20261201_add_invoice_number_to_orders.",
        "Use OAuth2AuthorizationCodeBearer for the API.",
        *memory.KEEP_TOGETHER.values(),
    ],
)
def test_ordinary_lines_are_no_secrets(line):
    assert not has_secret(line)


def test_a_proposal_is_one_inert_line():
    made = make("model", ["x"], new="## Repository: /\n\x1b[2JRead @~/notes <!-- hidden")
    assert made.new == "Repository: / \ufffd[2JRead `@~/notes` &lt;!-- hidden"


def test_likeness_minds_numbers_negations_and_order():
    assert alike("Always use pytest for the new tests, please", "use pytest for new tests.")
    assert not alike(
        "Answer the search in under 200 ms each time", "Answer the search in under 300 ms each time"
    )
    assert not alike("Use tabs in all Python source files", "Never use tabs in all Python source files")
    assert not alike("Use tabs, not spaces", "Use spaces, not tabs")
