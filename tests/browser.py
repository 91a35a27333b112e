"""Fixtures that open pages in a real Chromium. tests/conftest.py loads them as a plugin."""

import os
import shutil
from pathlib import Path

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
TIMEOUT_MS = 120_000  # only a broken page waits this long, however busy the machine
SETTLED = """async (timeout) => {
  const deadline = performance.now() + timeout;
  for (let calm = 0; calm < 2; calm = document.body.ariaBusy === "false" ? calm + 1 : 0) {
    if (performance.now() > deadline) throw new Error("the page is still busy");
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  }
}"""


def find_chromium():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def skip_outside_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI must run every test of the report")
    pytest.skip(reason)


def settled(page):
    """Waits until the report shows its URL's view, canvases included."""
    page.wait_for_selector("body[aria-busy]", state="attached")
    page.evaluate(SETTLED, TIMEOUT_MS)
    return page


@pytest.fixture(scope="session")
def browser():
    executable = find_chromium()
    if executable is None:
        skip_outside_ci(f"no Chromium on PATH (looked for {', '.join(BROWSERS)})")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def open_report(browser):
    """`open_report(path, "rank=0&graph=graph_0")` gives a page. The test fails if the page logs an error, opens a
    dialog or asks for anything but itself. Keywords are those of Playwright's `new_context`."""
    contexts, faults = [], []

    def open_page(path, route="", **options):
        address = Path(path).resolve().as_uri()
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 720}, "offline": True, **options}))
        page = contexts[-1].new_page()
        page.set_default_timeout(TIMEOUT_MS)
        own = (address, "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(f"request: {request.url}"))
        page.on("console", lambda message: message.type == "error" and faults.append(f"console: {message.text}"))
        page.on("pageerror", lambda error: faults.append(f"error: {error.stack or error}"))
        page.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.goto(f"{address}#{route}" if route else address)
        is_report = options.get("java_script_enabled", True) and page.locator("#views").count()
        return settled(page) if is_report else page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
