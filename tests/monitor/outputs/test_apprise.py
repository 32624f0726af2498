import pytest

from escalation_monitor.config.settings import ContactSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.outputs.apprise import Apprise
from support.webhook import Receiver


def test_a_test_alert_says_that_it_is_one_and_reports_each_delivery(monitor):
    with Receiver() as phone, Receiver() as broken:
        broken.status = 500
        daemon = monitor(
            f'[[apprise]]\nname = "phone"\nurl = "json://127.0.0.1:{phone.port}/"\n'
            f'[[apprise]]\nname = "chat"\nurl = "json://user:s3cret@127.0.0.1:{broken.port}/"'
        )
        client = daemon.client()
        client.command("test")
        fates = {"phone": "delivered", "chat": "retrying"}
        client.expect("incident", deliveries=lambda by: {k: by[k]["state"] for k in by} == fates)
    (message,) = phone.messages
    assert "TEST" in message["title"]
    assert "stdin" in message["message"]
    assert "s3cret" not in daemon.log + str(client.messages)


def test_an_unknown_service_is_refused_without_repeating_its_address(caplog):
    with pytest.raises(ConfigError, match=r"apprise\[1\].url") as caught:
        Apprise(ContactSettings(url="nosuch://s3cret@host"), 1)
    assert "s3cret" not in str(caught.value) + caplog.text
