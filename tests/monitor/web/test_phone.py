import json
import re
import urllib.parse
from http.client import HTTPConnection

import pytest
from websockets.exceptions import ConnectionClosed

from support.programs import wait_until
from support.webhook import Receiver

TOKEN = "operate-token-0123456789"


def test_a_links_key_answers_its_alert_by_post_and_opens_nothing_else(monitor):
    with Receiver() as phone:
        address = urllib.parse.urlsplit(phone.url).netloc
        daemon = monitor(
            f"[server]\npublic_url = 'https://ward.example'\noperate_token = '{TOKEN}'\n"
            f"[[apprise]]\nname = 'Night phone'\nurl = 'json://{address}/'"
        )
        desk = daemon.client(TOKEN)
        desk.command("note", id=desk.command("test")["id"], note="private")
        key = wait_until(lambda: re.search(r"/alert#(\w+)", str(phone.requests)))[1]

    def post(action, key):
        connection = HTTPConnection("127.0.0.1", daemon.port, timeout=60)
        connection.request(
            "POST", f"/alert.json?do={action}", None, {"Authorization": f"Bearer {key}"}
        )
        return connection.getresponse()

    fetched = daemon.get("alert.json?do=acknowledge", key).read()
    assert json.loads(fetched)["incident"]["acknowledged"] is None
    assert b"private" not in fetched
    assert [post("pause", key).status, post("real", key[1:]).status] == [400, 403]
    assert json.load(post("acknowledge", key))["incident"]["acknowledged_by"] == "Night phone"
    assert daemon.get("history.csv", key).status == 401
    with pytest.raises(ConnectionClosed, match="4401"):
        daemon.client(key).receive()
