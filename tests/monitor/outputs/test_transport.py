import socket
import threading
from contextlib import suppress

import psutil
import pytest

from escalation_monitor.outputs import transport
from escalation_monitor.outputs.queue import DeliveryError
from support.certificates import make_authority
from support.contacts import send
from support.programs import wait_until
from support.webhook import Receiver

ENDLESS_HEADER = b"HTTP/1.1 200 OK\r\nX-Slow: "
ENDLESS_BODY = b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n"


@pytest.fixture(params=["webhook", "apprise"])
def post(request):
    def post(receiver):
        url = receiver.url if request.param == "webhook" else "json" + receiver.url[4:]
        send(request.param, url)

    return post


@pytest.fixture
def secure(tmp_path):
    """A receiver whose certificate comes from ``secure.authority``."""
    authority, *tls = make_authority(tmp_path)
    transport._authorities.cache_clear()
    with Receiver(tls) as receiver:
        receiver.authority = str(authority)
        yield receiver
    transport._authorities.cache_clear()


@pytest.mark.parametrize("store", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_the_systems_authorities_are_trusted_and_those_of_requests(
    post, secure, monkeypatch, store
):
    monkeypatch.setenv(store, secure.authority)
    post(secure)
    assert len(secure.messages) == 1


def test_another_authority_is_refused_with_advice(post, secure):
    with pytest.raises(DeliveryError, match=r"not trusted.*add that to the system's"):
        post(secure)


def test_an_answer_that_trickles_is_cut_off(post, secure, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", secure.authority)
    monkeypatch.setattr(transport, "LIMIT_S", 0.3)
    secure.status = ENDLESS_HEADER
    with pytest.raises(DeliveryError, match=r"no answer in 0\.3 s"):
        post(secure)
    wait_until(
        lambda: not any(c.raddr[1:] == (secure.port,) for c in psutil.Process().net_connections())
    )


def test_a_message_that_was_accepted_has_arrived_whatever_follows(post, receiver, monkeypatch):
    monkeypatch.setattr(transport, "ANSWER_BYTES", 3)
    receiver.status = ENDLESS_BODY
    post(receiver)
    assert receiver.tries == 1


def test_a_mail_server_that_trickles_is_cut_off(monkeypatch):
    monkeypatch.setattr(transport, "LIMIT_S", 0.3)

    def trickle():
        with server.accept()[0] as client, suppress(OSError):
            while not threading.Event().wait(0.05):
                client.sendall(b"220-wait\r\n")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=trickle, daemon=True).start()
        url = f"mailto://127.0.0.1:{server.getsockname()[1]}?from=a@a.example&to=b@a.example"
        with pytest.raises(DeliveryError, match="no answer"):
            send("apprise", url)


@pytest.mark.parametrize("status", [301, 302, 303])
def test_a_redirect_that_would_lose_the_message_is_a_failure(post, receiver, status):
    receiver.status, receiver.location = status, receiver.url
    with pytest.raises(DeliveryError, match=f"HTTP {status}, a redirect"):
        post(receiver)


def test_apprise_follows_a_redirect_that_keeps_the_message(receiver):
    with Receiver() as moved:
        receiver.status, receiver.location = 308, moved.url
        send("apprise", f"json://127.0.0.1:{receiver.port}")
    assert len(moved.messages) == 1


def test_a_closed_port_is_named_but_not_the_address(post):
    with pytest.raises(DeliveryError, match=r"^cannot connect: Connection refused$"):
        post(Receiver())
