import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from escalation_monitor.config.reading import read_config
from escalation_monitor.errors import ConfigError

CLEAN = '[server]\nmax_clients = 9\n[[source]]\nname = "Café"\nformat = "f32le"\nloop = true\n'


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "config.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_config(path)

    return read


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("[server]\nmax_clients", "[Server]\nMax-Clients"),
        CLEAN.replace("\n", "\r").replace(" ", "\xa0"),
        CLEAN.replace("[[source]]", "[source]"),
        CLEAN.replace("9", '"9"').replace("true", '"True"').replace("f32le", "F32LE"),
    ],
)
def test_a_file_as_people_type_it_reads_as_a_clean_one(read, typed):
    assert read(typed) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("[server]\nprot = 1", "unknown key 'server.prot'; did you mean port"),
        ("[[sources]]", "did you mean source"),
        ("port = 1", r"belongs under \[server\]"),
        ('[server]\ndevice = "a"', "move it to the top"),
        ("[[source]]\n[[source]]\nsensitivity = 9", r"source\[2\].sensitivity .* 1 to 5, not 9"),
        ('[alerts]\ndeaf_after_s = "1m"', "deaf_after_s .* without a unit"),
        ("[alerts]\ndeaf_after_s = nan", "deaf_after_s must be"),
        ("[mqtt]\nport = 1", "mqtt.host is missing"),
        ('device = "ward/3"', 'device must be letters.*"ward-3"'),
        ('source = "mic"', r"write \[\[source\]\]"),
        ("[server]\nport = 1\nPort = 2", "given twice"),
        ('[server]\ntls_cert = "none.pem"', "tls_cert: there is no file"),
        ('[server]\nview_token = "env:NOT_SET_AT_ALL"', "NOT_SET_AT_ALL is not set"),
        ('quiet_hours = "Sat"', r"belongs under \[\[source\]\]"),
        ('[[source]]\nquiet_hours = ["Sat", "9-5"]', r"source\[1\].quiet_hours: '9-5' may mean"),
        ("[[source]]\nquiet_hours = 22:00:00", "quiet_hours: needs text in quotes"),
        ('[[user]]\nname = "Ann"\ntoken = "t"', r"user\[1\].role is missing.*'operate' or 'view'"),
        ('[server]\npublic_url = "ward.example"', 'public_url must be .*"https://'),
        ("version = 2", "version must be 1"),
        ("model = open", "not TOML.*line 1"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        pytest.param(b"#" * 2_000_000, "over the limit", id="huge"),
    ],
)
def test_errors_name_the_key_and_the_fix(read, content, complaint):
    with pytest.raises(ConfigError, match=complaint):
        read(content)


def test_one_room_or_span_of_hours_needs_no_brackets(read):
    contact = '[[webhook]]\nurl = "u"\nrooms = {}\nhours = {}'
    assert read(contact.format('"a"', '"Sat"')) == read(contact.format('["a"]', '["Saturday"]'))


def test_an_error_does_not_repeat_a_secret(read):
    with pytest.raises(ConfigError, match="text in quotes") as caught:
        read("[server]\nview_token = 31415926")
    assert "31415926" not in str(caught.value)


@pytest.mark.parametrize("reference", ["env:SECRET", "file:secret", "credential:secret"])
def test_secrets_can_be_kept_elsewhere(read, tmp_path, monkeypatch, reference):
    (tmp_path / "secret").write_text("hush\n")
    monkeypatch.setenv("SECRET", "hush")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert read(f'[mqtt]\nhost = "h"\npassword = "{reference}"').mqtt.password == "hush"


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["", "[server]", "[[source]]", "[mqtt]", "[alerts]", "[[webhook]]"]),
    st.sampled_from(
        [
            "port",
            "name",
            "source",
            "hosts",
            "tls_key",
            "input",
            "loop",
            "repeats",
            "url",
            "server",
            "version",
            "hours",
            "rooms",
        ]
    ),
    st.sampled_from(["1e999", "-1", "[[1]]", "{a=1}", "1979-05-27", "true", '"file:\\u0000"', '""'])
    | st.text(),
)
def test_any_value_is_read_or_refused(read, table, key, value):
    with contextlib.suppress(ConfigError):
        assert read(f"{table}\n{key} = {value}").version == 1
