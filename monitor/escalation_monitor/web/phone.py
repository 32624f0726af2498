"""What a phone alert's link can do: see its one alert with GET, and answer it with POST."""

from http import HTTPStatus

import msgspec
from websockets.http11 import Request, Response

from escalation_monitor.common import clock
from escalation_monitor.errors import EscalationError
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Controls
from escalation_monitor.messages import Acknowledge, EditCommand, Mark
from escalation_monitor.outputs.links import LinkError, Links
from escalation_monitor.web import access
from escalation_monitor.web.responses import parameter, respond

# Not the notes: a link may be sent on, or lie in a chat that many can read.
SHOWN = (
    *("level", "test", "started", "alerted", "ended", "unknown"),
    *("acknowledged", "acknowledged_by", "mark"),
)


class Phones:
    def __init__(self, board: Board, controls: Controls, links: Links) -> None:
        self._board, self._controls, self._links = board, controls, links

    async def answer(self, request: Request) -> Response:
        try:
            alert_id, contact = self._links.open(access.bearer(request.headers))
        except LinkError as error:
            return respond(HTTPStatus.FORBIDDEN, str(error))
        if request.method == "POST" and self._board.incidents.find(alert_id):
            commands: dict[str, EditCommand] = {
                "acknowledge": Acknowledge(id=alert_id, by=contact),
                "real": Mark(id=alert_id, mark="real", by=contact),
                "false": Mark(id=alert_id, mark="false", by=contact),
            }
            if (command := commands.get(parameter(request, "do"))) is None:
                return respond(HTTPStatus.BAD_REQUEST, f"do must be one of {', '.join(commands)}.")
            try:
                await self._controls.perform(command)
            except EscalationError as error:
                return respond(HTTPStatus.CONFLICT, str(error))
        if (incident := self._board.incidents.find(alert_id)) is None:
            return respond(HTTPStatus.NOT_FOUND, "This alert is no longer kept.")
        report = {
            "time": clock.stamp(),
            "mode": self._controls.rooms.mode,
            "source": incident.source,
            "incident": {key: getattr(incident, key) for key in SHOWN},
        }
        return respond(HTTPStatus.OK, msgspec.json.encode(report), "application/json")
