import base64
import hmac

import pytest

from escalation_monitor.errors import ConfigError
from escalation_monitor.outputs.queue import DeliveryError, Rejected
from support.contacts import LINKS, outputs, send


@pytest.mark.parametrize("secret", ["key", "whsec_a2V5"])
def test_the_signature_covers_the_id_the_time_and_the_body(receiver, secret):
    send("webhook", receiver.url, secret=secret)
    ((headers, body),) = receiver.requests
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    expected = base64.b64encode(hmac.digest(b"key", signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{expected}"


def test_there_is_a_link_only_with_a_public_url(receiver):
    send("webhook", receiver.url)
    send("webhook", receiver.url, links=LINKS)
    without, linked = receiver.messages
    assert "link" not in without
    assert LINKS.open(linked["link"].partition("#")[2]) == ("a-1", "webhook 1")


@pytest.mark.parametrize(
    ("status", "kind"), [(503, DeliveryError), (302, DeliveryError), (400, Rejected)]
)
def test_only_a_rejected_message_is_given_up(receiver, status, kind):
    receiver.status = status
    with pytest.raises(DeliveryError, match=str(status)) as caught:
        send("webhook", receiver.url)
    assert caught.type is kind


@pytest.mark.parametrize("url", ["host/hook", "http://", "ftp://host/", "http://a..localhost/"])
def test_a_bad_address_is_refused_at_start(url):
    with pytest.raises(ConfigError, match=r"webhook\[1\].url"):
        outputs("webhook", url)
