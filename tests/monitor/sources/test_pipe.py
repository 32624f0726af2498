import os
import threading

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from escalation_monitor import sources
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.errors import AudioError, ConfigError
from support.voices import hum, shriek

CHANNELS = '[[source]]\nname = "{}"\ninput = "-"\nchannels = 2\nchannel = {}\n'


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(sources.pipe.FORMATS)), st.integers(1, 999))
def test_samples_survive_any_format_and_any_cut(tmp_path_factory, form, size):
    os.mkfifo(path := tmp_path_factory.mktemp("pipe") / "pcm")
    dtype, scale = sources.pipe.FORMATS[form]
    raw = (hum(0.1) * scale).astype(dtype).tobytes()

    def write():
        with path.open("wb", buffering=0) as pipe:
            for start in range(0, len(raw), size):
                pipe.write(raw[start : start + size])

    threading.Thread(target=write).start()
    blocks = []
    with pytest.raises(AudioError, match="writer has left"):
        blocks.extend(sources.open_source(SourceSettings(input=str(path), format=form)))
    np.testing.assert_allclose(np.concatenate(blocks), hum(0.1), atol=1e-4)


def test_a_channel_that_is_not_there_is_refused_at_start():
    with pytest.raises(ConfigError, match="channels must be at least"):
        sources.verify([SourceSettings(input="-", channel=2)])


def test_the_channels_of_one_stream_are_separate_rooms(monitor):
    daemon = monitor(CHANNELS.format("calm", 1) + CHANNELS.format("loud", 2))
    client = daemon.client()
    daemon.feed(np.column_stack([hum(5), shriek(5)]))
    daemon.process.stdin.close()
    client.expect("status", state="finished")
    client.expect("status", state="finished")
    assert {each["source"] for each in client.seen("alert")} == {"loud"}
    assert [each["level"] for each in client.seen("reading", source="calm")] == ["low"] * 5
