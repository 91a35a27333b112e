"""Times a report in Chromium: python -m benchmarks.browser REPORT.html

Gives the time to the first view, and the frames a second while zooming and panning with every lane open. Beside
each stands the CPU time of the page's main thread, which a busy machine changes little.
"""

import statistics
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import find_chromium, settled

REPEATS = 5
FRAMES = 240

# One wheel event a frame: in and out over the whole range of the axis, or sideways.
GESTURE = """async ([gesture, frames]) => {
  const canvas = document.querySelector("canvas.lanes");
  const { left, top, width } = canvas.getBoundingClientRect();
  const nextFrame = () => new Promise(requestAnimationFrame);
  const times = [await nextFrame()];
  for (let frame = 0; frame < frames; frame++) {
    const way = frame < frames / 2 ? -1 : 1;
    const delta = gesture === "zoom" ? { deltaY: 25 * way } : { deltaX: 4 * way };
    canvas.dispatchEvent(new WheelEvent("wheel", { ...delta, clientX: left + width * 0.7, clientY: top + 9 }));
    times.push(await nextFrame());
  }
  return times.slice(1).map((time, frame) => time - times[frame]);
}"""


def cpu_s(session):
    metrics = session.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def first_view(browser, address):
    page = browser.new_page(viewport={"width": 1600, "height": 1000})
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")
    page.goto(address, wait_until="commit")
    seconds = settled(page).evaluate("performance.now()") / 1000
    return page, session, (seconds, cpu_s(session))


def report_frames(page, session, axis):
    page.get_by_role("button", name=axis, exact=True).click()
    for gesture in ("zoom", "pan"):
        page.get_by_role("button", name="Whole run").click()
        before = cpu_s(session)
        gaps = sorted(page.evaluate(GESTURE, [gesture, FRAMES]))
        cost = f"{1000 * (cpu_s(session) - before) / FRAMES:.1f} ms of CPU each"
        rate, slow = 1000 * len(gaps) / sum(gaps), gaps[int(0.95 * len(gaps))]
        print(f"{gesture} on the {axis.lower()} axis: {rate:.0f} frames a second, 95% within {slow:.0f} ms, {cost}")


def main(report):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu"])
        times = []
        for repeat in range(REPEATS):
            page, session, seconds = first_view(browser, report.resolve().as_uri())
            times.append(seconds)
            if repeat < REPEATS - 1:
                page.close()
        print(f"{report.stat().st_size / 1e6:.1f} MB, Chromium {browser.version} without a GPU")
        wall, cpu = map(statistics.median, zip(*times, strict=True))
        print(f"first view: {wall:.2f} s, {cpu:.2f} s of CPU (medians of {REPEATS}; the slowest {max(times)[0]:.2f} s)")
        for group in page.locator(".lane-labels .group").all()[:1]:
            group.click()
        for axis in ("Time", "Order"):
            report_frames(page, session, axis)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
