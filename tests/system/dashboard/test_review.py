"""The Review page, on the demonstration's week."""

import csv
import re
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from support.browser import PHONE, assert_accessible, button, headline, tile, type_into


def export(page):
    with page.expect_download() as download:
        button(page, "Export CSV").click()
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_demonstration_says_so_and_has_a_row_and_a_deaf_room(browser, demo):
    page = browser.open(demo.url)
    expect(page.get_by_text("This is a demonstration")).to_be_visible()
    expect(headline(page)).to_contain_text("alert in Day room")
    expect(tile(page, "Garden room")).to_contain_text("No audio")
    assert demo.client().expect("hello")["outputs"] == []


def test_the_charts_and_the_export_agree_on_what_is_chosen_in_local_time(browser, demo):
    zone = ZoneInfo("Asia/Kathmandu")  # 5 h 45 min ahead.
    first, last = (datetime.now(zone).date() - timedelta(days) for days in (5, 2))
    page = browser.open(demo.url + "#review", timezone_id=zone.key)
    expect(page.locator("#days li")).to_have_count(7)
    assert_accessible(page)
    page.get_by_label("From", exact=True).fill(str(first))
    page.get_by_label("To", exact=True).fill(str(last))
    page.locator("#picker summary").click()
    type_into(page.get_by_label("Find a room to review"), "d room")
    for room in ("Day room", "Dining room"):
        page.get_by_role("checkbox", name=room).click()
    page.locator("#scope").click(position={"x": 1, "y": 1})
    expect(page.locator("#scope")).to_contain_text("Day room, Dining room")

    rows = export(page)
    starts = [datetime.fromisoformat(row["started"]).astimezone(zone) for row in rows]
    assert {row["source"] for row in rows} == {"Day room", "Dining room"}
    assert all(float(row["duration_s"]) > 0 and float(row["response_s"]) > 0 for row in rows)
    days = Counter((start.date() - first).days for start in starts)
    hours = Counter(start.weekday() * 24 + start.hour for start in starts)
    expect(page.locator("#totals dd").first).to_have_text(str(len(rows)))
    expect(page.locator("#days b")).to_have_text([str(days[day] or "") for day in range(4)])
    expect(page.locator("#hours tbody td")).to_have_text([str(hours[n] or "") for n in range(168)])

    page.emulate_media(media="print")
    expect(page.locator("#selection")).to_be_hidden()
    expect(page.locator("#summary")).to_be_hidden()
    assert page.locator("#lines").evaluate("(t) => t.offsetHeight <= t.parentNode.clientHeight")

    page.emulate_media(media="screen")
    page.get_by_label("To", exact=True).fill(str(first - timedelta(1)))
    expect(page.locator("#review-error")).to_contain_text("the earlier one first")
    expect(page.locator("#report")).to_be_hidden()


def test_an_alert_opens_its_own_chart_and_can_be_erased_on_a_phone(browser, demo):
    page = browser.open(demo.url + "#review", **PHONE)
    page.get_by_label("Alerts to list").select_option("quiet")
    expect(page.locator("#lines tbody")).not_to_contain_text("Day room")
    expect(page.locator("#lines tbody")).to_contain_text("Quiet hours")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    before = page.locator("#lines tbody tr").count()
    page.locator("#lines button").first.tap()
    expect(page.locator("#record .chart")).to_contain_text(re.compile(r"\d\d:\d\d:\d\d"))
    assert page.locator("#record .line").get_attribute("d").count("L") > 60
    assert_accessible(page)
    button(page, "Erase this alert").tap()
    button(page, "Erase it").tap()
    expect(page.locator("#lines tbody tr")).to_have_count(before - 1)
    expect(page.locator("#actions tbody tr").first).to_contain_text("Erased")
