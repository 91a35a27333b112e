"""The report in Firefox, from a file:// address. Playwright drives only its own build, so this uses Marionette."""

import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

import graphtrace
from tests.browser import TIMEOUT_MS, skip_outside_ci
from tests.support import SAMPLES

TEXT_IN_WINDOW = """
const part = document.querySelector(arguments[0]);
if (!part || document.body.ariaBusy !== "false") return null;
const { left, top, width, height } = part.getBoundingClientRect();
const seen = document.elementFromPoint(left + Math.min(width / 2, 20), top + Math.min(height / 2, 20));
return part.contains(seen) ? part.textContent || "seen" : null;
"""
COLOURS_OF_THE_LANES = """
const canvas = document.querySelector("canvas.lanes");
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
return new Set(new Uint32Array(data.buffer)).size;
"""


@pytest.fixture
def firefox(tmp_path):
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if executable is None:
        skip_outside_ci("no Firefox on PATH (looked for firefox-esr, firefox)")
    driver = Marionette(
        port=0,
        bin=executable,
        app="fxdesktop",
        app_args=["-offline"],
        prefs={"network.dns.disabled": True},
        headless=True,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
        startup_timeout=600,
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=800)
        yield driver
    finally:
        driver.cleanup()


def test_the_verdict_the_lanes_a_search_and_a_picture(firefox, tmp_path):
    def wait_for(holds, what):
        Wait(firefox, TIMEOUT_MS / 1000).until(lambda _: holds(), message=what)

    def expect_seen(selector, text=""):
        wait_for(lambda: (seen := firefox.execute_script(TEXT_IN_WINDOW, [selector])) and text in seen, selector)

    def press(keys):
        firefox.actions.sequence("key", "keyboard").send_keys(keys).perform()

    report = tmp_path / "report.html"
    graphtrace.render(graphtrace.load_trace(SAMPLES / "stuck_loader"), report)
    firefox.navigate(report.as_uri())
    expect_seen(".finding", "Tokens.__getitem__")
    expect_seen("#views [aria-current]", "Timeline")
    wait_for(lambda: firefox.execute_script(COLOURS_OF_THE_LANES) > 10, "the lanes are blank")

    press("/def call(")
    expect_seen(".results h2", "def call(")
    expect_seen("a.result", "Output code")
    press(Keys.ENTER + Keys.ENTER)
    expect_seen("#detail .line.marked mark", "def call(")

    firefox.find_element(By.CSS_SELECTOR, "[data-focus='tab kernels']").click()
    expect_seen(".picture-stage .node.generated, .picture-stage .node.extern")
    firefox.find_element(By.CSS_SELECTOR, ".picture-top tbody td").click()
    expect_seen(".picture-pane[aria-label=Source] .line.marked")
    assert firefox.get_url().startswith("file://") and "kernel=1" in firefox.get_url()
