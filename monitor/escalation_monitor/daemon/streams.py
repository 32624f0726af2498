"""The thread that reads each stream, and reopens it for as long as it fails."""

import logging
import threading
import time
from collections.abc import Sequence

from escalation_monitor import sources
from escalation_monitor.daemon.listener import Listener, Outage, explain

RETRY_S = (1, 1, 2, 4, 5)

logger = logging.getLogger(__name__)


def start_reading(listeners: Sequence[Listener]) -> None:
    """Feed the listeners that share one stream."""
    threading.Thread(target=_read, args=[listeners], name="read", daemon=True).start()


def _read(listeners: Sequence[Listener]) -> None:
    rooms = [listener.settings for listener in listeners]
    kind = sources.kind_of(rooms[0].input)
    failures, said = 0, set[str]()
    while True:
        opened_at = time.monotonic()
        try:
            for blocks in kind.stream(rooms):
                if isinstance(blocks, list):
                    for listener, block in zip(listeners, blocks, strict=True):
                        listener.hear(block, wait=kind.PATIENT)
                    continue
                for listener in listeners:
                    listener.dropped_s += blocks.lost_s
                if blocks.text and blocks.text not in said:
                    said.add(blocks.text)
                    logger.info("%s: %s", rooms[0].name, blocks.text)
            outage = Outage("finished", "the audio has ended")
        except Exception as error:
            outage = Outage("unavailable", explain(error))
        for listener in listeners:
            listener.interrupt(outage)
        if outage.state == "finished":
            return
        failures = 0 if time.monotonic() - opened_at > 2 * RETRY_S[-1] else failures + 1
        time.sleep(RETRY_S[min(failures, len(RETRY_S) - 1)])
