"""The sound of an RTSP camera. Its address may hold a password, so no error repeats it."""

from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import Samples
from escalation_monitor.errors import AudioError, ConfigError
from escalation_monitor.sources.decoding import convert_frames

SHARED = False
PATIENT = False
OPEN_S, READ_S = 10, 4
# Without the video there is less to carry, and nothing to wait for while probing.
OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "audio", "analyzeduration": "500000"}


def label(address: str) -> str:
    # Not urlsplit: a / or # in the password would make it take the user's name for the host.
    return address.rpartition("@")[2].split("://")[-1].split("/")[0].split("?")[0].split(":")[0]


def verify(rooms: Sequence[SourceSettings]) -> None:
    try:
        address = urlsplit(rooms[0].input)
        sound = address.scheme in ("rtsp", "rtsps") and address.hostname and address.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ConfigError(
            "input must look like rtsp://USER:PASSWORD@HOST:PORT/PATH; "
            "in a password write / as %2F, ? as %3F and # as %23"
        )


def stream(rooms: Sequence[SourceSettings]) -> Iterator[list[Samples]]:
    import av  # Slow to import, and a microphone does not need it.

    (room,) = rooms
    try:
        with av.open(room.input, "r", options=OPTIONS, timeout=(OPEN_S, READ_S)) as container:
            if not container.streams.audio:
                raise AudioError("the camera sends no audio; switch it on in the camera's settings")
            for block in convert_frames(container.decode(audio=0), channel=room.channel):
                yield [block]
    except av.ExitError:
        raise AudioError("the camera has stopped answering") from None
    except av.FFmpegError as error:
        raise AudioError(f"cannot read the camera: {error.strerror}") from None
    raise AudioError("the camera ended its stream")
