"""Debian's Firefox, over WebDriver BiDi. Playwright drives only its own, or the newest, builds."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from support.browser import FREEZE
from support.programs import find_program, free_port, is_listening, stop, wait_until

ENTER = "\ue007"
# With no name looked up, nothing is fetched in the background.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
CENTRE = """(selector) => {
  const node = document.querySelector(selector);
  if (!node?.offsetParent || node.ariaDisabled) return null;
  node.scrollIntoView({ block: "center" });
  const { x, y, width, height } = node.getBoundingClientRect();
  return [Math.round(x + width / 2), Math.round(y + height / 2)];
}"""


class Firefox:
    def __init__(self, socket):
        self.socket, self.ids, self.errors = socket, itertools.count(), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(120)))["type"] == "event":
            if reply["params"]["type"] == "javascript" and reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url, width, height):
        viewport = {"width": width, "height": height}
        self.call("browsingContext.setViewport", context=self.tab, viewport=viewport)
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def evaluate(self, script):
        outcome = self.call(
            "script.evaluate",
            expression=f"JSON.stringify(({script}) ?? null)",
            target={"context": self.tab},
            awaitPromise=False,
        )
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.innerText") or ""

    def expect(self, selector, text):
        wait_until(lambda: text in self.text(selector))

    def press(self, selector, pointer, times=1):
        """``pointer`` is "mouse" or "touch"."""
        x, y = wait_until(lambda: self.evaluate(f"({CENTRE})({json.dumps(selector)})"))
        once = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        steps = [{"type": "pointerMove", "x": x, "y": y}]
        steps += [*once, {"type": "pause", "duration": 120}] * times
        self.evaluate(f"({FREEZE})()")
        self.act(type="pointer", id=pointer, parameters={"pointerType": pointer}, actions=steps)
        self.evaluate("thaw()")

    def type(self, text):
        steps = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self.act(type="key", id="keys", actions=steps)

    def act(self, **source):
        self.call("input.performActions", context=self.tab, actions=[source])


@contextmanager
def launch_firefox(profile):
    program, port = find_program("firefox-esr"), free_port()
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    arguments = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([program, *arguments, str(port)], **quiet)
    try:
        wait_until(lambda: is_listening(port), 120)
        with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
            firefox = Firefox(socket)
            yield firefox
            assert not firefox.errors, firefox.errors
    finally:
        stop(process)
