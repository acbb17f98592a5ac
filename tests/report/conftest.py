import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        reason = "chromium is not on PATH"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def trouble():
    return []


@pytest.fixture(scope="module")
def visit(browser, trouble):
    """Opens a page in a time zone that is not UTC. It stays open until the module's tests end."""

    def open_page(path, width=1366, **options):
        page = browser.new_page(
            viewport={"width": width, "height": 900}, timezone_id="Asia/Taipei", **options
        )
        for event in "console", "pageerror", "dialog":
            page.on(event, trouble.append)
        own = path.as_uri(), "data:", "blob:"
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request))
        page.goto(path.as_uri())
        return page

    return open_page


@pytest.fixture(autouse=True)
def no_trouble(trouble):
    """Any message, error, dialog or request from a page fails the test."""
    trouble.clear()
    yield
    assert not trouble
