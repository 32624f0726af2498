import asyncio

import pytest

from escalation_monitor.config.settings import ContactSettings
from escalation_monitor.messages import Notice
from escalation_monitor.outputs import courier
from support.news import alert

NOTICES = [Notice(event=each, text="") for each in ("reminder", "deaf", "escalation")]
NEWS = [alert(level="medium", test=False), alert(test=False), alert(test=True), *NOTICES]


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [({}, "111110"), ({"min_level": "high"}, "011110"), ({"second_contact": True}, "001001")],
)
def test_each_contact_gets_its_share(settings, wanted):
    contact = ContactSettings(url="", **settings)
    assert "".join(str(int(courier.contact_wants(contact, each))) for each in NEWS) == wanted


@pytest.mark.parametrize(
    ("error", "states"),
    [
        (courier.DeliveryError("down"), ["pending", "retrying", "delivered"]),
        (RuntimeError("https://secret@host"), ["pending", "retrying", "delivered"]),
        (courier.Rejected("never"), ["pending", "failed"]),
    ],
)
def test_a_failure_is_shown_and_holds_up_nothing_for_good(board, monkeypatch, error, states):
    monkeypatch.setattr(courier, "RETRY_S", [0])
    errors, arrived = [error], []

    class Flaky:
        name = "flaky"

        def wants(self, message):
            return True

        def send(self, message):
            if errors:
                raise errors.pop()
            arrived.append(message.id)

    async def run():
        carrier = courier.Courier(Flaky(), board)
        board.publish(alert())
        board.publish(alert(id="a-2"))
        await carrier.close(60)

    asyncio.run(run())
    first = [each for each in board.sent if each.type == "incident" and each.id == "a-1"]
    assert [each.deliveries["flaky"].state for each in first] == states
    assert (arrived[-1], board.history.outbox("flaky"), board.problems) == ("a-2", [], {})
    assert "secret" not in str(board.sent)
