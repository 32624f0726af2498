"""The parts that every client and output looks at, on a device and on a hub alike."""

from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.bus import Bus
from escalation_monitor.incidents.outbox import Outbox
from escalation_monitor.incidents.problems import Problems
from escalation_monitor.incidents.register import Incidents
from escalation_monitor.incidents.rooms import RoomStates
from escalation_monitor.messages import WORKING, Alert, CoreMessage, Heartbeat, Reading


class Board:
    """Belongs to the event loop's thread."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.bus = Bus()
        self.problems = Problems()
        self.rooms = RoomStates(history, self.bus)
        self.outbox = Outbox(history)
        self.incidents = Incidents(history, self.bus, self.rooms, self.outbox)

    @property
    def healthy(self) -> bool:
        deaf = any(room.status.state not in WORKING for room in self.rooms.values())
        return not deaf and not self.problems

    def heartbeat(self) -> Heartbeat:
        return Heartbeat(seq=self._history.seq, problems=self.problems.listed())

    def publish(self, message: CoreMessage) -> None:
        """Take in what a room reports."""
        message = replace(message, time=message.time or clock.stamp())
        if isinstance(message, Alert):
            self.incidents.take_alert(message)
        elif isinstance(message, Reading):
            self.incidents.take_reading(message)
            self.rooms.take_reading(message)
        elif self.rooms.take_status(message):
            self.incidents.take_status(message)
