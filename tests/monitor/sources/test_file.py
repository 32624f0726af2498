import itertools
import time

import pytest

from escalation_monitor import sources
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.errors import ConfigError
from support.news import write_wav
from support.voices import hum


def test_a_file_plays_no_faster_than_real_time(tmp_path):
    room = SourceSettings(input=str(write_wav(tmp_path / "a.wav", hum(0.5))))
    began = time.monotonic()
    assert sum(map(len, sources.open_source(room))) == 8000
    assert time.monotonic() - began >= 0.5


def test_a_file_can_loop(tmp_path):
    room = SourceSettings(input=str(write_wav(tmp_path / "a.wav", hum(0.1))), loop=True)
    assert sum(map(len, itertools.islice(sources.open_source(room), 6))) > 2 * 1600


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"text", "not audio")])
def test_a_useless_file_is_refused_at_start(tmp_path, content, cause):
    if content:
        (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(ConfigError, match=cause):
        sources.verify([SourceSettings(input=f"{tmp_path}/a.wav")])
