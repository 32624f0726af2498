import base64
import functools
import json
import shutil
import signal
import ssl
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import soundfile

from escalation_monitor import sources
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import RATE
from escalation_monitor.errors import AudioError, ConfigError
from support.camera import Camera
from support.certificates import make_certificate
from support.programs import ffmpeg, find_program, free_port, stop
from support.voices import hum, shriek

AWKWARD = "1#Ward/3?a@b +ü%41"


def listen(seconds=1, **settings):
    heard = []
    with closing(sources.open_source(SourceSettings(**settings))) as blocks:
        while sum(map(len, heard)) < seconds * RATE:
            heard.append(next(blocks))
    return np.concatenate(heard)


def assert_hums(samples):
    assert np.abs(np.fft.rfft(samples[-RATE // 2 :], RATE)).argmax() == pytest.approx(300, abs=3)


class Files(SimpleHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if server.login and self.headers["Authorization"] != server.login:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="room"')
            self.end_headers()
        elif self.path == "/redirect":
            self.send_response(302)
            self.send_header("Location", f"file://{self.directory}/hum.mp3")
            self.end_headers()
        elif self.path == "/stalls":
            self.send_response(200)
            self.end_headers()
            self.wfile.write((server.folder / "hum.mp3").read_bytes())
            server.done.wait()
        else:
            super().do_GET()


@contextmanager
def serve(folder, *, tls=None, login=""):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Files, directory=folder)
    ) as server:
        server.folder, server.done = folder, threading.Event()
        server.login = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        finally:
            server.done.set()
            server.shutdown()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    soundfile.write(folder / "hum.wav", hum(3), RATE)
    ffmpeg("-i", folder / "hum.wav", folder / "hum.mp3", "-hls_time 1", folder / "hum.m3u8")
    return folder


def test_a_stalled_stream_is_reported_and_reopened_while_other_sources_go_on(monitor):
    with Camera() as camera:
        camera.play(shriek(4), loop=True)
        daemon = monitor(
            f'[[source]]\nname = "door"\ninput = "{camera.url}"\n[[source]]\ninput = "-"'
        )
        client = daemon.client()
        client.expect("alert", source="door", event="start")
        camera.server.send_signal(signal.SIGSTOP)
        assert client.expect("alert", event="end")["reason"] == "unavailable"
        daemon.feed(hum(1))
        client.expect("reading", source="stdin", level="low")
        camera.stop()
        camera.start()
        camera.play(hum(4), loop=True)
        client.expect("reading", source="door", level="low")
    assert camera.password not in daemon.log + json.dumps(client.messages)


def test_a_wrong_password_is_named_as_the_cause_and_not_repeated():
    with Camera() as camera:
        camera.play(hum(4), loop=True)
        room = SourceSettings(input=camera.url.replace(camera.password, "wr0ng"))
        with pytest.raises(AudioError, match="401") as caught:
            next(sources.open_source(room))
    assert "wr0ng" not in str(caught.value)


@pytest.mark.parametrize("offers", ["udp", "rtmp", "hls"])
def test_a_camera_is_heard_by_whatever_it_offers(offers):
    with Camera(offers) as camera:
        camera.play(hum(4), loop=True)
        assert_hums(listen(input=camera.address if offers == "rtmp" else camera.url))


def test_a_password_is_any_text(site, tmp_path):
    with Camera(password=AWKWARD) as camera:
        camera.play(hum(4), loop=True)
        assert_hums(listen(input=camera.address, username="viewer", password=AWKWARD))
    tls = make_certificate(tmp_path)
    # With a colon too, which mediamtx itself cannot take.
    with serve(site, tls=tls, login=f"a@b:{AWKWARD}:") as root:
        login = {"username": "a@b", "password": f"{AWKWARD}:", "ca_file": str(tls[0])}
        assert_hums(listen(input=f"{root}/hum.m3u8", **login))


def test_a_camera_without_sound_is_told_as_such():
    with Camera() as camera:
        camera.play(hum(4), loop=True, sound=False)
        with pytest.raises(AudioError, match="sends no audio"):
            listen(input=camera.url)


def test_rtsps_trusts_the_system_or_the_ca_file_and_nothing_else(monkeypatch):
    with Camera("rtsps") as camera:
        camera.play(hum(4), loop=True)
        with pytest.raises(AudioError, match=r"not trusted.*ca_file"):
            listen(input=camera.url)
        assert_hums(listen(input=camera.url, ca_file=str(camera.certificate)))
        shutil.copy(camera.certificate, camera.folder / "ca-certificates.crt")
        monkeypatch.setenv("SSL_CERT_FILE", str(camera.folder / "absent"))
        monkeypatch.setenv("SSL_CERT_DIR", str(camera.folder))
        assert_hums(listen(input=camera.url))
        (camera.folder / "ca-certificates.crt").unlink()
        monkeypatch.setenv("SSL_CERT_FILE", str(camera.certificate))
        assert_hums(listen(input=camera.url))


@pytest.mark.parametrize("path", ["hum.mp3", "hum.m3u8"])
def test_https_checks_the_certificate_and_its_name(site, tmp_path, path):
    tls = make_certificate(tmp_path)
    with serve(site, tls=tls) as root:
        assert_hums(listen(1.5, input=f"{root}/{path}", ca_file=str(tls[0])))
        with pytest.raises(AudioError, match="not trusted"):
            listen(input=f"{root}/{path}")
        with pytest.raises(AudioError, match="not trusted"):
            listen(input=f"{root.replace('127.0.0.1', 'localhost')}/{path}", ca_file=str(tls[0]))


def test_audio_that_comes_in_a_burst_is_played_out_and_a_stall_is_noticed(site, monkeypatch):
    monkeypatch.setattr(sources.network, "READ_S", 1)
    with serve(site) as root:
        began = time.monotonic()
        with pytest.raises(AudioError, match=r"does not answer|has ended"):
            listen(60, input=f"{root}/stalls")
    assert time.monotonic() - began > 2.5


@pytest.mark.parametrize(("codec", "described"), [("pcm_mulaw -ar 8000", False), ("libopus", True)])
def test_rtp_is_heard_by_its_address_or_its_description(site, tmp_path, codec, described):
    address, sdp = f"rtp://127.0.0.1:{free_port() & ~1}", tmp_path / "room.sdp"
    ffmpeg("-i", site / "hum.wav", f"-t 0.1 -c:a {codec} -f rtp -sdp_file", sdp, address)
    arguments = f"-v error -nostdin -re -stream_loop -1 -i hum.wav -c:a {codec} -f rtp {address}"
    sender = subprocess.Popen([find_program("ffmpeg"), *arguments.split()], cwd=site)
    try:
        assert_hums(listen(input=str(sdp) if described else address))
    finally:
        stop(sender)


@pytest.mark.parametrize("path", ["local.m3u8", "nested.m3u8", "local.ffconcat", "redirect"])
def test_no_stream_opens_a_local_file(site, path):
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n"
    (site / "local.m3u8").write_text(playlist.format(f"file://{site}/hum.mp3"))
    (site / "nested.m3u8").write_text(playlist.format(f"crypto+file://{site}/hum.mp3"))
    (site / "local.ffconcat").write_text(f"ffconcat version 1.0\nfile file:{site}/hum.mp3\n")
    with serve(site) as root, pytest.raises(AudioError):
        listen(0.1, input=f"{root}/{path}")


def test_a_bad_frame_does_not_end_a_stream(site):
    content = bytearray((site / "hum.mp3").read_bytes())
    content[2000:2600] = bytes(600)
    (site / "damaged.mp3").write_bytes(content)
    remarks, samples = [], 0
    with serve(site) as root, pytest.raises(AudioError, match="has ended"):
        room = SourceSettings(input=f"{root}/damaged.mp3")
        for block in sources.open_source(room, on_remark=remarks.append):
            samples += len(block)
    assert samples / RATE + sum(each.lost_s for each in remarks) == pytest.approx(3, abs=0.15)
    assert [each.text for each in remarks] == ["damaged audio was skipped"]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"input": "ftp://cam/"}, "must look like rtsp://"),
        ({"input": "file:///etc/a.wav"}, "must look like rtsp://"),
        ({"input": "rtsp://"}, "must look like rtsp://"),
        *(
            ({"input": f"rtsp://user:{each}@cam/"}, "%23")
            for each in ("a/b", "2024#W", "1?a", "a@b/c")
        ),
        ({"input": "rtsp://a:b@cam/", "username": "a"}, "both"),
        ({"input": "rtsp://cam/", "password": "a"}, "needs a `username`"),
        ({"input": "absent.sdp"}, "no such file"),
    ],
)
def test_an_address_that_cannot_work_is_refused_at_start(settings, advice):
    with pytest.raises(ConfigError, match=advice):
        sources.verify([SourceSettings(**settings)])
