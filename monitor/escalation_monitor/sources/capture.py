"""The child process that talks to PortAudio. It imports little, to stay small.

With no arguments it prints the microphones as JSON. With a name and the highest channel wanted,
it prints a JSON line with the format, then blocks of float32, each after a byte that is 1 if
samples were lost. A failure is a JSON line with an error. It leaves if a sound server moves it to
another source.
"""

import itertools
import json
import os
import queue
import sys
import threading
from typing import Any

BLOCKS_PER_S = 20
WAITING_S = 10
# Sound servers and ALSA's plugins claim this many channels or more, whatever is behind them.
VIRTUAL_CHANNELS = 32
BLOCKS_PER_CHECK = 5
NO_MICROPHONE = (
    "no microphone was found; plug one in, or give a file: --source FILE; "
    "to look around without one, run `escalation-monitor demo`"
)


def microphones(sounddevice: Any) -> list[dict[str, Any]]:
    default = sounddevice.default.device[0]
    # Windows lists each microphone once for every audio interface that it has.
    interface = sounddevice.query_devices(default)["hostapi"] if default >= 0 else None
    return [
        {
            "index": device["index"],
            "name": device["name"],
            "rate": round(device["default_samplerate"]),
            "channels": device["max_input_channels"],
            "default": device["index"] == default,
        }
        for device in sounddevice.query_devices()
        if device["max_input_channels"] and (os.name != "nt" or device["hostapi"] == interface)
    ]


def choose(devices: list[dict[str, Any]], name: str) -> dict[str, Any]:
    """The one device with that name, or with that text in its name. Never a substitute."""
    found = [each for each in devices if (each["name"] == name if name else each["default"])]
    if name and not found:
        found = [each for each in devices if name.casefold() in each["name"].casefold()]
    if len(found) > 1:
        names = ", ".join(repr(each["name"]) for each in found)
        raise LookupError(f"{name!r} fits several microphones: {names}")
    if not found and name:
        raise LookupError(f"no microphone is called {name!r}; see `escalation-monitor devices`")
    if not found:
        raise LookupError(NO_MICROPHONE)
    return found[0]


def connect_to_server() -> Any:
    """PulseAudio, or PipeWire in its place. None where there is neither."""
    try:
        import pulsectl
    except (ImportError, OSError):
        return None
    server = pulsectl.Pulse("escalation-monitor", connect=False)
    try:
        server.connect(autospawn=False)
    except pulsectl.PulseError:
        return None
    return server


def routed_source(server: Any) -> dict[str, Any] | None:
    """What the server really gives this process, whichever device was opened."""
    for output in server.source_output_list() if server else ():
        facts = server.client_info(output.client).proplist if output.client < 2**32 - 1 else {}
        if facts.get("application.process.id") == str(os.getpid()):
            source = server.source_info(output.source)
            maker = f"{source.driver} {source.proplist.get('factory.name')}"
            return {
                "name": source.name,
                "playback": bool(source.monitor_of_sink_name),
                # A null sink is how people make a virtual microphone, unless the server made it.
                "virtual": "null" in maker and not source.name.startswith("auto_null"),
            }
    return None


def capture(sounddevice: Any, name: str, highest: int) -> None:
    device = choose(microphones(sounddevice), name)
    channels = device["channels"]
    if channels >= VIRTUAL_CHANNELS and "hw:" not in device["name"]:
        channels = min(channels, max(2, highest))
    frames = device["rate"] // BLOCKS_PER_S
    blocks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    lost = False

    def hear(samples: Any, _frames: int, _time: Any, status: Any) -> None:
        nonlocal lost
        if blocks.qsize() < WAITING_S * BLOCKS_PER_S:
            blocks.put(bytes([lost or status.input_overflow]) + bytes(samples))
            lost = False
        else:
            lost = True

    stream = sounddevice.RawInputStream(
        device["rate"], frames, device["index"], channels, "float32", callback=hear
    )
    stream.start()
    server = None if "hw:" in device["name"] else connect_to_server()
    source = routed_source(server)
    form = {"rate": device["rate"], "channels": channels, "frames": frames}
    print(json.dumps(form | {"device": device["name"], "source": source}), flush=True)
    for count in itertools.count():
        block = blocks.get()
        if source and count % BLOCKS_PER_CHECK == 0 and routed_source(server) != source:
            os._exit(0)
        sys.stdout.buffer.write(block)
        sys.stdout.buffer.flush()


def leave_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


def main(arguments: list[str]) -> None:
    threading.Thread(target=leave_with_parent, daemon=True).start()
    try:
        import sounddevice

        if arguments:
            capture(sounddevice, arguments[0], int(arguments[1]))
        print(json.dumps({"devices": microphones(sounddevice)}), flush=True)
    except OSError as error:
        advice = "on Debian: sudo apt install libportaudio2; or give a file: --source FILE"
        print(json.dumps({"error": f"{error} ({advice})"}), flush=True)
    except LookupError as error:
        print(json.dumps({"error": str(error)}), flush=True)
    except Exception as error:
        print(json.dumps({"error": f"cannot open the microphone: {error}"}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
