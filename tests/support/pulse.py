"""A virtual microphone: a private PulseAudio whose null sink sounddevice hears through ALSA."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from support.programs import find_program, stop, wait_until

NAME = "test-microphone"

# This replaces the machine's ALSA configuration, so no real microphone can be opened.
ALSA_CONFIG = f"""
pcm.{NAME} {{ type pulse; device room.monitor }}
pcm.default {{ type pulse; device room.monitor }}
"""


class Microphone:
    """A process started with ``env`` has it as its default input, and under ``name``.

    On a ``desktop`` the default input is instead whatever the server takes as its default.
    """

    name = NAME

    def __init__(self, *, desktop=False):
        self.program = find_program("pulseaudio")
        self.server = self.player = None
        # Not pytest's tmp_path, which can be too long for a socket.
        self.scratch = tempfile.TemporaryDirectory(prefix="pulse")
        self.folder = Path(self.scratch.name)
        (self.folder / "alsa.conf").write_text(
            "pcm.default { type pulse }" if desktop else ALSA_CONFIG
        )
        self.env = {
            "ALSA_CONFIG_PATH": str(self.folder / "alsa.conf"),
            "PULSE_SERVER": f"unix:{self.folder}/socket",
            "PULSE_COOKIE": str(self.folder / "cookie"),
            "PULSE_RUNTIME_PATH": str(self.folder),
            "PULSE_STATE_PATH": str(self.folder),
        }

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()
        self.scratch.cleanup()

    def plug(self):
        """Make the microphone appear. It delivers zeros until something is played."""
        self.server = subprocess.Popen(
            [
                self.program,
                *("-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"),
                # Without norewinds the sink works in blocks of two seconds.
                "--load=module-null-sink sink_name=room rate=48000 channels=2 norewinds=1",
                f"--load=module-native-protocol-unix socket={self.folder}/socket auth-anonymous=1",
            ],
            env=os.environ | self.env,
            stderr=subprocess.DEVNULL,
        )
        wait_until(self.answers)

    def answers(self):
        answer = subprocess.run(["pactl", "info"], env=os.environ | self.env, capture_output=True)
        return answer.returncode == 0

    def control(self, *words):
        subprocess.run(
            ["pactl", *words], env=os.environ | self.env, check=True, capture_output=True
        )

    def unplug(self):
        """Make the microphone vanish without warning. To hang it, send ``server`` SIGSTOP."""
        stop(self.player)
        stop(self.server)

    def play(self, samples, *, sink="room"):
        """Start playing 16 kHz mono samples, in place of any before. Gives the player's Popen."""
        stop(self.player)
        sound = self.folder / "sound.raw"
        np.asarray(samples, "<f4").tofile(sound)
        self.player = subprocess.Popen(
            [
                "pacat",
                "--raw",
                "--format=float32le",
                "--rate=16000",
                "--channels=1",
                "-d",
                sink,
                sound,
            ],
            env=os.environ | self.env,
        )
        return self.player
