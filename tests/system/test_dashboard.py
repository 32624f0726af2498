import json
import re
import signal
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from escalation_monitor.common import clock
from escalation_monitor.detection.audio import RATE
from support.broker import Broker
from support.daemon import Daemon
from support.programs import wait_until
from support.voices import hum, shriek
from support.webhook import Receiver

MARKUP = "<img src=x onerror=alert(1)>"
TOKENS = '[server]\nview_token = "only-for-looking"\noperate_token = "for-operating-too"\n'
SPIES = """
window.notes = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (when) { notes++; start.call(this, when); };
window.notified = [];
window.Notification = class extends Notification {
  constructor(title, options) { super(title, options); notified.push(title); }
};
"""


@pytest.fixture
def monitor(tmp_path, tones):
    """Starts a monitor whose rooms each play a recording for ever, or read standard input."""

    def start(rooms, settings=""):
        for name, sound in rooms.items():
            settings += f"[[source]]\nname = '{name}'\ninput = '{sound}'\n"
            settings += "loop = true\n" if sound != "-" else ""
        return running.enter_context(Daemon(tmp_path, settings, ["--model", tones.model]))

    with ExitStack() as running:
        yield start


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def headline(page):
    return page.locator("#summary h2")


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_the_worst_room_comes_first_and_says_so_in_words(browser, monitor, tones, tmp_path):
    soundfile.write(tmp_path / "flat.wav", np.zeros(8 * RATE), RATE)
    daemon = monitor({"Annexe": tones.calm, "Lobby": tmp_path / "flat.wav", "Ward": tones.row})
    page = browser.open(daemon.url)
    expect(page.locator(".tile .level")).to_have_text(["High", "No signal", "Low"])
    expect(page.locator(".tile .name")).to_have_text(["Ward", "Lobby", "Annexe"])
    expect(page).to_have_title(re.compile("^High alert in Ward"))
    expect(page.locator("#room-name")).to_have_text("Ward")
    expect(page.locator("#room .span")).to_have_text("High alert")
    expect(page.locator("#room .line")).to_have_attribute("d", re.compile("L"))


def test_what_one_operator_does_is_seen_by_all_and_exported(browser, monitor, tones):
    daemon = monitor({MARKUP: tones.row})
    desk, office = browser.open(daemon.url), browser.open(daemon.url)
    desk.get_by_placeholder("Your name").fill("Night desk")
    button(desk.locator("#summary"), "Acknowledge").click()
    button(desk, "False alarm").click()
    desk.get_by_label("Note").fill(MARKUP)
    desk.keyboard.press("Enter")

    expect(office.locator("#summary")).to_contain_text("Acknowledged by Night desk")
    expect(button(office, "False alarm")).to_have_attribute("aria-pressed", "true")
    expect(office.get_by_label("Note")).to_have_value(MARKUP)
    expect(office.locator(".tile .name")).to_have_text(MARKUP)
    expect(office.locator("main img, #summary img")).to_have_count(0)
    with office.expect_download() as download:
        button(office, "Export CSV").click()
    assert "Night desk" in Path(download.value.path()).read_text()


def test_an_alert_that_ended_unanswered_stays_in_view(browser, monitor, tones, tmp_path):
    soundfile.write(tmp_path / "brief.wav", np.concatenate([shriek(3), hum(300)]), RATE)
    daemon = monitor({"Ward": tmp_path / "brief.wav"})
    daemon.client(since=0).expect("alert", event="end")
    page = browser.open(daemon.url)
    expect(headline(page)).to_contain_text("Missed alert in Ward")
    button(page.locator("#summary"), "Acknowledge").click()
    expect(headline(page)).to_have_text("No alerts")


def test_it_warns_while_sound_is_blocked_then_sounds_and_notifies(browser, monitor, tones):
    daemon = monitor({"Ward": "-"})
    page = browser.open(daemon.url, script=SPIES, permissions=["notifications"])
    expect(page.get_by_text("Sound is off")).to_be_visible()
    button(page, "Turn sound on").click()
    expect(page.get_by_text("Sound is off")).to_be_hidden()
    assert page.evaluate("[notes, notified]") == [0, []]
    daemon.feed(shriek(6))
    wait_until(lambda: page.evaluate("notes && notified.includes('High alert in Ward')"))


def test_a_test_alert_is_marked_and_reports_each_delivery(browser, monitor, tones):
    with Receiver() as pager, Receiver() as broken:
        broken.status = 503
        hooks = {"pager": pager, "broken": broken}
        settings = "".join(f"[[webhook]]\nname='{n}'\nurl='{h.url}'\n" for n, h in hooks.items())
        page = browser.open(monitor({"Ward": tones.calm}, settings).url, script=SPIES)
        expect(headline(page)).to_have_text("No alerts")
        button(page, "Send test alert").click()
        expect(page.locator(".incident .badge")).to_have_text("Test")
        expect(page.locator("#room .span")).to_have_text("Test alert")
        expect(page.locator(".deliveries")).to_contain_text("pager: delivered")
        expect(page.locator(".deliveries")).to_contain_text(re.compile("broken: retrying.*503"))
        expect(button(page, "Real")).to_be_hidden()


def test_pause_and_sensitivity_work_by_keyboard_and_show_everywhere(browser, monitor, tones):
    daemon = monitor({"Ward": tones.calm})
    desk, office = browser.open(daemon.url), browser.open(daemon.url)
    expect(headline(desk)).to_have_text("No alerts")
    for _ in range(20):
        desk.keyboard.press("Tab")
        if desk.evaluate("document.activeElement.id") == "sensitivity":
            break
    for key in ("ArrowDown", "Tab", "Enter"):
        desk.keyboard.press(key)
    expect(office.get_by_label("Sensitivity")).to_have_value("4")
    expect(office.locator(".tile")).to_contain_text(re.compile("Paused.*Resumes at", re.S))
    expect(button(desk, "Resume now")).to_be_focused()
    desk.keyboard.press("Enter")
    expect(office.locator(".tile .level")).to_have_text("Low")


def test_it_goes_stale_within_5_s_of_silence_and_recovers(browser, monitor, tones):
    daemon = monitor({"Ward": tones.calm})
    page = browser.open("about:blank")
    page.clock.install(time=0)
    page.goto(daemon.url)
    expect(page.locator(".tile .level")).to_have_text("Low")
    daemon.process.send_signal(signal.SIGSTOP)  # Like a pulled cable, this closes nothing.
    page.wait_for_timeout(500)
    page.clock.run_for(4500)
    assert headline(page).text_content().startswith("No contact with the monitor")
    assert page.locator(".tile .level").text_content() == "Unknown"
    daemon.process.send_signal(signal.SIGCONT)
    expect(headline(page)).to_have_text("No alerts")


def test_a_recording_is_tried_without_a_trace(browser, monitor, tones, tmp_path):
    daemon = monitor({"Ward": tones.calm})
    page = browser.open(daemon.url)
    button(page, "Try a recording").click()
    soundfile.write(tmp_path / "tried.wav", np.concatenate([hum(10), shriek(8), hum(12)]), RATE)
    page.locator("#drop input").set_input_files(tmp_path / "tried.wav")
    expect(page.locator("#trial-status")).to_have_text("tried.wav: 1 alert in 30 s")
    expect(page.locator("#trial-findings li")).to_have_text([re.compile(r"0:1\d to 0:2\d · High")])
    expect(page.locator("#trial .span")).to_be_visible()
    assert daemon.client().expect("hello")["incidents"] == []

    drop = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    for name, size, cause in [("big", 10**8, "limit"), ("none", 0, "empty"), ("odd", 999, "audio")]:
        page.evaluate(drop, [name, size])
        expect(page.locator("#trial-status.error")).to_have_text(re.compile(f"^{name}: .*{cause}"))


def test_each_token_gives_its_own_powers(browser, monitor, tones):
    page = browser.open(monitor({"Ward": tones.row}, TOKENS).url)
    sign_in(page, "a-wrong-token")
    expect(page.get_by_text("That token was not accepted")).to_be_visible()
    assert "Ward" not in page.content()

    sign_in(page, "only-for-looking")
    expect(headline(page)).to_have_text("High alert in Ward")
    expect(page.get_by_role("button", name=re.compile("Acknowledge|Pause|Send"))).to_have_count(0)
    expect(page.get_by_label("Sensitivity")).to_be_disabled()
    with page.expect_download():
        button(page, "Export CSV").click()

    button(page, "Sign out").click()
    sign_in(page, "for-operating-too")
    expect(headline(page)).to_have_text("High alert in Ward")
    page.reload()
    button(page.locator("#summary"), "Acknowledge").click()
    expect(page.locator(".tile")).to_contain_text("Alert, acknowledged")


def test_nothing_overflows_a_small_phone(browser, monitor, tones):
    page = browser.open(monitor({"W" * 64: tones.row, "B": tones.calm}).url, size=(320, 640))
    button(page, "Try a recording").click()
    expect(page.locator(".incident")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_hub_fits_200_rooms_on_a_wall_and_finds_one_at_a_desk(browser, tmp_path):
    with Broker(tmp_path) as broker, Daemon(tmp_path, broker.toml, command="hub") as hub:
        page = browser.open(hub.url + "#wall", size=(1920, 1080))
        expect(headline(page)).to_have_text("No rooms yet")
        now = {"time": clock.stamp()}
        status = now | {"type": "status", "t": 0, "state": "listening", "reason": ""}
        status |= {"sensitivity": 3, "paused_until": None}
        beat = now | {"type": "heartbeat", "protocol": 1, "run": "1", "seq": 0, "commands": True}
        statuses = [status | {"source": f"Room {number}"} for number in range(1, 201)]
        beat |= {"problems": [], "open": [], "statuses": statuses}
        device = broker.subscribe().client

        def is_shown():
            device.publish("escalation/ward/heartbeat", json.dumps(beat))
            page.wait_for_timeout(500)
            return page.locator(".tile").count() == 200

        wait_until(is_shown)
        expect(page.locator(".tile").last).to_be_in_viewport(ratio=1)

        page.get_by_role("link", name="Leave wall view").click()
        page.get_by_label("Find a room").fill("room 137")
        expect(page.locator(".tile")).to_have_count(1)
        page.locator(".tile").click()
        broker.stop()
        expect(page.locator("#problems")).to_contain_text("Problem with broker")
        button(page, "Forget this room").click()
        expect(page.get_by_text("No room has that name")).to_be_visible()
