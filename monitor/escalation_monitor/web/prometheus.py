"""The board as Prometheus metrics, read when they are scraped."""

from collections import Counter
from collections.abc import Iterator, Sized

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from escalation_monitor.incidents.board import Board
from escalation_monitor.messages import LEVELS, Alert, Message


class Metrics(Collector):
    content_type = "text/plain; version=0.0.4; charset=utf-8"

    def __init__(self, board: Board, clients: Sized) -> None:
        self._board, self._clients = board, clients
        self._alerts: Counter[str] = Counter()
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        board.bus.subscribe(self._count)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"escalation_{name}", meaning, labels=labels)

        def counter(name: str, meaning: str) -> CounterMetricFamily:
            return CounterMetricFamily(f"escalation_{name}", meaning, labels=["source"])

        listening = gauge("listening", "1 while the source is being scored.", "source")
        state = gauge("state", "1 for the source's present state.", "source", "state")
        score = gauge("score", "-10 to 10; absent when it cannot tell.", "source")
        level = gauge("level", "0 low, 1 medium, 2 high; absent when it cannot tell.", "source")
        alerting = gauge("alert_open", "1 during an alert, tests apart.", "source")
        alerts = counter("alerts", "Alerts started, tests apart.")
        dropped = counter("dropped_seconds", "Audio that was never scored for lack of CPU.")
        problem = gauge("problem", "1 for each part that is in trouble.", "part")
        clients = gauge("clients", "Websocket clients.")

        in_alert = {each.source for each in self._board.incidents.open() if not each.test}
        for name, room in self._board.rooms.items():
            listening.add_metric([name], room.status.state == "listening")
            state.add_metric([name, room.status.state], 1)
            alerting.add_metric([name], name in in_alert)
            alerts.add_metric([name], self._alerts[name])
            dropped.add_metric([name], room.dropped_s)
            if room.reading and room.reading.score is not None:
                score.add_metric([name], room.reading.score)
            if room.reading and room.reading.level:
                level.add_metric([name], LEVELS.index(room.reading.level))
        for part in self._board.problems:
            problem.add_metric([part], 1)
        clients.add_metric([], len(self._clients))
        yield from (listening, state, score, level, alerting, alerts, dropped, problem, clients)

    def _count(self, message: Message) -> None:
        if isinstance(message, Alert) and message.event == "start" and not message.test:
            self._alerts[message.source] += 1
