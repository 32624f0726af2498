import json

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from escalation_monitor.detection.alarm import UNHEARD_S, replay
from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.frontends.compare import CompareStream
from support.voices import hiss, hum, shriek, warble

INCIDENT = np.concatenate([hum(2), shriek(4), hum(7)])


def hear(model, *blocks, **options):
    with Detector(model, source="room", **options) as detector:
        return [message for block in blocks for message in detector.push(block)] + detector.finish()


def pick(messages, kind, field):
    return [getattr(message, field) for message in messages if message.type == kind]


def test_one_incident_is_one_alert(tone):
    messages = hear(tone, INCIDENT, id_prefix="a-")
    assert pick(messages, "alert", "event") == ["start", "update", "end"]
    assert pick(messages, "alert", "id") == ["a-1"] * 3
    assert pick(messages, "reading", "t") == list(range(1, 14))
    plain = msgspec.to_builtins(messages)
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain


@settings(max_examples=12)
@given(st.lists(st.integers(0, len(INCIDENT)), max_size=40))
def test_messages_do_not_depend_on_how_the_audio_is_cut(tone, cuts):
    assert hear(tone, *np.split(INCIDENT, sorted(cuts))) == hear(tone, INCIDENT)


def test_a_message_owes_nothing_to_later_audio(tone):
    early = hear(tone, INCIDENT[: 5 * RATE])[:-1]
    assert early == hear(tone, INCIDENT)[: len(early)]


def test_an_alert_open_at_the_end_is_ended(tone):
    last = hear(tone, shriek(4))[-1]
    assert (last.event, last.reason) == ("end", "finished")


def test_steady_noise_is_low_without_being_analysed(tone):
    messages = hear(tone, hiss(4))
    assert pick(messages, "reading", "level") == ["low"] * 4
    assert pick(messages, "reading", "heads") == [{}] * 4


@pytest.mark.parametrize(
    ("value", "state"), [(0, "no-signal"), (0.3, "no-signal"), (np.nan, "fault"), (np.inf, "fault")]
)
def test_a_deaf_monitor_never_says_low(tone, value, state):
    messages = hear(tone, shriek(4), np.full(UNHEARD_S * RATE, value, np.float32), hum(1))
    assert pick(messages, "reading", "level")[4:] == [None] * UNHEARD_S + ["low"]
    assert pick(messages, "status", "state") == ["listening", state, "listening"]
    assert pick(messages, "alert", "reason")[-1] == state


def test_a_feature_that_is_not_finite_is_a_fault(tone, monkeypatch):
    monkeypatch.setattr(CompareStream, "vector", lambda *_, **__: np.array([1, np.nan], "f4"))
    messages = hear(tone, hum(2))
    assert pick(messages, "reading", "level") == [None, None]
    assert pick(messages, "status", "state") == ["fault"]


@pytest.mark.parametrize("gap_s", [2, 8, 15])
def test_a_noise_gate_or_the_other_party_does_not_split_an_alert(tone, gap_s):
    messages = hear(tone, shriek(4), np.zeros(gap_s * RATE, np.float32), shriek(4))
    assert set(pick(messages, "alert", "id")) == {"1"}
    assert pick(messages, "status", "state") == ["listening"]


def test_without_an_alert_lost_signal_is_told_in_three_seconds(tone):
    assert pick(hear(tone, hum(2), np.zeros(4 * RATE, np.float32)), "status", "t") == [1, 5]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from([0, np.nan, 300, 2500]), st.sampled_from([1, 4, 21]))))
def test_replayed_readings_give_the_same_alerts(tone, parts):
    audio = [warble(min(s, 6), x) if x > 0 else np.full(s * RATE, x, "f4") for x, s in parts[:5]]
    messages = hear(tone, *audio)
    spans = replay(pick(messages, "reading", "score"), tone.description.fusion, 0)
    alerts = [m for m in messages if m.type == "alert" and m.reason != "finished"]
    times = [t for span in spans for t in (span.start, span.end) if t]
    assert [alert.t for alert in alerts if alert.event != "update"] == times


def test_an_interruption_ends_the_alert_and_forgets_the_window(tone):
    with Detector(tone, source="room") as detector:
        detector.push(shriek(4.5))
        ended, status = detector.interrupt("paused", "lunch")
        after = detector.push(hum(2))
    assert (ended.reason, status.state, status.t) == ("paused", "paused", 4.5)
    assert pick(after, "status", "state") == ["listening"]
    assert pick(after, "alert", "event") == []


def test_clipping_is_reported(tone):
    assert "clipping" in hear(tone, warble(1, 300, loudness=3).clip(-1, 1))[0].reason
