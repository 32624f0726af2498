"""Real Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.programs import find_program

PATIENCE_MS = 60_000


class Browser:
    """Each page is a separate visitor. An uncaught exception or a blocked resource fails a test."""

    def __init__(self, chromium):
        self.chromium, self.errors = chromium, []

    def open(self, url, *, size=(1440, 900), script="", **options):
        viewport = dict(zip(("width", "height"), size, strict=True))
        page = self.chromium.new_page(viewport=viewport, locale="en-GB", **options)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("console", self.note_policy_breach)
        page.add_init_script(script)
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
        assert not self.errors


@contextmanager
def launch_chromium():
    program = find_program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
