"""Hands each message to whoever follows the monitor: clients, the broker, the terminal."""

import logging
from collections.abc import Callable

from escalation_monitor.messages import Message

logger = logging.getLogger(__name__)


class Bus:
    def __init__(self) -> None:
        self._subscribers: list[Callable[[Message], object]] = []

    def subscribe(self, subscriber: Callable[[Message], object]) -> None:
        self._subscribers.append(subscriber)

    def send(self, message: Message) -> None:
        for subscriber in self._subscribers:
            try:
                subscriber(message)
            except Exception:  # One subscriber's fault must not keep an alert from the rest.
                logger.exception("unexpected error; please report it")
