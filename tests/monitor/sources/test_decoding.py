import io
import re
import tracemalloc

import av
import numpy as np
import pytest
import soundfile

from escalation_monitor.detection.audio import RATE, dbfs
from escalation_monitor.errors import AudioError
from escalation_monitor.sources import demuxing
from escalation_monitor.sources.conversion import Remark
from escalation_monitor.sources.decoding import decode, read_file
from support.programs import ffmpeg
from support.voices import hum, shriek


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


@pytest.mark.parametrize("content", [b"", b"not audio at all" * 99, b"RIFF\x24\0\0\0WAVEfmt "])
def test_what_is_not_audio_is_named(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(AudioError, match=r"a\.wav: it is damaged, or not audio$"):
        read_file(tmp_path / "a.wav")


def test_a_playlist_opens_no_other_file(tmp_path):
    soundfile.write(tmp_path / "private.wav", hum(2), RATE)
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(AudioError):
        read_file(tmp_path / "a.wav")


def hear(path, **options):
    """The samples, and the remarks."""
    heard = list(decode(path, **options))
    remarks = [each for each in heard if isinstance(each, Remark)]
    return np.concatenate([each[0] for each in heard if isinstance(each, list)]), remarks


def shriek_starts(samples):
    """The first tenth of a second from which the shriek is loudest for a whole second."""
    tenths = samples[: len(samples) // 1600 * 1600].reshape(-1, 1600)
    high = np.abs(np.fft.rfft(tenths)).argmax(axis=1) == 250
    return np.convolve(high, np.ones(10), "valid").argmax() / 10


@pytest.fixture
def scene(tmp_path):
    """20 s, with a shriek from 16 s."""
    soundfile.write(tmp_path / "scene.wav", np.concatenate([hum(16), shriek(4)]), RATE)
    return tmp_path / "scene.wav"


@pytest.mark.parametrize("junk", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize("ending", ["mp3", "ac3", "flac", "opus", "m4a", "mka", "ts", "wma"])
def test_damage_is_skipped_and_told_and_later_times_hold(scene, ending, junk):
    ffmpeg("-i", scene, "-ar 48000", path := scene.with_name(f"damaged.{ending}"))
    content = bytearray(path.read_bytes())
    tenth = len(content) // 10
    content[3 * tenth : 4 * tenth] = junk(tenth)
    path.write_bytes(content)
    samples, remarks = hear(path)
    assert shriek_starts(samples) == pytest.approx(16, abs=0.25)
    silent_s = np.count_nonzero(samples == 0) / RATE
    assert 1 < sum(each.lost_s for each in remarks) == pytest.approx(silent_s, abs=0.5)


@pytest.mark.parametrize("ending", ["wav", "caf", "mp3", "flac", "m4a", "ts", "avi"])
def test_any_bytes_give_audio_of_a_bounded_length_or_a_plain_refusal(scene, ending, monkeypatch):
    monkeypatch.setattr(demuxing, "GAPS_S", 100)
    ffmpeg("-i", scene, "-t 2 -ac 2", path := scene.with_name(f"sound.{ending}"))
    random, heard = np.random.default_rng(0), 0
    for span in [60, 400, path.stat().st_size] * 12:
        content = np.fromfile(path, np.uint8)
        content[random.integers(0, span, 3 + span // 300)] = random.integers(0, 256)
        try:
            assert len(hear(io.BytesIO(content.tobytes()))[0]) < 210 * RATE
            heard += 1
        except AudioError as error:
            assert not re.search("Errno|Invalid|error|tracks", str(error))
    assert heard >= 8


def test_gaps_are_limited_in_all(scene, monkeypatch):
    monkeypatch.setattr(demuxing, "GAPS_S", 100)
    ffmpeg("-i", scene, "-af asetpts=PTS*1000 -c:a pcm_s16le", path := scene.with_suffix(".mka"))
    samples, remarks = hear(path)
    assert len(samples) <= 121 * RATE
    assert any("leap" in each.text for each in remarks)


def test_a_caller_that_cannot_pass_on_a_remark_is_refused_a_damaged_file(scene):
    ffmpeg("-i", scene, path := scene.with_suffix(".mp3"))
    path.write_bytes(path.read_bytes()[:9000] + bytes(3000) + path.read_bytes()[9000:])
    with pytest.raises(AudioError, match="damaged"):
        read_file(path)


def test_damage_whose_place_cannot_be_known_is_still_told(scene):
    ffmpeg("-i", scene, path := scene.with_suffix(".aac"))
    content = path.read_bytes()
    tenth = len(content) // 10
    path.write_bytes(content[: 3 * tenth] + bytes(tenth) + content[4 * tenth :])
    samples, remarks = hear(path)
    assert sum(each.lost_s for each in remarks) == pytest.approx(20 - len(samples) / RATE, abs=0.5)


@pytest.mark.parametrize("ending", ["mp3", "wav", "flac", "ogg", "aac", "ts"])
def test_files_joined_end_to_end_are_heard_whole(scene, ending):
    first, second = (scene.with_name(f"{part}.{ending}") for part in "ab")
    ffmpeg("-i", scene, "-t 5 -ar 44100", first)
    ffmpeg("-ss 5 -i", scene, "-ar 48000 -ac 2" if ending == "wav" else "-ar 44100", second)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    samples, remarks = hear(first)
    assert shriek_starts(samples) == pytest.approx(16, abs=0.25)
    assert sum(each.lost_s for each in remarks) < 0.1


def test_a_joined_part_that_cannot_be_reached_is_told(scene):
    ffmpeg("-i", scene, path := scene.with_suffix(".m4a"))
    path.write_bytes(2 * path.read_bytes())
    assert hear(path)[1][0].lost_s == pytest.approx(20, abs=1)


@pytest.mark.parametrize(
    ("ending", "edit", "start", "lost_s"),
    [
        ("mkv", "aselect='not(between(t,2,14))'", 16, 12),
        ("ts", "aselect='not(between(t,2,14))'", 16, 12),
        ("mkv", "asetpts=PTS+5/TB", 21, 0),
        ("mp4", "asetpts=PTS+5/TB", 21, 0),
    ],
)
def test_times_are_those_that_a_player_shows(scene, ending, edit, start, lost_s):
    video = "-f lavfi -i color=size=32x32:rate=2:duration=25"
    ffmpeg(video, "-i", scene, f"-af {edit}", path := scene.with_suffix(f".{ending}"))
    samples, remarks = hear(path)
    assert shriek_starts(samples) == pytest.approx(start, abs=0.25)
    assert sum(each.lost_s for each in remarks) == pytest.approx(lost_s, abs=0.3)


def stale(scene, kind, subtype, stated_s):
    """The scene, under the header that it had after ``stated_s``."""
    samples, path = read_file(scene), scene.with_name("stale")
    soundfile.write(path, samples[: stated_s * RATE], RATE, subtype, format=kind)
    start = path.read_bytes()
    soundfile.write(path, samples, RATE, subtype, format=kind)
    path.write_bytes(start + path.read_bytes()[len(start) :])
    return path


@pytest.mark.parametrize(
    "form",
    [
        ("WAV", "PCM_16", 5),
        ("WAV", "PCM_16", 0),
        ("WAV", "PCM_24", 5),
        ("WAV", "ULAW", 5),
        ("AIFF", "PCM_16", 5),
        ("RF64", "FLOAT", 5),
    ],
)
def test_a_stale_header_hides_nothing(scene, form):
    np.testing.assert_allclose(read_file(stale(scene, *form)), read_file(scene), atol=0.01)


@pytest.mark.parametrize(
    "form", [("AIFF", "PCM_16", 0), ("RF64", "PCM_16", 0), ("W64", "PCM_16", 5)]
)
def test_a_stale_header_that_ffmpeg_cannot_get_past_is_refused(scene, form):
    with pytest.raises(AudioError, match=r"header says|damaged"):
        read_file(stale(scene, *form))


def test_what_follows_the_audio_of_a_sound_wav_is_not_heard(scene):
    picture = np.random.default_rng(0).bytes(90_000)
    scene.write_bytes(scene.read_bytes() + b"id3 " + len(picture).to_bytes(4, "little") + picture)
    samples, remarks = hear(scene)
    assert (len(samples), remarks) == (20 * RATE, [])


def test_a_file_that_was_cut_short_is_told(scene):
    ffmpeg("-i", scene, path := scene.with_suffix(".flac"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    samples, remarks = hear(path)
    assert sum(each.lost_s for each in remarks) == pytest.approx(20 - len(samples) / RATE, abs=0.3)


def test_the_default_track_is_heard_and_named_and_a_guess_is_refused(scene):
    tracks = ("-f lavfi -i anoisesrc=r=16000:a=0.003:d=20 -i", scene, "-map 0 -map 1")
    ffmpeg(*tracks, "-disposition:0 0 -disposition:1 default", marked := scene.with_suffix(".mka"))
    samples, remarks = hear(marked)
    assert shriek_starts(samples) == pytest.approx(16, abs=0.25)
    assert remarks == [Remark("heard on audio track 2 of 2")]
    ffmpeg(*tracks, unmarked := scene.with_suffix(".ts"))
    with pytest.raises(AudioError, match=r"2 audio tracks.*--track"):
        hear(unmarked)
    assert shriek_starts(hear(unmarked, track=2)[0]) == pytest.approx(16, abs=0.25)


def test_a_rate_or_a_scale_that_would_be_a_guess_is_refused(scene):
    ffmpeg("-i", scene, "-f mulaw", raw := scene.with_suffix(".ul"))
    with pytest.raises(AudioError, match=r"raw PCM.*--rate"):
        read_file(raw)
    soundfile.write(scene, hum(2) * 32768, RATE, "FLOAT")
    with pytest.raises(AudioError, match="full scale at 1"):
        read_file(scene)
    soundfile.write(scene, hum(2) * 30, RATE, "FLOAT")  # A float recorder's gain was too high.
    assert read_file(scene).max() == 1


def test_a_tag_that_is_not_utf_8_is_harmless(scene):
    ffmpeg("-i", scene, "-metadata title=Stra@e", path := scene.with_name("tagged.wav"))
    path.write_bytes(path.read_bytes().replace(b"Stra@e", "Straße".encode("latin-1")))
    assert len(read_file(path)) == 20 * RATE


def test_memory_does_not_grow_with_rate_and_channels(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((768_000, 64), np.int16), 768_000, "PCM_U8")
    tracemalloc.start()
    try:
        assert len(read_file(tmp_path / "a.wav")) == RATE
        assert tracemalloc.get_traced_memory()[1] < 100e6  # The audio is 197 MB as floats.
    finally:
        tracemalloc.stop()
