"""Real Chromium, driven by Playwright with real key presses, clicks and taps."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from support.programs import find_program

PATIENCE_MS = 60_000
PHONE = {"size": (390, 720), "has_touch": True, "is_mobile": True}
# Stops the page's clock until `thaw()`, so that presses are quick however slow the machine is.
FREEZE = """() => {
  const now = performance.now();
  const real = Object.getOwnPropertyDescriptor(Event.prototype, "timeStamp");
  performance.now = () => now;
  Object.defineProperty(Event.prototype, "timeStamp", { get: () => now });
  window.thaw = () => {
    delete performance.now;
    Object.defineProperty(Event.prototype, "timeStamp", real);
  };
}"""
# Counts the tones that are played, and lists the notifications.
SPIES = """
window.notes = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (when) { notes++; start.call(this, when); };
window.notified = [];
window.Notification = class extends Notification {
  constructor(title, options) { super(title, options); notified.push(title); }
};
"""


class Browser:
    """Each page is a separate visitor. An uncaught exception or a blocked resource fails a test."""

    def __init__(self, chromium):
        self.chromium, self.errors = chromium, []

    def open(self, url, *, size=(1440, 900), script="", **options):
        viewport = dict(zip(("width", "height"), size, strict=True))
        context = self.chromium.new_context(viewport=viewport, locale="en-GB", **options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda event: self.errors.append(event.error.stack))
        context.on("console", self.note_policy_breach)
        context.add_init_script(script)
        page = context.new_page()
        page.goto(url)
        return page

    def note_policy_breach(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for context in self.chromium.contexts:
            context.close()
        assert not self.errors, self.errors


@contextmanager
def launch_chromium():
    program = find_program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Playwright itself switches background networking off.
        yield playwright.chromium.launch(executable_path=program)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def headline(page):
    return page.locator("#summary h2")


def tile(page, name):
    return page.locator(".tile", has=page.get_by_text(name, exact=True))


def card(page, name):
    return page.locator("#alerts .incident", has=page.get_by_role("heading", name=name)).first


def type_into(box, text):
    """Unlike Playwright's ``fill``, this presses keys. A line break is Enter."""
    box.click()
    box.page.keyboard.type(text)


def aim_at(control):
    """Where a person would press it, once it has settled."""
    expect(control).to_be_visible()
    expect(control).to_be_enabled()
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def assert_accessible(page):
    # Its preloading fetches style sheets, which the page's policy forbids.
    report = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    assert not report.violations_count, report.generate_report()
