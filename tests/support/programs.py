"""Finding, starting and waiting for the real programs that tests run against."""

import os
import shutil
import socket
import subprocess
import sysconfig
import time

import pytest


def find_program(name, remedy="run `make test`, which installs it"):
    """The path of a program, or skip the test and say how to get it."""
    folders = [sysconfig.get_path("scripts"), os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(
        f"needs {name}: {remedy}"
    )


def wait_until(condition, seconds=60):
    """Poll until ``condition()`` is truthy, and give its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def stop(process: subprocess.Popen | None):
    if process:
        process.kill()
        process.wait()


def ffmpeg(*arguments):
    """Run Debian's ffmpeg. Text is split at spaces, and paths are passed whole."""
    words = [
        word for each in arguments for word in (each.split() if isinstance(each, str) else [each])
    ]
    subprocess.run([find_program("ffmpeg"), "-nostdin", "-v", "error", "-y", *words], check=True)
