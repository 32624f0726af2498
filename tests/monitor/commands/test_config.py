import re
from pathlib import Path

import msgspec
import pytest

from escalation_monitor.commands.cli import main
from escalation_monitor.config import settings

PAGE = (Path(__file__).parents[3] / "docs/configuration.md").read_text()


@pytest.fixture
def check(tmp_path, tone_folder, capsys):
    def check(content):
        (tmp_path / "a.toml").write_text(f'model = "{tone_folder}"\n{content}')
        return main(["config", "check", f"{tmp_path}/a.toml"]), "".join(capsys.readouterr())

    return check


def test_the_documented_example_is_valid_and_its_secrets_are_not_printed(check, monkeypatch):
    monkeypatch.setenv("OPERATE_TOKEN", "o" * 20)
    status, report = check(re.search(r"```toml\n(.*?)```", PAGE, re.S)[1].replace("model =", "#"))
    assert status == 0
    assert "source 'Entrance': camera" in report
    assert "PASSWORD" not in report


def test_a_hub_needs_a_broker_and_no_model(tmp_path):
    for content, status in [("", 1), ('model = "nothing"\n[mqtt]\nhost = "broker"', 0)]:
        (tmp_path / "a.toml").write_text(content)
        assert main(["config", "check", "--hub", f"{tmp_path}/a.toml"]) == status


CONTACTS = """
[[webhook]]
name = "Day"
url = "http://a.example"
rooms = ["Lounge"]
hours = ["Mon-Fri 07:00-19:00"]
[[webhook]]
name = "Night"
url = "http://a.example"
hours = "19:00-07:00"
min_level = "high"
"""


def test_it_shows_who_covers_each_room_and_names_the_holes(check):
    rooms = '[[source]]\nname = "Lounge"\nquiet_hours = "Sun"\n[[source]]\nname = "Hall"'
    assert check(rooms + CONTACTS)[1].splitlines()[-8:] == [
        "  Lounge",
        "    Quiet hours  Sun (nobody is told of an alert)",
        "    Day          Mon-Fri 07:00-19:00",
        "    Night        19:00-07:00 (high alerts only)",
        "    HOLE         Sat 07:00-19:00 (every first contact is told)",
        "  Hall",
        "    Night  19:00-07:00 (high alerts only)",
        "    HOLE   07:00-19:00 (every first contact is told)",
    ]


def test_on_a_hub_it_goes_by_the_names_that_contacts_give(tmp_path, capsys):
    contacts = CONTACTS.replace("Lounge", "ward-3/*")
    (tmp_path / "a.toml").write_text(f'[mqtt]\nhost = "broker"{contacts}')
    assert main(["config", "check", "--hub", f"{tmp_path}/a.toml"]) == 0
    holes = (
        r"ward-3/\*\n +Day.*HOLE +Sat-Sun 07:00-19:00.*Any other room\n +Night.*HOLE +07:00-19:00"
    )
    assert re.search(holes, capsys.readouterr().out, re.S)


def test_every_key_is_documented():
    tables = [each for each in vars(settings).values() if isinstance(each, msgspec.StructMeta)]
    keys = {key for table in tables for key in table.__struct_fields__} - {"left_out"}
    assert [key for key in keys if not re.search(rf"`\[*{key}\]*`", PAGE)] == []


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('[server]\nhost = "0.0.0.0"', "a token is needed"),
        ('[[source]]\nmodel = "nothing"', "no model nothing"),
        ('[mqtt]\nhost = "mqtt://broker:1883"', "mqtt.host must be a bare name"),
        ('[[webhook]]\nname = "a"\nurl = "http://a.example"\n' * 2, "2 outputs are called 'a'"),
        ('[[apprise]]\nurl = "ntfy://127.0.0.1/ward.3"', "cannot take target 1"),
        (
            '[[source]]\nname = "Lounge"\n[[webhook]]\nurl = "http://a.example"\nrooms = "Longe"',
            "'Longe' in its rooms, but no room is called that (did you mean 'Lounge'?)",
        ),
    ],
)
def test_what_would_stop_a_start_is_one_line(check, content, complaint):
    status, report = check(content)
    assert (status, report.count("\n")) == (1, 1)
    assert complaint in report
