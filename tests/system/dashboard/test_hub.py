"""The dashboard of a hub, with a real broker and real devices."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect

from escalation_monitor.common import clock
from support.broker import Broker
from support.browser import assert_accessible, button, card, headline, tile, type_into
from support.daemon import Daemon
from support.programs import wait_until


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as running:
        yield running


@pytest.fixture
def hub(broker, tmp_path):
    with Daemon(tmp_path / "hub", broker.toml, command="hub") as running:
        yield running


def test_a_room_is_set_up_from_the_hub(browser, ward, broker, hub):
    device = ward({"Lounge": "calm"}, f"device = 'east'\n{broker.toml}")
    page = browser.open(hub.url)
    expect(tile(page, "Lounge")).to_contain_text("Low")
    device.start_row("Lounge")
    device.end_row("Lounge")
    button(card(page, "Lounge (east)"), "Real").click()
    button(page, "Not now").click()

    button(page, "Set up").click()
    expect(page.locator("#device-facts")).to_have_text(re.compile(r"Model tone · Version \d"))
    expect(page.locator("#marks-state")).to_contain_text("1 mark waiting")
    button(page, "Apply marks").click()
    expect(page.locator("#marks-state")).to_contain_text("0 false and 1 real")
    button(page, "Undo").click()
    expect(page.locator("#marks-state")).to_contain_text("0 false and 0 real")
    button(page, "Calibrate for the next hour").click()
    expect(page.locator("#calibration-state")).to_contain_text("to go")
    button(page, "Stop calibrating").click()
    button(page, "Check the microphone").click()
    expect(page.locator("#hearing li")).to_have_count(4)
    assert -40 < page.locator("meter").evaluate("(meter) => meter.value") < -10
    assert_accessible(page)

    button(page, "Apply marks").click()
    expect(page.locator("#marks-state")).to_contain_text("0 false and 1 real")
    page.keyboard.press("Escape")

    device.stop()
    device.config.write_text(device.config.read_text().replace("Lounge", "Snug"))
    device.start()
    expect(page.locator("#problems")).to_contain_text(re.compile(r"Snug \(east\): .*Lounge"))
    tile(page, "Snug").click()
    button(page, "Set up").click()
    button(page, "Use the fitting of Lounge").click()
    expect(page.locator("#marks-state")).to_contain_text("0 false and 1 real")
    expect(page.locator("#problems p")).to_have_count(0)
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Review").click()
    page.locator("#picker summary").click()
    page.get_by_role("checkbox", name="Lounge").click()
    button(page, "Erase the history of Lounge (east)").click()
    button(page, "Erase it all").click()
    expect(page.locator("#lines tbody tr")).to_have_count(0)
    wait_until(lambda: not device.incidents())
    expect(page.locator("#actions")).to_contain_text(re.compile("Erased.*applied marks", re.S))
    expect(page.locator("#devices tbody td")).to_have_text(["Snug", re.compile(r"\d"), "tone"])


def test_it_says_what_it_cannot_know_or_do(browser, ward, broker, hub):
    east = ward({"Lounge": "calm"}, f"device = 'east'\n{broker.toml}", name="east")
    ward({"Hall": "calm"}, f"device = 'west'\n{broker.toml}commands = false", name="west")
    page = browser.open(hub.url)
    expect(page.locator(".group h3")).to_have_text(["east", "west"])
    tile(page, "Hall").click()
    expect(page.get_by_text("takes no commands from the hub")).to_be_visible()
    expect(button(page, "Pause Hall")).to_be_hidden()

    east.start_row("Lounge")
    expect(headline(page)).to_have_text("High alert in Lounge (east)")
    tile(page, "Lounge").click()
    button(page, "Pause Lounge").click()
    east.process.send_signal(signal.SIGSTOP)
    button(page, "5 minutes").click()
    expect(page.locator("#toast")).to_contain_text("Could not pause Lounge (east): ")
    east.kill()
    expect(page.locator("#summary")).to_contain_text("it may still be going on")

    broker.stop()
    expect(page.locator("#problems")).to_contain_text("The hub has lost its broker")
    expect(tile(page, "Hall")).to_contain_text(re.compile("Unknown.*lost its broker", re.S))
    expect(page.get_by_text("Not listening in")).to_have_count(0)
    expect(button(page.locator("#summary"), "Acknowledge")).to_be_visible()


def test_200_rooms_fit_a_wall_and_a_double_click_forgets_none(browser, broker, hub):
    page = browser.open(hub.url + "#wall", size=(1920, 1080))
    expect(headline(page)).to_have_text("No rooms yet")
    now = {"time": clock.stamp()}
    status = now | {"type": "status", "t": 0, "state": "listening", "reason": ""}
    status |= {"sensitivity": 3, "paused_until": None}
    beat = now | {"type": "heartbeat", "protocol": 1, "run": "1", "seq": 0, "commands": True}
    statuses = [status | {"source": f"Corridor by bay {number}"} for number in range(1, 201)]
    beat |= {"problems": [], "open": [], "statuses": statuses}
    device = broker.subscribe().client

    def is_shown():
        device.publish("escalation/ward/heartbeat", json.dumps(beat))
        page.wait_for_timeout(500)
        return page.locator(".tile").count() == 200

    wait_until(is_shown)
    expect(page.locator(".tile").last).to_be_in_viewport(ratio=1)

    page.get_by_role("link", name="Leave wall view").click()
    type_into(page.get_by_label("Find a room", exact=True), "bay 137")
    expect(page.locator(".tile")).to_have_count(1)
    page.locator(".tile").click()
    broker.stop()
    expect(headline(page)).to_have_text("The hub has lost its broker")
    button(page, "Forget Corridor by bay 137").dblclick()
    button(page, "Forget it").dblclick()
    expect(page.get_by_text("No room has that name")).to_be_visible()
    assert len(hub.health()["sources"]) == 199
