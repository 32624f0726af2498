"""Signing in and out, and the page behind a phone alert's link."""

import re
import urllib.parse

from playwright.sync_api import expect

from support.browser import PHONE, SPIES, assert_accessible, button, headline, type_into
from support.programs import wait_until
from support.webhook import Receiver

TOKENS = """
[server]
view_token = "only-for-looking"
operate_token = "for-operating-too"
[[user]]
name = "Night desk"
token = "the-night-desk's-own"
role = "operate"
"""


def sign_in(page, token):
    type_into(page.get_by_label("Token"), token + "\n")


def test_each_token_gives_its_own_powers_and_a_user_signs_what_they_do(browser, ward):
    page = browser.open(ward({"Ward": "row"}, TOKENS).url)
    sign_in(page, "a-wrong-token")
    expect(page.get_by_text("That token was not accepted")).to_be_visible()
    assert "Ward" not in page.content()
    assert_accessible(page)

    sign_in(page, "only-for-looking")
    expect(headline(page)).to_have_text("High alert in Ward")
    operating = re.compile("Acknowledge|Pause|Send|Set up")
    expect(page.get_by_role("button", name=operating)).to_have_count(0)
    expect(page.get_by_label("Sensitivity")).to_be_disabled()
    page.get_by_role("link", name="Review").click()
    with page.expect_download():
        button(page, "Export CSV").click()

    button(page, "Sign out").click()
    sign_in(page, "the-night-desk's-own")
    page.get_by_role("link", name="Live").click()
    page.reload()
    button(page.locator("#summary"), "Acknowledge").click()
    expect(page.locator("#summary")).to_contain_text("Acknowledged by Night desk")
    expect(page.locator("#naming")).to_be_hidden()
    button(page, "Pause Ward").click()
    button(page, "5 minutes").click()
    expect(headline(page)).to_have_text("Paused")
    page.get_by_role("link", name="Review").click()
    expect(page.locator("#actions tbody tr")).to_have_text(re.compile("Night desk.*Ward.*Paused"))


def test_signing_out_reaches_every_tab_and_a_changed_token_sounds(browser, ward):
    device = ward({"Ward": "calm"}, TOKENS)
    page = browser.open(device.url, script=SPIES)
    other = page.context.new_page()
    other.goto(device.url)
    for tab in (page, other):
        sign_in(tab, "for-operating-too")
        button(tab, "Your name").click()
        tab.keyboard.type("Day desk\n")
        expect(button(tab, "Day desk")).to_be_visible()
    button(other, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0

    sign_in(page, "for-operating-too")
    expect(headline(page)).to_have_text("No alerts")
    device.stop()
    device.config.write_text(device.config.read_text().replace("operating-too", "somebody-else"))
    device.start()
    expect(headline(page)).to_contain_text("Signed out since")
    wait_until(lambda: page.evaluate("notes"))


def test_a_link_changes_nothing_until_it_is_pressed_and_then_only_its_alert(browser, ward):
    with Receiver() as phones:
        address = urllib.parse.urlsplit(phones.url).netloc
        settings = (
            "[server]\npublic_url = 'https://ward.example'\noperate_token = 'sixteen-or-more!'"
        )
        settings += f"\n[[apprise]]\nname = 'Night phone'\nurl = 'json://{address}/'"
        device = ward({"Annexe": "row", "Ward": "row"}, settings)
        pattern = r"Ward[^#]*https://ward.example/(alert#\w+)"
        link = wait_until(lambda: re.search(pattern, str(phones.requests)))[1]
        desk = device.client("sixteen-or-more!")

        page = browser.open(device.url + link, **PHONE)
        expect(page.get_by_role("heading")).to_have_text("High alert in Ward")
        assert_accessible(page)
        page.reload()
        expect(page.locator("#answer")).to_have_text("Not acknowledged")
        button(page, "Acknowledge").tap()
        expect(page.locator("#answer")).to_contain_text("Acknowledged by Night phone")
        button(page, "Real").tap()
        desk.expect("incident", source="Ward", mark="real")
        assert not desk.seen("incident", source="Annexe", acknowledged=bool)

        page.goto(device.url + link[:-3])
        expect(page.get_by_role("alert")).to_contain_text("This link is not valid")
        expect(page.get_by_role("button")).to_have_count(0)
