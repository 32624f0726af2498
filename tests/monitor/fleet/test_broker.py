import re
import subprocess
from pathlib import Path

import pytest

from escalation_monitor.config.settings import MqttSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.fleet.broker import verify
from support.broker import Broker
from support.certificates import make_authority, make_certificate
from support.daemon import Daemon
from support.programs import find_program

PAGE = (Path(__file__).parents[3] / "docs/fleet.md").read_text()


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Mosquitto with TLS, passwords, and the ACL of the docs. `login` makes an [mqtt] table."""
    folder = tmp_path_factory.mktemp("broker")
    certificate, key = make_certificate(folder)
    (folder / "acl").write_text(re.search(r"```\n(# /etc/mosquitto/acl.*?)```", PAGE, re.S)[1])
    (folder / "passwords").write_text("hub:s3cret\nward:s3cret\n")
    subprocess.run([find_program("mosquitto_passwd"), "-U", folder / "passwords"], check=True)
    files = f"password_file {folder}/passwords\nacl_file {folder}/acl"
    with Broker(folder, f"certfile {certificate}\nkeyfile {key}\n{files}") as broker:
        broker.login = lambda user, password="s3cret", trust=f'ca_file = "{certificate}"': (
            f'{broker.toml}username = "{user}"\npassword = "{password}"\n{trust}'
        )
        yield broker


def test_the_documented_acl_lets_a_fleet_work_over_tls(monitor, guarded, tmp_path):
    device = monitor('device = "ward"\n' + guarded.login("ward")).client()
    with Daemon(tmp_path / "hub", guarded.login("hub"), command="hub") as hub:
        desk = hub.client()
        desk.expect("status", source="ward/stdin")
        assert desk.command("sensitivity", source="ward/stdin", sensitivity=1)["ok"]
        device.expect("status", sensitivity=1)


@pytest.mark.parametrize(
    ("device", "login", "cause"),
    [
        ("ward", {"password": "wr0ng"}, "check the credentials"),
        ("ward", {"trust": "tls = true"}, "certificate is not trusted"),
        ("other", {}, "check its ACL"),
    ],
)
def test_a_refusal_is_explained(monitor, guarded, device, login, cause):
    daemon = monitor(f'device = "{device}"\n' + guarded.login("ward", **login))
    daemon.client().expect("heartbeat", problems=lambda problems: cause in str(problems))
    assert not re.search("s3cret|wr0ng", daemon.log)


STRICT_AS_PYTHON_3_13 = """
import ssl
usual = ssl.create_default_context
def strict(*arguments, **options):
    context = usual(*arguments, **options)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context
ssl.create_default_context = strict
"""


def test_an_authority_made_by_mosquittos_recipe_is_trusted(monitor, tmp_path):
    authority, certificate, key = make_authority(tmp_path)
    with Broker(tmp_path, f"certfile {certificate}\nkeyfile {key}\nallow_anonymous true") as broker:
        daemon = monitor(f'{broker.toml}ca_file = "{authority}"', prelude=STRICT_AS_PYTHON_3_13)
        daemon.client().expect("heartbeat", problems=[])


@pytest.mark.parametrize("host", ["broker..localhost", "x" * 64])
def test_a_host_that_cannot_be_looked_up_is_refused_at_the_start(host):
    with pytest.raises(ConfigError, match="not a host name"):
        verify(MqttSettings(host=host))
