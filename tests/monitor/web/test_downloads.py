import socket
from http.client import IncompleteRead

import pytest

from support.programs import wait_until

ENDLESS = """
from escalation_monitor.web import downloads
def endless(*_):
    try:
        while True:
            yield b"x" * 65_536
    finally:
        print("Let go", flush=True)
downloads.csv_chunks, downloads.STALL_S = endless, 1
"""


def test_an_endless_export_holds_nothing_up_and_a_stalled_one_is_seen_to_break(monitor):
    daemon = monitor(prelude=ENDLESS)
    response = daemon.get("history.csv")
    assert daemon.client().command("test")["ok"]
    wait_until(lambda: "Let go" in daemon.log)
    with pytest.raises((IncompleteRead, ConnectionResetError)):
        response.read()


def test_an_export_is_sent_in_chunks_except_over_http_1_0(guarded):
    response = guarded.get("history.csv", guarded.view)
    assert response.headers["Transfer-Encoding"] == "chunked"
    sheet = response.read()
    assert sheet.decode("utf-8-sig").startswith('"id","source"')
    with socket.create_connection(("127.0.0.1", guarded.port), 60) as proxy:
        request = (
            f"GET /history.csv HTTP/1.0\nHost: localhost\nAuthorization: Bearer {guarded.view}"
        )
        proxy.sendall(f"{request}\n\n".replace("\n", "\r\n").encode())
        assert proxy.makefile("rb").read().partition(b"\r\n\r\n")[2] == sheet


def test_a_ticket_needs_no_token_and_works_once(guarded):
    path = guarded.client(guarded.view).command("export", since=0, until=1)["path"]
    statuses = [guarded.get(each).status for each in (path + "x", path, path)]
    assert statuses == [410, 200, 410]
