"""The durable queue: an alert or a notice waits here for each output until that has sent it."""

from collections.abc import Callable, Collection, Iterable

from escalation_monitor.history.journal import History
from escalation_monitor.messages import News

Route = Callable[[News, Collection[str]], Iterable[str]]
"""Names the outputs for a message, given those that were told of its alert before."""
Deliver = Callable[[str, News], object]


class Outbox:
    def __init__(self, history: History) -> None:
        self._history = history
        self.connect([], lambda *_: [], lambda *_: None)

    def connect(self, names: Iterable[str], route: Route, deliver: Deliver) -> None:
        """``route`` is asked as a message is stored, and ``deliver`` is called once it is."""
        self.names, self._route, self.deliver = list(names), route, deliver

    def add(self, message: News, told: Collection[str]) -> list[str]:
        """For the transaction that stores the message. Gives the outputs that are to have it."""
        names = list(self._route(message, told))
        for name in names:
            self._history.add_to_outbox(name, message.seq)
        return names

    def waiting(self) -> dict[str, list[tuple[News, float]]]:
        """What an earlier run left for each output, and the seconds that it has waited."""
        waiting: dict[str, list[tuple[News, float]]] = {}
        for name, message, waited_s in self._history.outbox():
            waiting.setdefault(name, []).append((message, waited_s))
        return waiting

    def done(self, name: str, message: News) -> None:
        self._history.remove_from_outbox(name, message.seq)
        self._history.commit()
