"""From what FFmpeg has opened to chunks of audio: the right track, past damage, at true times."""

from collections.abc import Iterable, Iterator
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from escalation_monitor.errors import AudioError
from escalation_monitor.sources.conversion import (
    DAMAGED,
    MISSING,
    Chunk,
    Gap,
    Piece,
    Remark,
    check_scale,
    to_float,
)

BARE = ("mp3", "aac", "ac3", "eac3", "dts")
"""Formats without times of their own, in which only the bytes tell how much was lost."""
TAGS = (b"ID3\x02\x00", b"ID3\x03\x00", b"ID3\x04\x00", b"APETAGEX")
JITTER_S = 0.05
LONGEST_LEAD_S = 1
GAPS_S = 86_400
"""In all. Without a limit, a few bytes of damage could stand for years of silence."""
BROADCAST_GAP_S = 10
"""As in FFmpeg: in a transport stream of unknown length, a longer leap is no gap."""
CHUNK_SAMPLES = 2**19
"""Over all channels, so that memory does not grow with their count or rate."""
FAILURES = 1000


def audio_tracks(container: InputContainer) -> list[av.AudioStream]:
    """Without the phantoms that damage adds to a transport stream, which no programme lists."""
    listed = {each.index for program in container.programs for each in program.streams}
    tracks = list(container.streams.audio)
    return [each for each in tracks if each.index in listed] or tracks


def choose_track(container: InputContainer, track: int | None, *, live: bool) -> av.AudioStream:
    """The track asked for, counted from 1, or the one that a player would take."""
    tracks = audio_tracks(container)
    if not tracks:
        raise AudioError("it has no audio track")
    if track is not None and not 1 <= track <= len(tracks):
        raise AudioError(f"audio track {track} was asked for, but there are {len(tracks)}")
    marked = [each for each in tracks if each.disposition & Disposition.default] or tracks
    # A stream's tracks are one sound in several qualities, and a recording's may be anything.
    if track is None and len(marked) > 1 and not live:
        raise AudioError(
            f"it has {len(tracks)} audio tracks, and no single default: choose one with "
            "`analyze --track`, or `track` in the configuration"
        )
    chosen = marked[0] if track is None else tracks[track - 1]
    if chosen.codec_context is None:
        raise AudioError("its audio is in a format that cannot be decoded")
    for other in container.streams:
        if other.index != chosen.index:
            other.discard = Discard.all
    return chosen


def read_packets(container: InputContainer, stream: av.AudioStream) -> Iterator["av.Packet[Any]"]:
    """FFmpeg finds its footing after a damaged stretch, if it is asked again."""
    failures = 0
    while True:
        try:
            for packet in container.demux(stream):
                failures = 0
                if packet.size:
                    yield packet
            return
        except (av.InvalidDataError, av.error.BlockingIOError):
            if (failures := failures + 1) > FAILURES:
                raise


class Decoder:
    """Decodes one track into chunks of about ``chunk_s``, with a gap wherever time is missing."""

    def __init__(
        self, container: InputContainer, stream: av.AudioStream, *, chunk_s: float
    ) -> None:
        self.heard_s = self.lost_s = self.damaged_s = 0.0
        self.heard_bytes = 0
        self._container, self._stream, self._chunk_s = container, stream, chunk_s
        self._timed = container.format.name not in BARE
        self._clock = (container.start_time or 0) / av.time_base
        """When the next sample is due, by the container's times."""
        self._latest = None
        if container.duration and container.duration_estimation_method != "bitrate":
            self._latest = self._clock + container.duration / av.time_base + LONGEST_LEAD_S
        self._skipped_s = 0.0
        self._form: tuple[int, str, str] | None = None
        self._waiting = av.AudioFifo()

    def decode(self, packets: Iterable["av.Packet[Any]"]) -> Iterator[Piece]:
        tracks = [each.index for each in audio_tracks(self._container)]
        if len(tracks) > 1:
            yield Remark(
                f"heard on audio track {tracks.index(self._stream.index) + 1} of {len(tracks)}"
            )
        for packet in packets:
            if (frames := self._frames(packet)) is None:
                self._skipped_s += self._length(packet)
                continue
            self.heard_bytes += packet.size
            for frame in frames:
                yield from self._place(frame)
        for frame in self._stream.codec_context.decode(None):
            yield from self._place(frame)
        yield from self._drain()
        if self._skipped_s:
            yield self._lose(self._skipped_s)

    def _frames(self, packet: "av.Packet[Any]") -> list[av.AudioFrame] | None:
        # The MP3 decoder would pass over a zeroed stretch without a word.
        if not self._timed and memoryview(packet)[0] == 0:
            return None
        try:
            return self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            return None

    def _length(self, packet: "av.Packet[Any]") -> float:
        """The seconds that a packet which cannot be decoded stands for."""
        if self._timed or not self.heard_s:
            return float((packet.duration or 0) * self._stream.time_base) or JITTER_S
        content = bytes(packet)
        if any(tag in content for tag in TAGS):  # Where two files were joined.
            return 0
        return packet.size * self.heard_s / self.heard_bytes

    def _place(self, frame: av.AudioFrame) -> Iterator[Piece]:
        at = frame.time if self._timed else None
        jump = self._skipped_s if at is None else at - self._clock
        if self._skipped_s or jump > JITTER_S:
            yield from self._drain()
            if not self._is_credible(jump):
                yield Remark("a leap in its times was taken for damage, and ignored")
            else:
                if self.heard_s or self._skipped_s:  # A video's sound may just start late.
                    yield self._lose(max(jump, 0) or self._skipped_s)
                yield Gap(max(jump, 0))
            self._clock += max(jump, 0)
            self._skipped_s = 0
        elif jump < -LONGEST_LEAD_S:
            # The recorder's audio ran ahead of its clock, or a joined part starts its times anew.
            if jump > -LONGEST_LEAD_S - 4 * JITTER_S:
                return
            self._clock += jump
        rate, channels = frame.sample_rate, frame.layout.nb_channels
        self._clock += frame.samples / rate
        self.heard_s += frame.samples / rate
        if self._form != (form := (rate, frame.layout.name, frame.format.name)):
            yield from self._drain()
            self._form, self._waiting = form, av.AudioFifo()
        frame.pts = None  # The queue would refuse times that do not follow on.
        self._waiting.write(frame)
        if self._waiting.samples >= min(self._chunk_s * rate, CHUNK_SAMPLES / channels):
            yield from self._drain()

    def _is_credible(self, jump: float) -> bool:
        """Damage can hit the times themselves."""
        if self.lost_s + jump > GAPS_S:
            return False
        if self._timed and self._latest is not None:
            return self._clock + jump <= self._latest
        return self._container.format.name != "mpegts" or jump <= BROADCAST_GAP_S

    def _lose(self, seconds: float) -> Remark:
        self.lost_s += seconds
        self.damaged_s += seconds * bool(self._skipped_s)
        return Remark(DAMAGED if self._skipped_s else MISSING, seconds)

    def _drain(self) -> Iterator[Chunk]:
        if not self._waiting.samples or (frame := self._waiting.read()) is None:
            return
        if frame.format.bits > 32:  # numpy is not offered 64-bit integers.
            (frame,) = av.AudioResampler("flt").resample(frame)
        samples = to_float(frame.to_ndarray())
        samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
        if self._stream.codec_context.name.startswith("pcm_f"):
            check_scale(samples)
        yield Chunk(frame.sample_rate, samples)
