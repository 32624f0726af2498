"""Messages for a terminal or a log: a line for each event and, on a terminal, the live level."""

import queue
import shutil
import sys
import threading
from contextlib import suppress

from escalation_monitor.common import clock
from escalation_monitor.common.text import printable
from escalation_monitor.messages import (
    Alert,
    Forgotten,
    Heartbeat,
    Message,
    News,
    Notice,
    Reading,
    Status,
)

WAITING_LINES = 1_000


def meter(value: float, low: float, high: float, width: int = 20) -> str:
    filled = round(width * min(max((value - low) / (high - low), 0), 1))
    return f"[{'#' * filled}{'.' * (width - filled)}]"


def describe(message: Reading | Status | News) -> str:
    """One line for a reading, a status, an alert or a notice."""
    source = message.source
    match message:
        case Reading() if message.score is not None:
            score = message.score
            return f"{source}: {meter(score, -10, 10)} {score:+5.1f} {message.level}"
        case Reading():
            return f"{source}: {message.level or 'cannot tell'}"
        case Status():
            until = message.paused_until
            why = f"until {clock.local(until)}" if until else message.reason
            quiet = ", in quiet hours" if message.quiet else ""
            return f"{source}: {message.state}" + (f" ({why})" if why else "") + quiet
        case Alert():
            kind = "TEST ALERT" if message.test else "ALERT"
            why = f" ({message.reason})" if message.event == "end" else ""
            return f"{source}: {kind} {message.event}, {message.level}{why}"
    return message.text


class Terminal:
    """Prints from its own thread, so a frozen terminal or a full pipe holds nothing up."""

    def __init__(self) -> None:
        self.live = sys.stdout.isatty()
        self._latest: dict[str, Reading | Status] = {}
        self._states: dict[str, str] = {}
        self._problems: dict[str, str] = {}
        self._texts: queue.Queue[str | None] = queue.Queue(WAITING_LINES)
        self._printer = threading.Thread(target=self._print, name="print", daemon=True)
        self._printer.start()

    def show(self, message: Message) -> None:
        if isinstance(message, Status):
            # One is also sent for what its line does not show, such as a new threshold.
            if self._states.get(message.source) == describe(message):
                return
            self._states[message.source] = describe(message)
        if isinstance(message, Status | Alert | Notice):
            self.say(f"{clock.local(message.time)} {describe(message)}")
        if isinstance(message, Status | Reading):
            self._latest[message.source] = message
        elif isinstance(message, Forgotten):
            self._latest.pop(message.source, None)
            self._states.pop(message.source, None)
        elif isinstance(message, Heartbeat):
            problems = {each.part: each.reason for each in message.problems}
            for part in problems.keys() ^ self._problems.keys():
                news = problems.get(part, "working again")
                self.say(f"{clock.local(message.time)} {part}: {news}")
            self._problems = problems
            worst_first = sorted(self._latest.values(), key=lambda each: -_urgency(each))
            self.update("  |  ".join(map(describe, worst_first[:8])))

    def say(self, line: str) -> None:
        self._write(f"{printable(line)}\n")

    def update(self, line: str) -> None:
        """Rewrite the last line, which only a terminal has."""
        if self.live:
            self._write(printable(line)[: shutil.get_terminal_size().columns - 1])

    def close(self, patience_s: float = 5) -> None:
        self.update("")
        with suppress(queue.Full):
            self._texts.put_nowait(None)
        self._printer.join(patience_s)

    def _write(self, text: str) -> None:
        with suppress(queue.Full):
            self._texts.put_nowait(f"\r\x1b[K{text}" if self.live else text)

    def _print(self) -> None:
        while (text := self._texts.get()) is not None:
            with suppress(OSError):
                sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))
                sys.stdout.buffer.flush()


def _urgency(message: Reading | Status) -> float:
    if isinstance(message, Status):
        return 0
    return -10.0 if message.score is None else message.score
