import numpy as np
import pytest

from escalation_monitor.web.trial import UPLOAD_BYTES, UPLOAD_S
from support.news import row, write_wav


@pytest.fixture
def client(guarded):
    return guarded.client(guarded.operate)


def upload(client, content):
    client.send("try", name="mine", bytes=len(content), ref="t")
    for start in range(0, len(content), 65_536):
        client.socket.send(content[start : start + 65_536])
    return client.expect("result", ref="t")


def test_a_recording_gives_its_timeline_and_leaves_no_trace(guarded, client, tmp_path):
    assert upload(client, write_wav(tmp_path / "a.wav", row()).read_bytes())["seconds"] == 14
    messages = [message for batch in client.seen("trial") for message in batch["messages"]]
    assert [each["t"] for each in messages if each["type"] == "reading"] == list(range(1, 15))
    assert [each["event"] for each in messages if each["type"] == "alert"][-1] == "end"
    assert not client.seen("alert")
    assert b"mine" not in guarded.get("history.csv", guarded.view).read()


@pytest.mark.parametrize("content", [b"", b"not audio" * 999], ids=["empty", "text"])
def test_what_is_not_audio_is_refused(client, content):
    assert "not audio" in upload(client, content)["error"]


def test_too_large_is_refused_before_it_is_sent(client):
    assert "limit is 64 MB" in client.command("try", name="a", bytes=UPLOAD_BYTES + 1)["error"]


def test_too_long_is_refused_before_it_is_scored(client, tmp_path):
    long = write_wav(tmp_path / "a.wav", np.zeros(4000 * (UPLOAD_S + 2)), rate=4000)
    assert "15 minutes" in upload(client, long.read_bytes())["error"]
    assert not client.seen("trial")


def test_one_at_a_time_and_a_client_that_leaves_frees_the_place(guarded, client):
    leaver = guarded.client(guarded.operate)
    leaver.send("try", name="a", bytes=9)
    leaver.command("trend", seconds=1)
    assert "another recording" in upload(client, b"x")["error"]
    leaver.socket.close()
    client.expect("heartbeat")
    client.expect("heartbeat")
    assert "not audio" in upload(client, b"x")["error"]
