"""Using an open report as a person would: with the keyboard, the mouse and the address bar."""

from urllib.parse import parse_qsl, urldefrag

from playwright.sync_api import expect

from tests.browser import settled

VIEWS = ("timeline", "steps", "graphs", "kernels", "compiles", "breaks", "source", "compare", "run")


def visit(page, route):
    page.goto(f"{urldefrag(page.evaluate('location.href')).url}#{route}")
    return settled(page)


def reloaded(page):
    page.reload()
    return settled(page)


def route_of(page):
    return dict(parse_qsl(urldefrag(page.evaluate("location.href")).fragment))


def click(control):
    control.click()
    return settled(control.page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settled(page)
    return page


def type_into(box, text):
    """Key by key, over what the box held."""
    box.click()
    box.page.keyboard.press("ControlOrMeta+a")
    box.page.keyboard.type(text)
    expect(box).to_have_value(text)
    return settled(box.page)


def tab_to(control, most=300):
    """Fails if Tab does not get there, as when something on the way keeps the focus."""
    for _ in range(most):
        if control.evaluate("(control) => control === document.activeElement"):
            return control.page
        control.page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not lead to {control}")


def choose(menu, title):
    """With the arrow keys, each of which changes the page."""
    page = tab_to(menu)
    moves = menu.locator("option").all_text_contents().index(title) - menu.evaluate("(menu) => menu.selectedIndex")
    press(page, *["ArrowDown" if moves > 0 else "ArrowUp"] * abs(moves))
    expect(menu.locator("option:checked")).to_have_text(title)
    return page


def expect_seen(part, text=None):
    """In the window, without scrolling to it."""
    if text is not None:
        expect(part).to_contain_text(text)
    expect(part).to_be_in_viewport()


def point_at(page, share, lane=0, down=0.55):
    """Moves the pointer `share` of the way along a lane, and `down` of the way down it."""
    canvas = page.locator("canvas.lanes")
    canvas.scroll_into_view_if_needed()
    box, label = canvas.bounding_box(), page.locator(".lane-labels button").nth(lane).bounding_box()
    point = box["x"] + share * box["width"], label["y"] + down * label["height"]
    page.mouse.move(*point)
    return point


def click_lane(page, share, lane=0, down=0.55):
    page.mouse.click(*point_at(page, share, lane, down))
    return settled(page)


def shown_code(page):
    expect_seen(page.locator("#detail .code-scroll"))
    return "\n".join(page.locator("#detail .line").all_text_contents())


def window(page):
    """What the timeline shows. The URL gets it a moment after a change; selecting a rank writes it at once."""
    route = route_of(click(page.locator(".lane-labels button:not(.group)").first))
    return float(route["from"]), float(route["to"])


def rows(page, within="#view"):
    lines = page.locator(f"{within} table.data tbody tr")
    return lines.evaluate_all("(lines) => lines.map((line) => [...line.cells].map((cell) => cell.innerText.trim()))")
