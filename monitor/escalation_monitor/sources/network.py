"""A camera or another stream. Its address may hold a password, so no error repeats it."""

import io
import re
import ssl
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.errors import AudioError, ConfigError
from escalation_monitor.sources.conversion import Heard, Remark, convert
from escalation_monitor.sources.pacing import pace

if TYPE_CHECKING:
    from av.container import InputContainer

SHARED = False
PATIENT = False
OPEN_S, READ_S = 10, 4
SEGMENT_S = 20
"""HLS is silent between its segments, so its stalls show only after this long."""
BURST_SPEED = 1.05
"""A server that starts with some seconds from its buffer is caught up with at this speed."""

_WEB = "http,https,httpproxy,tcp,tls,crypto"
PROTOCOLS = {
    "rtsp": "rtsp,rtp,udp,tcp",
    "rtsps": "rtsps,tls,tcp",
    "http": _WEB,
    "https": _WEB,
    "rtmp": "rtmp,tcp",
    "rtmps": "rtmps,tls,tcp",
    "rtp": "rtp,udp",
}
"""All that FFmpeg may open for each scheme, whatever a playlist or a redirect names."""
NO_AUDIO = "it sends no audio; switch the sound on in the camera's settings"


def is_description(address: str) -> bool:
    """An SDP file, which says how to decode an RTP stream."""
    return "://" not in address and address.lower().endswith(".sdp")


def label(address: str) -> str:
    if is_description(address):
        return Path(address).stem
    # Not urlsplit: a / or # in the password would make it take the user's name for the host.
    return address.rpartition("@")[2].split("://")[-1].split("/")[0].split("?")[0].split(":")[0]


def verify(rooms: Sequence[SourceSettings]) -> None:
    (room,) = rooms
    if is_description(room.input):
        if not Path(room.input).is_file():
            raise ConfigError(f"{room.input}: there is no such file")
        return
    host, *after = re.split("[/?#]", room.input.partition("://")[2], maxsplit=1)
    if ":" in host and "@" in "".join(after):
        raise ConfigError(
            "input does not show where the password ends: give `username` and `password` as keys "
            "of their own. In the address, write / ? # and @ as %2F, %3F, %23 and %40"
        )
    try:
        address = urlsplit(room.input)
        sound = address.scheme in PROTOCOLS and address.hostname and address.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ConfigError(
            f"input must look like rtsp://HOST:PORT/PATH, or start with {', '.join(PROTOCOLS)}"
        )
    if "@" in host and (room.username or room.password):
        raise ConfigError("the user is given both in input and as `username`; keep the key alone")
    if room.password and not room.username:
        raise ConfigError("`password` needs a `username`")


def stream(rooms: Sequence[SourceSettings]) -> Iterator[Heard]:
    import av  # Slow to import, and a microphone does not need it.

    from escalation_monitor.sources.demuxing import Decoder, choose_track, read_packets

    (room,) = rooms
    decoder = None
    try:
        with _open_audio(room) as container:
            if not container.streams.audio:
                raise AudioError(NO_AUDIO)
            track = choose_track(container, room.track, live=True)
            decoder = Decoder(container, track, chunk_s=0.1)
            pieces = decoder.decode(read_packets(container, track))
            heard = _say_once(convert(pieces, [room.channel], live=True))
            if _scheme(room).startswith("http"):
                # HLS keeps its lead: it is what bridges the wait for the next segment.
                heard = pace(heard, speed=1 if container.format.name == "hls" else BURST_SPEED)
            yield from heard
    except av.FFmpegError as error:
        if decoder and not decoder.heard_s and isinstance(error, av.ExitError):
            raise AudioError("it answers, but no audio arrives") from None
        raise AudioError(_explain(error, _scheme(room))) from None
    raise AudioError("the stream has ended")


def _scheme(room: SourceSettings) -> str:
    return "rtp" if is_description(room.input) else urlsplit(room.input).scheme


def _open_audio(room: SourceSettings) -> "InputContainer":
    import av

    scheme = _scheme(room)
    options = {
        "protocol_whitelist": PROTOCOLS[scheme],
        "analyzeduration": "500000",
        "rw_timeout": str(READ_S * 10**6),
        "rtsp_flags": "prefer_tcp",
        "live_start_index": "-2",
        "tls_verify": "1",
    }
    if ca_file := room.ca_file or _system_authorities():
        options["ca_file"] = ca_file
    timeout = (OPEN_S, SEGMENT_S if scheme.startswith("http") else READ_S)
    if is_description(room.input):
        description = io.BytesIO(Path(room.input).read_bytes())
        return av.open(description, "r", "sdp", options, timeout=timeout)
    try:
        # Without the video there is less to carry, and nothing to wait for while probing.
        audio = options | {"allowed_media_types": "audio"}
        return av.open(_address(room), "r", options=audio, timeout=timeout)
    except (
        av.InvalidDataError,
        av.HTTPBadRequestError,
        av.HTTPOtherClientError,
        av.HTTPServerError,
    ) as error:
        if scheme.startswith("rtsp"):
            # Cameras refuse to play no tracks at all, so only asking for the video shows the cause.
            return av.open(_address(room), "r", options=options, timeout=timeout)
        if not scheme.startswith("http") or not isinstance(error, av.InvalidDataError):
            raise
    from escalation_monitor.sources.segments import Segment

    def fetch(url: str, _flags: int, wanted: dict[str, str]) -> Segment:
        return Segment(url, wanted, ca_file=ca_file, wait_s=READ_S)

    options["http_persistent"] = "0"
    return av.open(_address(room), "r", options=options, timeout=timeout, io_open=fetch)


def _system_authorities() -> str | None:
    """FFmpeg's TLS library looks only where Red Hat keeps them, and cannot read a folder."""
    paths = ssl.get_default_verify_paths()
    if paths.cafile or not paths.capath:
        return paths.cafile
    bundle = Path(paths.capath, "ca-certificates.crt")
    return str(bundle) if bundle.is_file() else None


def _address(room: SourceSettings) -> str:
    scheme, rest = room.input.split("://", 1)
    if not room.username:
        return f"{scheme.lower()}://{rest}"
    # No more is escaped than must be, because FFmpeg cuts the two off at 127 bytes.
    user, password = (
        re.sub(r"[\0- %+/:?#@\[\]\\]", lambda found: quote(found[0], safe=""), text)
        for text in (room.username, room.password)
    )
    return f"{scheme.lower()}://{user}:{password}@{rest}"


def _say_once(stream: Iterator[Heard]) -> Iterator[Heard]:
    said = set()
    for heard in stream:
        if isinstance(heard, Remark):
            text = heard.text
            heard = Remark("" if text in said else text, heard.lost_s)
            said.add(text)
        yield heard


def _explain(error: Exception, scheme: str) -> str:
    import av

    match error:
        case av.ExitError() | TimeoutError():
            return "it does not answer"
        case av.HTTPUnauthorizedError():
            return "it refuses the user name or the password (401)"
        case av.HTTPForbiddenError():
            return "it does not let this user listen (403)"
        case av.HTTPNotFoundError():
            return "it has no stream at that path (404)"
        case av.HTTPError():
            return "it answers with an error"
        case av.InvalidDataError() | EOFError():
            return "what it sends cannot be read as audio"
        case ConnectionError():
            return f"the connection failed: {error.strerror}".lower()
    if scheme.endswith("s"):
        return "its name was not found, or its certificate is not trusted; see `ca_file`"
    return "it cannot be reached; check its name and the network"
