import os
import threading
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from escalation_monitor import sources
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import RATE, dbfs
from escalation_monitor.errors import AudioError, ConfigError
from support.programs import ffmpeg
from support.voices import hum, shriek

LINEAR = {"s16le": ("<i2", 2**15), "s32le": ("<i4", 2**31), "f32le": ("<f4", 1)}
CHANNELS = '[[source]]\nname = "{}"\ninput = "-"\nchannels = 2\nchannel = {}\n'


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(LINEAR)), st.integers(1, 999))
def test_samples_survive_any_format_and_any_cut(tmp_path_factory, form, size):
    os.mkfifo(path := tmp_path_factory.mktemp("pipe") / "pcm")
    dtype, scale = LINEAR[form]
    raw = (hum(0.4) * scale).astype(dtype).tobytes()

    def write():
        with path.open("wb", buffering=0) as pipe:
            for start in range(0, len(raw), size):
                pipe.write(raw[start : start + size])

    threading.Thread(target=write).start()
    blocks = []
    with pytest.raises(AudioError, match="writer has left"):
        blocks.extend(sources.open_source(SourceSettings(input=str(path), format=form)))
    np.testing.assert_allclose(np.concatenate(blocks), hum(0.4), atol=1e-4)


def test_a_channel_that_is_not_there_is_refused_at_start():
    with pytest.raises(ConfigError, match="channels must be at least"):
        sources.verify([SourceSettings(input="-", channels=1, channel=2)])


def test_the_channels_of_one_stream_are_separate_rooms(monitor):
    daemon = monitor(CHANNELS.format("calm", 1) + CHANNELS.format("loud", 2))
    client = daemon.client()
    daemon.feed(np.column_stack([hum(5), shriek(5)]))
    daemon.process.stdin.close()
    client.expect("status", state="finished")
    client.expect("status", state="finished")
    assert {each["source"] for each in client.seen("alert")} == {"loud"}
    assert [each["level"] for each in client.seen("reading", source="calm")] == ["low"] * 5


def pipe_through(tmp_path, encoding, **settings):
    """What a room hears of two seconds of hum, written to its pipe as ffmpeg encodes it."""
    soundfile.write(tmp_path / "a.wav", hum(2), RATE, "FLOAT")
    ffmpeg("-i", tmp_path / "a.wav", encoding, tmp_path / "encoded")
    os.mkfifo(path := tmp_path / "pipe")

    def write():
        with suppress(BrokenPipeError):
            path.write_bytes((tmp_path / "encoded").read_bytes())

    threading.Thread(target=write).start()
    blocks = []
    with pytest.raises(AudioError) as end:
        blocks.extend(sources.open_source(SourceSettings(input=str(path), **settings)))
    if "writer has left" not in str(end.value):
        raise end.value
    return np.concatenate(blocks)


@pytest.mark.parametrize(
    ("encoding", "settings"),
    [
        ("-f wav -ar 48000 -ac 2", {"channel": 2}),
        ("-f wav -ar 44100 -c:a pcm_s24le", {"rate": 8000, "format": "mulaw"}),
        *((f"-f {kind} -ar 48000", {}) for kind in ("flac", "ogg", "mp3", "adts", "mpegts", "au")),
        ("-f mp3 -id3v2_version 0", {}),
        ("-f mulaw -ar 8000", {"format": "mulaw"}),
        ("-f alaw -ar 16000", {"format": "alaw", "rate": 16000}),
    ],
)
def test_a_header_is_followed_and_telephone_audio_is_understood(tmp_path, encoding, settings):
    samples = pipe_through(tmp_path, encoding, **settings)
    assert len(samples) == pytest.approx(2 * RATE, abs=RATE / 8)
    assert np.abs(np.fft.rfft(samples[8000:][:RATE])).argmax() == 300
    assert dbfs(samples) == pytest.approx(dbfs(hum(2)), abs=3.5)


@pytest.mark.parametrize(
    "encoding",
    [
        "f32le",
        "s16be",
        "s32le",
        "s24le",
        "mulaw",
        "alaw",
        "u8",
        "s16le -ac 2",
        "s32le -af aformat=s16",
    ],
)
def test_raw_audio_of_another_type_is_refused_rather_than_scored(tmp_path, encoding):
    with pytest.raises(AudioError, match="does not sound like raw s16le"):
        pipe_through(tmp_path, f"-f {encoding}")


def test_raw_audio_that_is_only_clipped_is_heard(tmp_path):
    assert dbfs(pipe_through(tmp_path, "-af volume=100 -f s16le")) > -2
