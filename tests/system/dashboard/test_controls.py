"""A control acts only on what the person was looking at."""

import re

from playwright.sync_api import expect

from support.browser import FREEZE, PHONE, aim_at, assert_accessible, button, card, headline, tile


def answered(device):
    return {room for room, alert in device.incidents().items() if alert["acknowledged"]}


def test_a_double_click_acknowledges_one_room_and_a_held_key_one_more(browser, ward):
    device = ward(dict.fromkeys("ABC", "calm"))
    for room in "ABC":
        device.start_row(room)
    page = browser.open(device.url)
    place = aim_at(button(page.locator("#summary"), "Acknowledge"))
    page.evaluate(FREEZE)
    page.mouse.click(*place)
    expect(headline(page)).to_have_text("High alert in B")
    page.mouse.click(*place)
    page.evaluate("thaw()")
    aim_at(button(page.locator("#summary"), "Acknowledge"))
    assert answered(device) == {"A"}

    page.keyboard.down("Enter")
    expect(headline(page)).to_have_text("High alert in C")
    aim_at(button(page.locator("#summary"), "Acknowledge"))
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    aim_at(button(page.locator("#summary"), "Acknowledge"))
    assert answered(device) == {"A", "B"}


def test_a_double_tap_reaches_nothing_under_the_menu_or_the_banner(browser, ward):
    device = ward({"Ward": "row"})
    page = browser.open(device.url, **PHONE | {"size": (390, 400)})
    button(page, "Turn sound on").tap()
    expect(page.locator("#sound-blocked")).to_be_hidden()
    expect(headline(page)).to_have_text("High alert in Ward")
    acknowledge = button(page.locator("#summary"), "Acknowledge")
    place = aim_at(acknowledge)
    button(page, "Menu").tap()
    aim_at(button(page, "Send test alert"))
    page.evaluate(FREEZE)
    page.touchscreen.tap(*place)
    expect(page.locator("#menu")).to_be_hidden()
    page.touchscreen.tap(place[0] + 12, place[1])
    page.evaluate("thaw()")
    page.reload()
    button(page, "Turn sound on").tap()
    expect(page.locator("#sound-blocked")).to_be_hidden()
    assert not device.client().expect("hello")["incidents"][0]["acknowledged"]

    page.locator("#switch").evaluate("(pause) => scrollBy(0, pause.getBoundingClientRect().y - 40)")
    place = aim_at(acknowledge)
    page.evaluate(FREEZE)
    page.touchscreen.tap(*place)
    expect(page.locator("#summary")).not_to_be_in_viewport()
    assert page.evaluate("([x, y]) => document.elementFromPoint(x, y).id", place) == "switch"
    page.touchscreen.tap(*place)
    expect(page.locator("#question")).to_be_hidden()
    assert device.states() == {"Ward": "listening"}


def test_a_card_that_slides_under_the_pointer_takes_no_mark(browser, ward):
    device = ward({"A": "row", "B": "calm"})
    page = browser.open(device.url)
    button(page, "Turn sound on").click()
    expect(page.locator("#sound-blocked")).to_be_hidden()
    place = aim_at(button(card(page, "A"), "False alarm"))
    page.evaluate(FREEZE)
    device.start_row("B")
    expect(page.locator("#alerts h3")).to_have_text(["B", "A"])
    page.mouse.click(*place)
    page.evaluate("thaw()")
    button(card(page, "A"), "Real").click()
    expect(button(card(page, "A"), "Real")).to_have_attribute("aria-pressed", "true")
    assert {room: each["mark"] for room, each in device.incidents().items()} == {
        "A": "real",
        "B": None,
    }


def test_pause_keeps_its_room_asks_its_length_and_warns_of_an_alert(browser, ward):
    device = ward({"Annexe": "calm", "Ward": "calm"})
    page = browser.open(device.url, **PHONE)
    expect(page.locator("#room-name")).to_have_text("Annexe")
    device.start_row("Ward")
    expect(headline(page)).to_have_text("High alert in Ward")
    button(page, "Pause Annexe").tap()
    assert_accessible(page)
    button(page, "8 hours").tap()
    expect(tile(page, "Annexe")).to_contain_text(re.compile("Paused.*Resumes at", re.S))

    button(page, "Set up").tap()
    button(page, "Check the microphone").tap()
    expect(page.locator("#hearing")).to_contain_text(re.compile("Paused.*Resumes at", re.S))
    button(page, "Close").tap()

    tile(page, "Ward").tap()
    button(page, "Pause Ward").dblclick()
    expect(page.locator("#question")).to_contain_text("An alert is going on there")
    button(page.locator("#summary"), "Acknowledge").tap()  # A dialog never covers it.
    expect(page.locator("#summary")).to_contain_text("Acknowledged")
    button(page, "Not now").tap()
    button(page, "Cancel").tap()
    assert device.states() == {"Annexe": "paused", "Ward": "listening"}


def test_it_all_works_by_keyboard_and_the_chart_follows_the_sensitivity(browser, ward):
    device = ward({"Ward": "calm"})
    desk, office = browser.open(device.url), browser.open(device.url)

    def tab_to(control):
        while not control.evaluate("(node) => node === document.activeElement"):
            desk.keyboard.press("Tab")
        expect(control).to_be_enabled()

    expect(office.locator("#room .chart")).to_contain_text("An alert starts at +0.0")
    expect(headline(desk)).to_have_text("No alerts")
    tab_to(desk.get_by_label("Sensitivity"))
    desk.keyboard.press("ArrowDown")
    expect(office.locator("#room .chart")).to_contain_text(re.compile(r"starts at \u2212\d"))
    expect(office.locator("#room")).to_contain_text("Catches more rows")
    for name in ("Pause Ward", "15 minutes"):
        tab_to(button(desk, name))
        desk.keyboard.press("Enter")
    expect(office.locator(".tile .level")).to_have_text("Paused")
    expect(button(desk, "Resume Ward")).to_be_focused()
    expect(button(desk, "Resume Ward")).to_be_enabled()
    desk.keyboard.press("Enter")
    expect(office.locator(".tile .level")).to_have_text("Low")


def test_acknowledging_the_missed_alerts_leaves_one_that_began_meanwhile(browser, ward):
    device = ward(dict.fromkeys("ABC", "calm"))
    for room in "AB":
        device.start_row(room)
        device.end_row(room)
    page = browser.open(device.url)
    button(page, "Acknowledge 2 missed").click()
    device.start_row("C")
    expect(headline(page)).to_have_text("High alert in C")
    button(page, "Acknowledge them").click()
    expect(page.locator("#summary p")).not_to_contain_text("other")
    assert answered(device) == {"A", "B"}
