import pytest
from websockets.datastructures import Headers

from escalation_monitor.config.settings import ServerSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.web import access

TOKEN = "t" * 16
LOCAL = ServerSettings(origins=["https://wall.example"])
PUBLIC = ServerSettings(host="0.0.0.0", view_token=TOKEN, hosts=["ward.example"])


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"host": "0.0.0.0"}, "a token is needed"),
        ({"host": ""}, "a token is needed"),
        ({"hosts": ["ward.example"]}, "a token is needed"),
        ({"view_token": "short"}, "16 or more"),
        ({"view_token": TOKEN, "operate_token": TOKEN}, "make them differ"),
        ({"origins": ["wall.example"]}, "needs the form"),
        ({"tls_cert": __file__}, "PEM certificate"),
    ],
)
def test_unsafe_settings_are_refused(settings, complaint):
    with pytest.raises(ConfigError, match=complaint):
        access.verify(ServerSettings(**settings))


@pytest.mark.parametrize(
    ("settings", "headers", "welcome"),
    [
        (LOCAL, {"Host": "localhost:1", "Origin": "http://localhost:1"}, True),
        (LOCAL, {"Host": "[::1]:1"}, True),
        (LOCAL, {"Host": "localhost:1", "Origin": "https://wall.example"}, True),
        (LOCAL, {"Host": "localhost:1", "Origin": "http://localhost:2"}, False),
        (LOCAL, {"Host": "localhost:1", "Origin": "null"}, False),
        (LOCAL, {"Host": "other.example", "Origin": "http://other.example"}, False),
        (LOCAL, {"Host": "127.0.0.1.other.example"}, False),
        (LOCAL, {"Host": "["}, False),
        (LOCAL, {}, False),
        (LOCAL, {"Host": "localhost:1", "X-Forwarded-For": "192.0.2.1"}, False),
        (PUBLIC, {"Host": "192.0.2.7:8765"}, True),
        (PUBLIC, {"Host": "Ward.example", "Origin": "https://ward.example"}, True),
        (PUBLIC, {"Host": "other.example"}, False),
    ],
)
def test_foreign_hosts_and_origins_are_refused(settings, headers, welcome):
    assert (access.refusal(Headers(headers), settings) is None) is welcome


@pytest.mark.parametrize("token", ["", "wrong", "é\ud800"])
def test_an_unset_token_opens_nothing(token):
    assert access.role_of(token, PUBLIC) is None
