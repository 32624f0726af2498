"""A camera, a device, a broker, a hub, a webhook and two browsers, each of them real."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from support.broker import Broker
from support.camera import Camera
from support.daemon import Daemon
from support.programs import wait_until
from support.voices import hum, shriek
from support.webhook import Receiver


@pytest.fixture
def site(tmp_path, tones, browser):
    with ExitStack() as running:
        camera, broker, hook = map(running.enter_context, [Camera(), Broker(tmp_path), Receiver()])
        camera.play(hum(8), loop=True)
        source = f"[[source]]\nname = 'Lobby'\ninput = '{camera.url}'\nmodel = '{tones.model}'\n"
        device = Daemon(tmp_path / "device", f"device = 'ward'\n{source}{broker.toml}")
        hub = Daemon(
            tmp_path / "hub", f"{broker.toml}[[webhook]]\nurl = '{hook.url}'", command="hub"
        )
        pages = [browser.open(running.enter_context(each).url) for each in (device, hub)]
        for page in pages:
            expect(page.locator(".tile .level")).to_have_text("Low")
        yield SimpleNamespace(
            camera=camera, broker=broker, hook=hook, device=device, hub=hub, pages=pages
        )


def starts(messages):
    return [each["id"] for each in messages if each["event"] == "start"]


def restart(daemon):
    daemon.kill()
    daemon.start()


def test_one_alert_reaches_everyone_and_outlives_a_restart_of_each(site):
    ward, office = site.pages
    heard = site.broker.subscribe()
    site.hook.stop()
    site.camera.play(shriek(8), loop=True)
    expect(ward.locator("#summary h2")).to_have_text("High alert in Lobby")
    expect(office.locator("#summary h2")).to_have_text("High alert in Lobby (ward)")
    [alert_id] = wait_until(lambda: starts(heard.on("Lobby/alert")))
    expect(office.locator(".deliveries")).to_contain_text("retrying")

    site.broker.stop()
    expect(office.locator("#problems")).to_contain_text("broker")
    office.locator(".incident .acknowledge").click()
    expect(office.locator(".incident .answer")).to_contain_text("Acknowledged")
    restart(site.hub)
    site.broker.start()
    site.hook.start()
    expect(ward.locator(".incident .answer")).to_contain_text("Acknowledged")
    wait_until(lambda: site.hook.messages)

    site.device.kill()
    site.camera.stop()
    site.device.start()
    site.camera.start()
    site.camera.play(hum(8), loop=True)
    ward.reload()
    for page in site.pages:
        expect(page.locator("#summary h2")).to_have_text("No alerts")
        expect(page.locator(".incident .facts")).to_contain_text(["Cut short"])
        expect(page.locator(".incident .answer")).to_contain_text("Acknowledged")
        assert site.camera.password not in page.content()
    wait_until(lambda: site.hook.messages[-1]["event"] == "end")
    assert starts(site.hook.messages) == starts(heard.on("Lobby/alert")) == [alert_id]
