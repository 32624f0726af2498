import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import opensmile
import pytest

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.frontends.compare import (
    FRAME_RATE,
    LAG_FRAMES,
    SETS,
    Compare,
    contour_of,
    voicing_deltas,
)
from escalation_monitor.errors import AudioError
from escalation_monitor.sources.decoding import read_file
from support.voices import hum, shriek

COMPARE = Compare("ComParE_2016")
EVERYTHING = range(6373)


def fresh(samples, feature_set="ComParE_2016"):
    return opensmile.Smile(opensmile.FeatureSet[feature_set]).process_signal(samples, RATE)


def streamed(samples, positions, window_s):
    with closing(COMPARE.stream({window_s: positions})) as stream:
        for hop in samples.reshape(-1, RATE):
            stream.push(hop)
        return stream.vector(hops=min(window_s, len(samples) // RATE), window_s=window_s)


@pytest.mark.parametrize("feature_set", SETS)
def test_a_clip_gives_exactly_what_opensmile_does(feature_set):
    expected, front_end = fresh(hum(1), feature_set), Compare(feature_set)
    assert front_end.names == list(expected.columns)
    assert np.array_equal(front_end.extract(hum(1)), expected.to_numpy()[0])


def test_a_window_of_a_long_stream_is_close_to_a_fresh_extraction(corpora):
    readers = sorted((corpora / "eval/librispeech").iterdir())
    clips = [read_file(path) for folder in readers for path in sorted(folder.iterdir())[:3]]
    speech = np.concatenate(clips)[: 150 * RATE]
    spread = np.std([COMPARE.extract(part) for part in speech.reshape(5, -1)], axis=0)
    # The last frame of the window reaches 50 ms past its step.
    end = 70 * RATE - LAG_FRAMES * RATE // FRAME_RATE
    expected = fresh(speech[end - 30 * RATE : end + RATE // 20]).to_numpy()[0]

    gaps = np.abs(streamed(speech[: 70 * RATE], EVERYTHING, 30) - expected) / (spread + 1e-12)

    rasta = np.array(["Rfilt" in name or "Rasta" in name for name in COMPARE.names])
    assert np.median(gaps) < 0.02
    assert np.percentile(gaps, 90) < 0.25
    assert np.percentile(gaps[~rasta], 90) < 0.1


def test_voicing_deltas_are_those_of_a_fresh_extraction():
    lld, deltas = (
        opensmile.Smile(opensmile.FeatureSet.ComParE_2016, level)(hum(2), RATE)[0, :6].T
        for level in ("lld", "lld_de")
    )
    assert deltas.any()
    assert np.allclose(voicing_deltas(lld)[:180], deltas[:180], atol=1e-5)


def test_voicing_deltas_do_not_fade_as_a_stream_goes_on():
    position = [COMPARE.names.index("logHNR_sma_de_stddev")]
    early, late = (streamed(np.tile(hum(1), seconds), position, 2) for seconds in (4, 20))
    assert late == pytest.approx(early, rel=0.1)


@pytest.mark.parametrize("contour", ["jitterLocal_sma_de", "F0final_sma", "mfcc_sma[1]"])
def test_a_few_features_equal_those_picked_from_all(contour):
    """Each of these needs fewer of the descriptors than the one before."""
    audio, few = np.concatenate([hum(2), shriek(2)]), [6000, 5, 2000, 4129, 3700]
    few = [i for i in few if contour_of(COMPARE.names[i]).startswith(("aud", "pcm", "mfcc"))]
    few += [i for i, name in enumerate(COMPARE.names) if contour_of(name) == contour]
    assert np.array_equal(streamed(audio, few, 3), streamed(audio, EVERYTHING, 3)[few])


def test_the_first_second_gives_a_whole_vector():
    assert np.isfinite(streamed(hum(1), EVERYTHING, 30)).all()


def test_full_scale_does_not_wrap_round():
    square = np.sign(hum(1))
    assert np.array_equal(COMPARE.extract(square), COMPARE.extract(square.clip(-1, 32767 / 32768)))


def test_too_short_a_clip_is_refused():
    with pytest.raises(AudioError, match=r"needs 0\.1 s"):
        COMPARE.extract(hum(0.05))


def test_closing_stops_every_thread():
    before = set(threading.enumerate())
    streamed(hum(2), [0], 2)
    assert set(threading.enumerate()) <= before


def test_sources_that_share_summaries_get_what_each_would_alone():
    sounds = [hum(4), shriek(4), np.concatenate([shriek(2), hum(1)])] * 2
    alone = [streamed(samples, EVERYTHING, 3) for samples in sounds]
    with closing(COMPARE.stream({3: EVERYTHING})) as other, ThreadPoolExecutor(6) as threads:
        other.push(hum(1))
        other.vector(hops=1, window_s=3)
        together = list(threads.map(lambda samples: streamed(samples, EVERYTHING, 3), sounds))
    assert np.array_equal(alone, together)
