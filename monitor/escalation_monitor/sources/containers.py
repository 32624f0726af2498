"""Opens a file, or a pipe with a header, and hears all of it whatever the header claims."""

import errno
import io
import re
from collections.abc import Generator, Iterator
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from escalation_monitor.errors import AudioError
from escalation_monitor.sources.conversion import Piece, Remark
from escalation_monitor.sources.demuxing import BARE, Decoder, choose_track, read_packets

OPTIONS = {
    # A playlist dressed as a recording must not make FFmpeg open other files or addresses.
    "protocol_whitelist": "none",
    # Searching a WAV for hidden surround sound takes longer than reading a short one.
    "max_probe_packets": "1",
}
# A pipe's writer cannot know the length when it sends the header.
PIPE_OPTIONS = OPTIONS | {"ignore_length": "1", "analyzeduration": "500000"}
SIZED = ("wav", "w64", "aiff", "caf", "au")
"""Formats that FFmpeg reads only as far as their header says."""
METADATA = re.compile(rb"\0?(ID3|TAG|APETAGEX|[\w ]{4}(\0...|...\0))", re.DOTALL)
NEXT_WAV = re.compile(rb"RIFF....WAVE", re.DOTALL)
LOOK_AHEAD = 4096
NOT_AUDIO = "it is damaged, or not audio"
NOT_STREAMED = "it is empty or damaged, or can be read only as a file, like most MP4s"


def has_header(start: bytes) -> bool:
    """Whether FFmpeg is sure that these first bytes are of a format that it knows."""
    try:
        with av.open(io.BytesIO(start), "r", options=OPTIONS) as container:
            return container.probe_score > 25  # FFmpeg's own mark for a guess.
    except av.FFmpegError:
        return False


def decode_pipe(pipe: BinaryIO, *, track: int | None) -> Iterator[Piece]:
    try:
        with av.open(pipe, "r", options=PIPE_OPTIONS) as container:
            stream = choose_track(container, track, live=False)
            decoder = Decoder(container, stream, chunk_s=0.1)
            yield from decoder.decode(read_packets(container, stream))
            if not decoder.heard_s:
                raise AudioError(NOT_STREAMED)
    except av.FFmpegError as error:
        raise AudioError(NOT_STREAMED) from error


def decode_file(file: BinaryIO, *, track: int | None) -> Generator[Piece]:
    start: int | None = 0
    try:
        while start is not None:
            file.seek(0)
            options = OPTIONS | {"skip_initial_bytes": str(start)}
            with av.open(file, "r", "wav" if start else None, options) as container:
                start = yield from _Part(file, container, track).decode()
    except (av.FFmpegError, OSError, ValueError) as error:
        if type(error) is OSError and error.errno == errno.EIO:
            raise  # The disk's fault. Others come of seeking to where a damaged header points.
        raise AudioError(NOT_AUDIO) from error


class _Part:
    """A file, or one of several WAV files that were joined end to end."""

    def __init__(self, file: BinaryIO, container: InputContainer, track: int | None) -> None:
        self._file, self._container = file, container
        self._stream = choose_track(container, track, live=False)
        if self._stream.codec_context.name == f"pcm_{container.format.name}":
            raise AudioError("it is raw PCM, so give `analyze` its --rate and --pcm")
        self._end = self._extra = 0
        self._next: int | None = None

    def decode(self) -> Generator[Piece, None, int | None]:
        """Returns where the next part starts, if there is one."""
        container = self._container
        decoder = Decoder(container, self._stream, chunk_s=1)
        yield from decoder.decode(self._packets())
        if decoder.damaged_s > decoder.heard_s:
            raise AudioError(f"most of {NOT_AUDIO}" if decoder.heard_s else NOT_AUDIO)
        if not decoder.heard_s:
            if container.format.name in SIZED and (container.size or 0) > LOOK_AHEAD:
                raise AudioError("its header says that it is empty; an editor may still import it")
            return None
        byte_s = decoder.heard_s / decoder.heard_bytes
        short_s = self._stated_s() - decoder.heard_s - decoder.lost_s
        size = container.size or 0
        # An index may follow the audio, but it is small beside it.
        unread = size - self._end if self._end and len(container.streams) == 1 else 0
        index = 0 if container.format.name in BARE else size / 20
        if self._extra:
            yield Remark(
                f"the length in its header is {self._extra * byte_s:.0f} s short; all was heard"
            )
        elif short_s > 1:
            yield Remark("it is shorter than its header says", short_s)
        elif container.format.name not in SIZED and unread > max(index, 1 / byte_s, LOOK_AHEAD):
            yield Remark("a part of the file could not be read", unread * byte_s)
        return self._next

    def _stated_s(self) -> float:
        container, stream = self._container, self._stream
        if container.duration_estimation_method != "stream":
            return 0
        if stream.duration:
            return float(stream.duration * stream.time_base)
        return (container.duration or 0) / av.time_base * (len(container.streams) == 1)

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        first = None
        for packet in read_packets(self._container, self._stream):
            if (position := packet.pos) is not None:
                first, self._end = first or position, position + packet.size
            yield packet
        align = self._stream.codec_context.block_align
        if first is None or not align or self._container.format.name not in SIZED:
            return
        # A recorder that dies leaves its header stale, as does a WAV file of over 4 GB.
        self._file.seek(self._end)
        ahead = self._file.read(LOOK_AHEAD)
        if joined := NEXT_WAV.search(ahead):
            self._next = self._end + joined.start()
        elif len(ahead) == LOOK_AHEAD and not METADATA.match(ahead):
            self._file.seek(self._end - (self._end - first) % align)
            while len(data := self._file.read(align * max(1, LOOK_AHEAD // align))) >= align:
                self._extra += len(data)
                yield av.Packet(data)
