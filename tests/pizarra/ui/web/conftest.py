import shutil

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.pizarra.ui.web import scene
from tests.support.world import World, until

_QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_QUIET += ["--disable-component-update", "--disable-sync"]
# Only to end a test that would hang.
_LIMIT_MS = 120_000


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    """Its dashboard is at `.url`. No supervisor runs, so what a test posts stays in the inbox."""
    world = World(tmp_path_factory.mktemp("filled").resolve())
    try:
        scene.fill(world)
        world.url = scene.serve(world)
        until(lambda: httpx2.get(world.url, trust_env=False, timeout=None).is_success)
        yield world
    finally:
        world.close()


@pytest.fixture
def client(filled):
    base, _, token = filled.url.partition("/?token=")
    options = {"params": {"token": token}, "headers": {"Origin": base}, "trust_env": False, "timeout": None}
    with httpx2.Client(base_url=base, **options) as made:
        yield made
    for path in (filled.board / "inbox").glob("*.json"):
        path.unlink()


# Not for the session: while Playwright is open, no other test can run an event loop.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        made, faults = context.new_page(), []
        made.set_default_timeout(_LIMIT_MS)
        expect.set_options(timeout=_LIMIT_MS)
        made.on("pageerror", faults.append)
        made.on("dialog", faults.append)
        made.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        made.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield made
    assert not faults
