import io

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.detection.audio import RATE, dbfs
from escalation_monitor.errors import AudioError
from escalation_monitor.sources.decoding import Converter, read_file
from support.voices import hum


def sine(rate, seconds=2):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate * seconds) / rate).astype(np.float32)


def assert_is_the_sine(samples):
    assert len(samples) == pytest.approx(2 * RATE, abs=RATE / 10)
    assert np.abs(np.fft.rfft(samples[4000:][:RATE])).argmax() == 440
    assert dbfs(samples[4000:][:RATE]) == pytest.approx(-9, abs=0.7)


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels"),
    [
        ("a.wav", "PCM_U8", 8000, 1),
        ("a.wav", "PCM_24", 44100, 2),
        ("a.wav", "DOUBLE", 96000, 1),
        ("a.wav", "ULAW", 8000, 1),
        ("a.wav", "PCM_16", 16000, 18),
        ("a.flac", "PCM_24", 22050, 6),
        ("a.ogg", "VORBIS", 44100, 2),
        ("a.ogg", "OPUS", 48000, 1),
        ("a.mp3", "MPEG_LAYER_III", 44100, 2),
    ],
)
def test_any_format_becomes_16_khz_mono(tmp_path, name, subtype, rate, channels):
    soundfile.write(tmp_path / name, np.tile(sine(rate)[:, None], channels), rate, subtype)
    assert_is_the_sine(read_file(tmp_path / name))


def test_m4a(tmp_path):
    with av.open(tmp_path / "a.m4a", "w") as container:
        stream = container.add_stream("aac", rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(sine(48000)[None], format="fltp", layout="mono")
        frame.sample_rate = 48000
        container.mux(stream.encode(frame) + stream.encode(None))
    assert_is_the_sine(read_file(tmp_path / "a.m4a"))


def test_recordings_joined_at_different_rates_keep_their_length(tmp_path):
    parts = [io.BytesIO(), io.BytesIO()]
    for part, rate in zip(parts, (32000, 48000), strict=True):
        with av.open(part, "w", "adts") as container:
            stream = container.add_stream("aac", rate=rate, layout="mono")
            frame = av.AudioFrame.from_ndarray(sine(rate)[None], format="fltp", layout="mono")
            frame.sample_rate = rate
            container.mux(stream.encode(frame) + stream.encode(None))
    (tmp_path / "a.aac").write_bytes(b"".join(part.getvalue() for part in parts))
    assert len(read_file(tmp_path / "a.aac")) == pytest.approx(4 * RATE, rel=0.05)


def test_speech_on_the_second_channel_wins_over_a_louder_tone(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.column_stack([sine(RATE, 8), hum(8)]), RATE, "FLOAT")
    assert np.array_equal(read_file(tmp_path / "a.wav")[-RATE:], hum(8)[-RATE:])


def test_a_named_channel_is_kept():
    assert not Converter(RATE, channel=1).convert(np.column_stack([0 * hum(1), hum(1)])).any()
    with pytest.raises(AudioError, match=r"channel 3 .* there are 2"):
        Converter(RATE, channel=3).convert(np.zeros((10, 2), np.float32))


def test_overshoot_is_clipped_and_infinity_stays_a_fault():
    assert np.abs(Converter(48000).convert(np.sign(sine(48000))[:, None])).max() == 1
    assert np.isnan(Converter(RATE).convert(np.full((1, 1), np.inf, np.float32))).all()


@given(st.lists(st.integers(0, 44100), max_size=8))
def test_blocks_may_be_cut_anywhere(cuts):
    stereo = np.random.default_rng(0).normal(0, 0.1, (44100, 2)).astype(np.float32)
    stereo[:20000, 1] = stereo[9000:, 0] = 0

    def convert(blocks):
        converter = Converter(44100)
        return np.concatenate([*map(converter.convert, blocks), converter.flush()])

    assert np.array_equal(convert(np.split(stereo, sorted(cuts))), convert([stereo]))


@pytest.mark.parametrize("content", [b"", b"not audio at all" * 99, b"RIFF\x24\0\0\0WAVEfmt "])
def test_what_is_not_audio_is_named(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(AudioError, match=r"a\.wav: (damaged, or not audio|it is empty)"):
        read_file(tmp_path / "a.wav")


def test_a_playlist_opens_no_other_file(tmp_path):
    soundfile.write(tmp_path / "private.wav", hum(2), RATE)
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(AudioError):
        read_file(tmp_path / "a.wav")
