from support.daemon import Daemon
from support.pulse import Microphone
from support.voices import calm_then_row


def test_real_voices_at_a_microphone_raise_one_alert_that_ends(corpora, tmp_path):
    with Microphone() as microphone, Daemon(tmp_path, env=microphone.env) as daemon:
        client = daemon.client()
        client.expect("status", state="no-signal")
        microphone.play(calm_then_row(corpora))
        start = client.expect("alert", event="start")
        assert len(client.seen("reading", level="low")) >= 5
        end = client.expect("alert", event="end")

    assert (end["id"], end["reason"]) == (start["id"], "calm")
    assert client.seen("alert", event="start") == [start]
