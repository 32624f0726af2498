"""A network camera: a real RTSP server on loopback (mediamtx), fed in real time by ffmpeg."""

import base64
import hashlib
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from support.certificates import make_certificate
from support.programs import find_program, free_port, is_listening, stop, wait_until


class Camera:
    """Serves H.264 and AAC at ``url`` to readers that give the URL's password.

    ``offers`` is tcp, udp, rtsps, rtmp or hls. ``address`` is ``url`` without the password.
    """

    def __init__(self, offers="tcp", *, password="cam3ra-s3cret"):
        self.offers, self.password = offers, password
        self.transport = "udp" if offers == "udp" else "tcp"
        self.mediamtx = find_program("mediamtx", "put it on PATH (conda-forge has it)")
        self.ffmpeg = find_program("ffmpeg")
        self.server = self.feeder = None
        self.scratch = tempfile.TemporaryDirectory(prefix="camera")
        self.folder = Path(self.scratch.name)
        self.port, self.other_port = free_port(), free_port()
        self.address = {
            "rtsps": f"rtsps://127.0.0.1:{self.other_port}/room",
            "rtmp": f"rtmp://127.0.0.1:{self.other_port}/room?user=viewer&pass={password}",
            "hls": f"http://127.0.0.1:{self.other_port}/room/index.m3u8",
        }.get(offers, f"rtsp://127.0.0.1:{self.port}/room")
        self.url = self.address.replace("://", f"://viewer:{password}@")
        if offers == "rtsps":
            self.certificate, self.key = make_certificate(self.folder)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.scratch.cleanup()

    def start(self):
        """Start the server. It has no stream until something is played."""
        # Hashed, since mediamtx allows few characters in a plain password.
        digest = base64.b64encode(hashlib.sha256(self.password.encode()).digest()).decode()
        other = f"127.0.0.1:{self.other_port}"
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": [self.transport],
            **{name: name == self.offers for name in ("rtmp", "hls", "webrtc", "srt")},
            "rtmpAddress": other,
            "hlsAddress": other,
            "hlsVariant": "mpegts",
            "rtpAddress": f"127.0.0.1:{self.other_port & ~1}",
            "rtcpAddress": f"127.0.0.1:{self.other_port | 1}",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "viewer", "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]},
            ],
            "paths": {"room": {}},
        }
        if self.offers == "rtsps":
            settings |= {"rtspEncryption": "optional", "rtspsAddress": other}
            settings |= {"rtspServerCert": str(self.certificate), "rtspServerKey": str(self.key)}
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))
        with (self.folder / "log").open("w") as log:
            self.server = subprocess.Popen([self.mediamtx], cwd=self.folder, stdout=log)
        wait_until(lambda: is_listening(self.port))

    def stop(self):
        """Cut the power. To stall the stream and keep its connection, send ``server`` SIGSTOP."""
        stop(self.feeder)
        stop(self.server)

    def play(self, samples, *, loop=False, sound=True):
        """Stream 16 kHz mono samples. Readers of an earlier stream are cut off and must return."""
        stop(self.feeder)
        before = self.streams_published()
        raw = self.folder / "sound.raw"
        np.asarray(samples, "<f4").tofile(raw)
        self.feeder = subprocess.Popen(
            [
                *f"{self.ffmpeg} -nostdin -loglevel error".split(),
                *f"-re -stream_loop {-1 if loop else 0} -f f32le -ar 16000 -ac 1 -i".split(),
                raw,
                *("-re", "-f", "lavfi", "-i", "color=size=64x64:rate=10", "-shortest"),
                *("-c:v", "libx264", "-tune", "zerolatency", "-g", "10", "-c:a", "aac"),
                *([] if sound else ["-an"]),
                *("-f", "rtsp", "-rtsp_transport", self.transport),
                f"rtsp://127.0.0.1:{self.port}/room",
            ]
        )
        wait_until(lambda: self.streams_published() > before)

    def streams_published(self):
        return (self.folder / "log").read_text().count("is publishing")
