"""Using an open report as a person would."""

from urllib.parse import parse_qsl, urlsplit

from tests.browser import settled

LANE_HEIGHT = 32
VIEWS = ("timeline", "steps", "graphs", "compiles", "breaks", "source", "compare", "run")


def visit(page, route):
    page.evaluate("(route) => { location.hash = route; }", route)
    return settled(page)


def route_of(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def point_at(page, share, lane=0):
    """Moves the pointer `share` of the way along a lane."""
    canvas = page.locator("canvas.lanes")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    point = box["x"] + share * box["width"], box["y"] + (lane + 0.55) * LANE_HEIGHT
    page.mouse.move(*point)
    return point


def click_lane(page, share, lane=0):
    page.mouse.click(*point_at(page, share, lane))
    return settled(page)


def shown_code(page):
    return "\n".join(page.locator("#detail .line").all_text_contents())


def rows(page, within="#view"):
    lines = page.locator(f"{within} table.data tbody tr")
    return lines.evaluate_all("(lines) => lines.map((line) => [...line.cells].map((cell) => cell.innerText.trim()))")
