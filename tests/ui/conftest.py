from datetime import timedelta

import pytest
from playwright.sync_api import sync_playwright

from foreshow.contracts.preview import waits
from tests.support import program

_QUIET = [f"--disable-{each}" for each in ("background-networking", "component-update", "sync", "quic", "gpu")]
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    executable = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=[*_QUIET, _LOOPBACK_ONLY])


@pytest.fixture(autouse=True)
def pause(monkeypatch):
    """Lets plans start as soon as the page approves them. A test of taking an approval back calls it to set a pause."""

    def set_to(seconds):
        monkeypatch.setattr(waits, "PAUSE", timedelta(seconds=seconds))

    set_to(0)
    return set_to


@pytest.fixture
def phone(browser):
    context = browser.new_context(viewport={"width": 340, "height": 700})
    yield context.new_page()
    context.close()
