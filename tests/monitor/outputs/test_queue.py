import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.messages import Notice
from escalation_monitor.outputs import queue
from escalation_monitor.outputs.queue import DeliveryError, Queue, Rejected
from support.news import alert


class Bench:
    """A queue on a fake clock. ``answer`` gives a message's error, None, or "hang"."""

    def __init__(self, answer=lambda message: None):
        self.queue, self.now, self.answer = Queue("phone", self), 0.0, answer
        self.tries, self.arrived, self.finished, self.states = [], [], [], []

    def done(self, output, message):
        self.finished.append(message)

    def record(self, alert_id, output, state, detail):
        self.states.append((alert_id, state))

    def add(self, *messages):
        for message in messages:
            self.queue.add(message, self.now)
        return self.run(0)

    def run(self, seconds):
        end = self.now + seconds
        while (due := self.queue.next_due) is not None and due <= end:
            self.now = max(self.now, due)
            for message in self.queue.due(self.now):
                self.tries.append(message)
                if (error := self.answer(message)) is None:
                    self.arrived.append(message)
                if error != "hang":
                    self.queue.settle(message, error, self.now)
        self.now = end
        return self

    def mend(self):
        self.answer = lambda message: None
        return self


def deaf(number):
    return Notice(event="deaf", source=f"room {number}", text="")


def down(message):
    return DeliveryError("down")


@pytest.mark.parametrize("fault", [DeliveryError("500"), "hang"])
def test_an_alert_overtakes_whatever_is_stuck(fault):
    bench = Bench(lambda message: None if message.id == "a-1" else fault)
    bench.add(*map(deaf, range(300)), *(alert(id=f"b-{n}") for n in range(50))).run(100)
    assert bench.add(alert()).arrived == [alert()]


def test_a_new_alert_overtakes_the_backlog_of_an_earlier_run():
    bench = Bench(lambda message: None if message.id == "a-1" else "hang")
    for number in range(500):
        bench.queue.add(alert(id=f"b-{number}"), bench.now, waited_s=600)
    assert bench.run(1).add(alert()).arrived == [alert()]


def test_a_stuck_reminder_does_not_hold_up_its_alerts_end():
    bench = Bench(lambda message: down(message) if message.type == "notice" else None)
    bench.add(alert(), Notice(event="reminder", id="a-1", text=""), alert("end"))
    assert bench.arrived == [alert(), alert("end")]


def test_an_output_that_is_down_is_tried_once_a_second_however_many_wait():
    bench = Bench(down).add(*(alert(id=f"a-{n}") for n in range(100))).run(600)
    assert len(bench.tries) <= 100 + 600
    assert len(bench.mend().run(queue.RETRY_S[-1]).arrived) == 100


def test_an_error_that_keeps_changing_is_stored_once_for_each_alert():
    errors = itertools.cycle([DeliveryError("502"), DeliveryError("503"), DeliveryError("504")])
    bench = Bench(lambda _: next(errors)).add(*(alert(id=f"a-{n}") for n in range(100))).run(600)
    assert len(bench.states) == 100


def test_an_alert_counts_as_delivered_only_with_its_rise_to_high():
    bench = Bench(lambda message: down(message) if message.event == "update" else None)
    bench.add(alert(level="medium"), alert("update")).run(5)
    assert bench.mend().run(30).states == [("a-1", "retrying"), ("a-1", "delivered")]


@pytest.mark.parametrize(
    ("message", "error", "seconds"),
    [(alert(), Rejected("400"), 0), (alert(test=True), down(0), 100), (alert(), down(0), 87_000)],
)
def test_a_problem_lasts_until_the_receiver_is_mended_and_no_longer(message, error, seconds):
    bench = Bench(lambda _: error).add(message).run(seconds)
    assert (bench.states[-1], bench.finished) == (("a-1", "failed"), [message])
    assert bench.run(600).queue.problem == str(error)
    assert bench.mend().run(queue.RETRY_S[-1]).queue.problem == ""
    assert [each.text for each in bench.run(600).arrived] == [queue.PROBE_TEXT]


def test_when_too_many_wait_notices_go_first(monkeypatch):
    monkeypatch.setattr(queue, "WAITING", 3)
    notice = deaf(1)
    bench = Bench(down).add(alert(), notice, alert(id="a-2"), alert(id="a-3"), alert(id="a-4"))
    assert bench.finished == [notice, alert()]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.floats(0, 40))), st.randoms())
def test_each_message_arrives_once_and_in_the_order_of_its_alert(steps, random):
    bench = Bench(lambda message: random.choice([None, down(message)]))
    sent = [alert("update", id=name, seq=seq) for seq, (name, _) in enumerate(steps)]
    for message, (_, seconds) in zip(sent, steps, strict=True):
        bench.add(message).run(seconds)
    bench.mend().run(queue.RETRY_S[-1])
    assert sorted(bench.arrived, key=lambda e: e.id) == sorted(sent, key=lambda e: e.id)
    assert (len(bench.queue), bench.queue.problem) == (0, "")
    assert dict(bench.states) == {each.id: "delivered" for each in sent}
