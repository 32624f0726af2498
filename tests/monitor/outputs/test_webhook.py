import base64
import hmac

import pytest

from escalation_monitor.config.settings import WebhookSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.outputs.courier import DeliveryError, Rejected
from escalation_monitor.outputs.webhook import Webhook
from support.news import alert, row
from support.programs import wait_until
from support.voices import shriek
from support.webhook import Receiver

MESSAGE = alert(test=False, seq=1, time="2027-01-01T00:00:00.000Z")


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.mark.parametrize("secret", ["key", "whsec_a2V5"])
def test_the_signature_covers_the_id_the_time_and_the_body(receiver, secret):
    Webhook(WebhookSettings(url=receiver.url, secret=secret), 1).send(MESSAGE)
    ((headers, body),) = receiver.requests
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    expected = base64.b64encode(hmac.digest(b"key", signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{expected}"


@pytest.mark.parametrize(
    ("status", "kind"), [(503, DeliveryError), (302, DeliveryError), (400, Rejected)]
)
def test_only_a_rejected_message_is_given_up(receiver, status, kind):
    receiver.status = status
    with pytest.raises(DeliveryError, match=str(status)) as caught:
        Webhook(WebhookSettings(url=receiver.url), 1).send(MESSAGE)
    assert caught.type is kind


@pytest.mark.parametrize("url", ["host/hook", "http://", "ftp://host/"])
def test_a_bad_address_is_refused_at_start(url):
    with pytest.raises(ConfigError, match=r"webhook\[1\].url"):
        Webhook(WebhookSettings(url=url), 1)


def test_retries_survive_sigkill_and_keep_their_order(monitor, receiver):
    receiver.status = 503
    daemon = monitor(f'[[webhook]]\nurl = "{receiver.url}"')
    client = daemon.client()
    daemon.feed(row())
    client.expect("alert", event="end")
    daemon.kill()
    receiver.status = 200
    daemon.start()
    wait_until(lambda: len(receiver.messages) >= len(client.seen("alert")))
    assert [each["seq"] for each in receiver.messages] == [e["seq"] for e in client.seen("alert")]


def test_a_receiver_that_hangs_holds_up_neither_scoring_nor_stopping(monitor, receiver):
    receiver.answering.clear()
    daemon = monitor(f'[[webhook]]\nurl = "{receiver.url}"')
    client = daemon.client()
    daemon.feed(row())
    client.expect("alert", event="end")
    assert (daemon.stop(), receiver.messages) == (0, [])


def test_reminders_deafness_and_the_second_contact(monitor, receiver):
    with Receiver() as second:
        daemon = monitor(
            "[alerts]\nrepeat_after_s = 1\nrepeats = 1\ndeaf_after_s = 1\n"
            f'[[webhook]]\nurl = "{receiver.url}"\n'
            f'[[webhook]]\nurl = "{second.url}"\nsecond_contact = true'
        )
        daemon.feed(shriek(5))
        daemon.process.stdin.close()
        assert [each["event"] for each in wait_until(lambda: second.messages)] == ["escalation"]
    wait_until(lambda: {"start", "reminder", "deaf"} <= {e["event"] for e in receiver.messages})
