import json

import pytest
from apprise import Apprise
from apprise.plugins import url_to_dict
from msgspec.structs import replace

from escalation_monitor.errors import ConfigError
from escalation_monitor.messages import Notice
from escalation_monitor.outputs.apprise import URGENT
from support.contacts import HIGH, LINKS, outputs, send


@pytest.fixture
def ntfy(receiver):
    """Sends to the receiver as if it were ntfy, and gives the headers and the message."""

    def publish(message=HIGH, query="", **options):
        send("apprise", f"ntfy://127.0.0.1:{receiver.port}/ward{query}", message, **options)
        return receiver.requests[-1][0], receiver.messages[-1]

    return publish


def test_a_high_alert_is_urgent_and_titled_and_fetches_nothing(ntfy):
    headers, message = ntfy()
    assert (headers["X-Priority"], message["title"]) == ("max", "lounge: high alert")
    assert "http" not in str(headers) + str(message)


@pytest.mark.parametrize(
    ("message", "query", "priority"),
    [
        (replace(HIGH, level="medium"), "", None),
        (replace(HIGH, test=True), "", "max"),
        (Notice(event="reminder", source="lounge", id="a-1", text="."), "", "max"),
        (Notice(event="acknowledged", source="lounge", id="a-1", text="."), "", None),
        (HIGH, "?priority=high", "high"),
    ],
)
def test_only_a_call_to_a_high_alert_is_urgent(ntfy, message, query, priority):
    assert ntfy(message, query)[0]["X-Priority"] == priority


def test_each_service_takes_its_urgent_priority():
    """Nothing is sent: Apprise only reads each URL, and writes it again."""
    key = "a" * 32
    urls = ["bark://127.0.0.1/key", "gotify://127.0.0.1/key", f"join://{key}"]
    urls += ["lametric://key@127.0.0.1", "ntfy://127.0.0.1/topic", "opsgenie://key"]
    urls += ["pagertree://int_abcdefghijk", f"prowl://{key}12345678", "pover://user@token"]
    for (kind, (option, value)), url in zip(URGENT.items(), urls, strict=True):
        service = Apprise.instantiate(url_to_dict(url) | {option: value})
        assert type(service).__name__ == kind
        assert f"{option}={value}" in service.url()


def test_gotify_gets_its_top_priority(receiver):
    send("apprise", f"gotify://127.0.0.1:{receiver.port}/token")
    assert receiver.messages[0]["priority"] == 10


def test_the_link_is_in_the_text_the_tap_and_a_button(ntfy):
    headers, message = ntfy(links=LINKS, name="Duty phone")
    address, _, key = headers["X-Click"].partition("#")
    (button,) = json.loads(headers["X-Actions"])
    assert (address, LINKS.open(key)) == ("https://monitor.example/alert", ("a-1", "Duty phone"))
    assert message["message"].endswith(headers["X-Click"])
    assert (button["method"], button["headers"]) == ("POST", {"Authorization": f"Bearer {key}"})


@pytest.mark.parametrize(("hub", "room"), [(True, "Bay 1/2 (ward)"), (False, "ward/Bay 1/2")])
def test_on_a_hub_the_room_comes_before_its_device(ntfy, hub, room):
    deaf = Notice(event="deaf", source="ward/Bay 1/2", text="ward/Bay 1/2 is not being heard")
    assert ntfy(replace(HIGH, source=deaf.source), hub=hub)[1]["title"] == f"{room}: high alert"
    assert ntfy(deaf, hub=hub)[1]["message"] == f"{room} is not being heard"


def test_a_lost_device_is_named_in_the_title(ntfy):
    lost = Notice(event="deaf", rooms=["ward/a", "ward/b"], text=".")
    assert ntfy(lost, hub=True)[1]["title"] == "ward: needs attention"


def test_advice_loses_its_backticks_and_a_name_keeps_them(ntfy):
    deaf = Notice(event="deaf", source="Jo`s room", text="Jo`s room is deaf; see `devices`")
    assert ntfy(deaf)[1]["message"] == "Jo`s room is deaf; see devices"


def test_each_target_is_an_output_of_its_own(receiver):
    opened = outputs("apprise", f"ntfy://127.0.0.1:{receiver.port}/one/two?to=one", name="phone")
    for output in opened:
        output.send(HIGH)
    assert [each.name for each in opened] == ["phone #1", "phone #2"]
    assert [each["topic"] for each in receiver.messages] == ["one", "two"]
    assert len(outputs("apprise", "mailto://u:p@a.example?to=a@a.example,b@a.example")) == 2


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("nosuch://s3cret@127.0.0.1", "not an address"),
        ("ntfy://user:s3cret@127.0.0.1", "needs a topic"),
        ("ntfy://127.0.0.1/s3cret.3", "cannot take target 1"),
        ("ntfy://127.0.0.1/good/s3cret.3", "cannot take target 2"),
        ("mailto://127.0.0.1?from=a@a.example&to=b@a.example,s3cret@", "cannot take target"),
        ("signal://127.0.0.1/+15550100100/+15550100101/s3cret!", "cannot take target 2"),
    ],
)
def test_what_apprise_would_drop_is_refused_without_repeating_it(url, complaint, caplog):
    with pytest.raises(ConfigError, match=rf"apprise\[1\].url.*{complaint}") as caught:
        outputs("apprise", url)
    assert "s3cret" not in str(caught.value) + caplog.text
