"""What the live page shows, and that it is true."""

import re
import signal
import time

import numpy as np
import soundfile
from playwright.sync_api import expect

from escalation_monitor.detection.audio import RATE
from support.browser import (
    PHONE,
    SPIES,
    assert_accessible,
    button,
    card,
    headline,
    tile,
    type_into,
)
from support.programs import wait_until
from support.voices import hum, shriek
from support.webhook import Receiver

MARKUP = "<img src=x onerror=alert(1)>"
# As Chrome treats a tab that has been hidden for five minutes.
THROTTLED = """
for (const name of ["setTimeout", "setInterval"]) {
  const real = window[name];
  window[name] = (run, ms, ...rest) => real(run, 600_000, ...rest);
}
"""


def test_the_worst_room_comes_first_and_says_so_in_words(browser, ward):
    device = ward({"Annexe": "calm", "Lobby": "flat", "Ward": "calm"})
    device.start_row("Ward")
    page = browser.open(device.url)
    expect(page.locator(".tile .level")).to_have_text(["High", "No signal", "Low"])
    expect(page.locator(".tile .name")).to_have_text(["Ward", "Lobby", "Annexe"])
    expect(page).to_have_title(re.compile("^High alert in Ward"))
    expect(page.locator("#problems")).to_have_text("Not listening in Lobby")
    expect(page.locator("#room-name")).to_have_text("Ward")
    expect(page.locator("#room .span")).to_have_text("High alert")
    expect(page.locator("#room .line")).to_have_attribute("d", re.compile("L"))
    assert_accessible(page)
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)


def test_two_people_type_notes_and_a_mark_acknowledges(browser, ward):
    device = ward({MARKUP: "row"})
    desk, phone = browser.open(device.url), browser.open(device.url, **PHONE)
    button(desk, "False alarm").click()
    expect(phone.locator("#summary")).to_contain_text("Acknowledged after")
    type_into(desk.locator("#naming input"), "Night desk\n")
    expect(phone.locator("#summary")).to_contain_text("Acknowledged by Night desk")
    expect(button(phone, "False alarm")).to_have_attribute("aria-pressed", "true")

    long_note = "The television was on. " + "W" * 40
    type_into(phone.get_by_label("Add a note"), long_note)
    type_into(desk.get_by_label("Add a note"), MARKUP + "\n")
    expect(phone.locator(".notes span")).to_have_text([MARKUP])
    phone.keyboard.press("Tab")
    expect(phone.get_by_label("Add a note")).not_to_be_focused()
    expect(desk.locator(".notes span")).to_have_text([MARKUP, long_note])
    assert phone.evaluate("document.documentElement.scrollWidth") == 390

    button(desk.locator(".notes li").first, "Edit").click()
    desk.keyboard.type(" again\n")
    expect(phone.locator(".notes")).to_contain_text(f"{MARKUP} again")
    expect(phone.locator(".notes li")).to_have_count(2)
    expect(phone.locator(".tile .name")).to_have_text(MARKUP)
    expect(phone.locator("main img, #summary img")).to_have_count(0)


def test_an_unanswered_alert_is_never_hidden(browser, ward):
    others = {f"Bay {number}": "calm" for number in range(10)}
    device = ward({"St. Anne's Café": "calm", "Lobby": "calm", "Ward": "calm"} | others)
    device.start_row("Ward")
    device.end_row("Ward")
    device.sounds["Ward"] = "flat"
    device.client().command("acknowledge", id=device.start_row("Lobby")["id"])

    page = browser.open("about:blank")
    tomorrow = time.strftime("%Y-%m-%dT", time.gmtime(time.time() + 86_400))

    def a_day_later(socket):
        stamp = re.compile(r'(?<="time":")[\d-]+T')
        socket.connect_to_server().on_message(lambda text: socket.send(stamp.sub(tomorrow, text)))

    page.route_web_socket("**/ws", a_day_later)
    page.goto(device.url)
    expect(page.locator("#problems")).to_have_text("Not listening in Ward")
    expect(headline(page)).to_contain_text("Missed alert in Ward")
    expect(tile(page, "Ward")).to_contain_text(re.compile("Missed alert.*No signal", re.S))
    expect(tile(page, "Ward")).to_have_attribute("data-tone", "high")
    type_into(page.get_by_label("Find a room", exact=True), "st annes cafe")
    expect(page.locator(".tile .name")).to_have_text(["St. Anne's Café", "Ward", "Lobby"])
    button(page.locator("#summary"), "Acknowledge").click()
    expect(headline(page)).to_have_text("High alert in Lobby")


def test_quiet_hours_are_shown_and_tell_nobody(browser, ward):
    device = ward({"Lounge": "row"}, extras={"Lounge": "quiet_hours = ['00:00-24:00']"})
    page = browser.open(device.url, script=SPIES, permissions=["notifications"])
    button(page, "Turn sound on").click()
    expect(tile(page, "Lounge")).to_contain_text(re.compile("Quiet hours.*Would be a high", re.S))
    expect(card(page, "Lounge")).to_contain_text("nobody was told")
    expect(headline(page)).to_have_text("Quiet hours: nobody is told")
    expect(button(page, "Acknowledge")).to_have_count(0)
    assert page.evaluate("[notes, notified]") == [0, []]


def test_a_throttled_tab_reconnects_sounds_and_notifies(browser, ward):
    device = ward({"Ward": "calm"})
    page = browser.open(device.url, script=SPIES + THROTTLED, permissions=["notifications"])
    expect(page.get_by_text("Sound is off")).to_be_visible()
    button(page, "Turn sound on").click()
    expect(page.get_by_text("Sound is off")).to_be_hidden()
    expect(headline(page)).to_have_text("No alerts")
    device.stop()
    expect(headline(page)).to_contain_text("No contact")
    device.sounds["Ward"] = "row"
    device.start()
    wait_until(lambda: page.evaluate("notes && notified.includes('High alert in Ward')"))


def test_a_test_alert_is_marked_and_a_failed_delivery_looks_it(browser, ward):
    with Receiver() as pager, Receiver() as broken:
        broken.status = 503
        hooks = {"pager": pager, "broken": broken}
        settings = "".join(f"[[webhook]]\nname='{n}'\nurl='{h.url}'\n" for n, h in hooks.items())
        page = browser.open(ward({"Ward": "calm"}, settings).url)
        expect(tile(page, "Ward")).to_contain_text("Low")
        button(page, "Send test alert").click()
        expect(page.locator(".incident .badge")).to_have_text("Test")
        expect(page.locator("#room .span")).to_have_text("Test alert")
        good = page.get_by_text("pager: delivered")
        bad = page.get_by_text(re.compile("broken: (retrying|failed).*503"))
        colour = "(line) => getComputedStyle(line).color"
        assert good.evaluate(colour) != bad.evaluate(colour)
        expect(button(page, "Real")).to_be_hidden()


def test_silence_turns_it_stale_and_a_note_then_is_not_shown_as_saved(browser, ward):
    device = ward({"Annexe": "calm", "Ward": "row"})
    page = browser.open("about:blank")
    page.clock.install(time=0)
    page.goto(device.url)
    expect(page.locator(".tile .level")).to_have_text(["High", "Low"])
    device.process.send_signal(signal.SIGSTOP)  # Like a pulled cable, this closes nothing.
    page.wait_for_timeout(500)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 4)
    expect(headline(page)).to_contain_text("No contact with the monitor")
    page.clock.resume()
    expect(page.locator("#summary")).to_contain_text("Not acknowledged then: Ward")
    expect(page.locator(".tile .level")).to_have_text(["High", "Unknown"])
    type_into(page.get_by_label("Add a note"), "Two visitors\n")
    expect(card(page, "Ward")).to_contain_text("Not saved. Could not keep the note on the alert in")
    expect(page.locator(".notes li")).to_have_count(0)

    device.process.send_signal(signal.SIGCONT)
    expect(headline(page)).to_contain_text("alert in Ward")
    button(page.locator("#alerts"), "Save").click()
    expect(page.locator(".notes span")).to_have_text(["Two visitors"])


def test_a_recording_is_tried_without_a_trace(browser, ward, tmp_path):
    device = ward({"Ward": "calm"})
    page = browser.open(device.url)
    button(page, "Try a recording").click()
    sound = np.concatenate([hum(10), shriek(8), hum(130), shriek(8), hum(14)])
    soundfile.write(tmp_path / "tried.wav", sound, RATE)
    page.locator("#drop input").set_input_files(tmp_path / "tried.wav")
    expect(page.locator("#trial .span").first).to_be_visible()
    button(page.locator("#trial"), "Close").click()
    button(page, "Try a recording").click()
    expect(page.locator("#trial-status")).to_have_text("tried.wav: 2 alerts in 3 min")
    expect(page.locator("#trial-findings li").first).to_have_text(re.compile(r"0:1\d to .* High"))
    assert device.incidents() == {}
    assert_accessible(page)

    drop = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    for name, size, cause in [("big", 10**8, "limit"), ("none", 0, "empty"), ("odd", 999, "audio")]:
        page.evaluate(drop, [name, size])
        failure = page.locator("#trial-status.error")
        expect(failure).to_have_text(re.compile(f"^Could not try {name}: .*{cause}"))
        expect(failure).not_to_have_text(re.compile("`|Invalid data|Errno"))


def test_a_small_phone_shows_whole_names_under_a_short_banner(browser, ward):
    device = ward({"W" * 64: "calm", "Corridor by the east stairs": "calm", "Lounge": "row"})
    device.client().command("pause", source="Corridor by the east stairs", seconds=86_400)
    page = browser.open(device.url, **PHONE | {"size": (320, 640)})
    expect(headline(page)).to_have_text("High alert in Lounge")
    expect(button(page, "Your name")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    overflowing = "(nodes) => nodes.filter((n) => n.scrollWidth > n.clientWidth + 1).length"
    assert page.locator(".tile, .tile > span").evaluate_all(overflowing) == 0
    assert_accessible(page)
    page.locator("footer").scroll_into_view_if_needed()
    expect(page.locator("#summary")).to_be_in_viewport(ratio=1)
    expect(page.locator("#sound-blocked")).not_to_be_in_viewport()
    assert page.locator("#summary").bounding_box()["height"] < 110
