"""A network camera: a real RTSP server on loopback (mediamtx), fed in real time by ffmpeg."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from support.programs import find_program, free_port, is_listening, stop, wait_until


class Camera:
    """Serves H.264 and AAC at ``url``, over TCP, to readers that give the URL's password."""

    password = "cam3ra-s3cret"

    def __init__(self):
        self.mediamtx = find_program("mediamtx", "put it on PATH (conda-forge has it)")
        self.ffmpeg = find_program("ffmpeg")
        self.server = self.feeder = None
        self.scratch = tempfile.TemporaryDirectory(prefix="camera")
        self.folder = Path(self.scratch.name)
        self.port = free_port()
        self.url = f"rtsp://viewer:{self.password}@127.0.0.1:{self.port}/room"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.scratch.cleanup()

    def start(self):
        """Start the server. It has no stream until something is played."""
        permissions = [{"action": "read"}, {"action": "publish"}]
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "authInternalUsers": [
                {"user": "viewer", "pass": self.password, "permissions": permissions}
            ],
            "paths": {"room": {}},
        }
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))
        with (self.folder / "log").open("w") as log:
            self.server = subprocess.Popen([self.mediamtx], cwd=self.folder, stdout=log)
        wait_until(lambda: is_listening(self.port))

    def stop(self):
        """Cut the power. To stall the stream and keep its connection, send ``server`` SIGSTOP."""
        stop(self.feeder)
        stop(self.server)

    def play(self, samples, *, loop=False):
        """Stream 16 kHz mono samples. Readers of an earlier stream are cut off and must return."""
        stop(self.feeder)
        before = self.streams_published()
        sound = self.folder / "sound.raw"
        np.asarray(samples, "<f4").tofile(sound)
        self.feeder = subprocess.Popen(
            [
                *f"{self.ffmpeg} -nostdin -loglevel error".split(),
                *f"-re -stream_loop {-1 if loop else 0} -f f32le -ar 16000 -ac 1 -i".split(),
                sound,
                *("-re", "-f", "lavfi", "-i", "color=size=64x64:rate=10", "-shortest"),
                *("-c:v", "libx264", "-tune", "zerolatency", "-g", "10", "-c:a", "aac"),
                *("-f", "rtsp", "-rtsp_transport", "tcp", self.url),
            ]
        )
        wait_until(lambda: self.streams_published() > before)

    def streams_published(self):
        return (self.folder / "log").read_text().count("is publishing")
