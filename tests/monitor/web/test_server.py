import json
import socket
import ssl

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from escalation_monitor.web.server import STRANGERS
from support.certificates import make_certificate


def test_the_page_is_served_with_a_strict_policy(guarded):
    page = guarded.get("")
    assert b"<html" in page.read()
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "code"),
    [("../cli.py", 404), ("history.csv?table=memos", 400), ("ws?since=-1", 400), ("ws", 426)],
)
def test_bad_requests_get_plain_refusals(guarded, path, code):
    assert guarded.get(path, guarded.view).status == code


def test_nothing_but_liveness_is_told_without_a_token(guarded):
    assert list(guarded.health()) == ["status"]
    assert "stdin" in guarded.health(guarded.view)["sources"]
    for path in ("history.csv", "metrics"):
        assert (guarded.get(path).status, guarded.get(path, guarded.view).status) == (401, 200)


def test_another_site_can_use_neither_the_websocket_nor_the_pages(guarded):
    with pytest.raises(InvalidStatus, match="403"):
        guarded.client(guarded.view, origin="https://other.example")
    assert guarded.get("healthz", Host="other.example").status == 403


def test_idle_connections_make_way_for_a_client(guarded):
    idle = [socket.create_connection(("127.0.0.1", guarded.port), 60) for _ in range(STRANGERS + 1)]
    assert guarded.client(guarded.view).receive()["type"] == "hello"
    assert idle[0].recv(1) == b""
    for each in idle:
        each.close()


def test_clients_are_limited(monitor):
    daemon = monitor("[server]\nmax_clients = 1")
    daemon.client().expect("hello")
    with pytest.raises(ConnectionClosed, match="1013"):
        daemon.client().receive()


def test_tls(monitor, tmp_path):
    certificate, key = make_certificate(tmp_path)
    daemon = monitor(f'[server]\ntls_cert = "{certificate}"\ntls_key = "{key}"')
    trust = ssl.create_default_context(cafile=certificate)
    with connect(f"wss://127.0.0.1:{daemon.port}/ws", ssl=trust, proxy=None) as client:
        assert json.loads(client.recv())["type"] == "hello"
