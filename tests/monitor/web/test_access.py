import pytest
from websockets.datastructures import Headers

from escalation_monitor.config.settings import Config, ServerSettings, UserSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.web import access

TOKEN = "t" * 16
LOCAL = Config(server=ServerSettings(origins=["https://wall.example"]))
PUBLIC = Config(server=ServerSettings(host="0.0.0.0", view_token=TOKEN, hosts=["ward.example"]))
LINKED = Config(server=ServerSettings(view_token=TOKEN, public_url="https://ward.example:8443/a"))


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"host": "0.0.0.0"}, "a token is needed"),
        ({"host": ""}, "a token is needed"),
        ({"hosts": ["ward.example"]}, "a token is needed"),
        ({"public_url": "https://ward.example"}, "a token is needed"),
        ({"view_token": "short"}, "16 or more"),
        ({"view_token": TOKEN, "operate_token": TOKEN}, "make them differ"),
        ({"origins": ["wall.example"]}, "needs the form"),
        ({"tls_cert": __file__}, "PEM certificate"),
    ],
)
def test_unsafe_settings_are_refused(settings, complaint):
    with pytest.raises(ConfigError, match=complaint):
        access.verify(Config(server=ServerSettings(**settings)))


@pytest.mark.parametrize(
    ("users", "complaint"),
    [
        ([("Desk", "")], "user 'Desk' needs 16 or more"),
        ([("Desk", TOKEN), ("Office", TOKEN)], "make them differ"),
        ([("Desk", TOKEN), ("Desk", TOKEN + "2")], "2 users are called 'Desk'"),
    ],
)
def test_users_must_be_told_apart(users, complaint):
    config = Config(user=[UserSettings(name=n, token=t, role="view") for n, t in users])
    with pytest.raises(ConfigError, match=complaint):
        access.verify(config)


def test_users_alone_lock_the_door():
    config = Config(user=[UserSettings(name="Desk", token=TOKEN, role="view")])
    assert access.identify(TOKEN, config) == ("view", "Desk")
    assert access.identify("", config) is None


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
        (PUBLIC, {"Host": "ward.example", "Origin": "null"}, False),
        (LINKED, {"Host": "ward.example", "Origin": "https://ward.example:8443"}, True),
    ],
)
def test_foreign_hosts_and_origins_are_refused(settings, headers, welcome):
    assert (access.refusal(Headers(headers), settings) is None) is welcome


@pytest.mark.parametrize("token", ["", "wrong", "é\ud800"])
def test_an_unset_token_opens_nothing(token):
    assert access.identify(token, PUBLIC) is None
