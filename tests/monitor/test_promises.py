"""The promises of docs/reliability.md, amid rows, edits, kills, outages and clock jumps."""

import itertools
import logging
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from escalation_monitor.config.schedule import ALWAYS, NEVER
from escalation_monitor.messages import Acknowledge, Erase, Mark, Note, Pause
from support.fleet import ALERTS, World
from support.news import alert, reading, status

NODES = st.sampled_from(["device", "hub"])
PHONES = {
    "working": lambda message: True,
    "down": lambda message: False,
    "refusing notices": lambda message: message.type != "notice",
}
CALM = -8.0


@dataclass
class Row:
    """What truly happened."""

    id: str
    level: str
    peak: float
    quiet: bool
    reason: str = ""
    erased: bool = False
    answered: bool = False
    notes: set = field(default_factory=set)
    marks: set = field(default_factory=set)


class Ward(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
        self.errors = []
        self.patch.setattr(logging.Logger, "handle", lambda _, record: self.errors.append(record))
        self.world = World(Path(self.folder.name), self.patch)
        self.device, self.hub = self.world.nodes
        self.rows, self.open, self.score, self.numbers = [], None, CALM, itertools.count()
        self.paused_until = self.disturbed_at = 0

    @property
    def quiet(self):
        return bool(self.device.config.source[0].quiet_hours)

    def second(self):
        """The detector's part, and then everybody's tick."""
        if self.device.alive and not self.device.rooms.rooms["lounge"].listener.paused:
            assert self.world.now >= self.paused_until, "a pause was cut short"
            self.detect()
        self.world.tick()

    def detect(self):
        score, row = self.score, self.open
        level = "low" if score < 0 else "medium" if score < 4 else "high"
        messages = [status("listening"), replace(reading(score), level=level)]
        if level == "low" and row:
            messages.append(alert("end", row.level, row.id, score=row.peak))
            self.end("calm")
        elif level != "low" and not row:
            self.open = row = Row(f"a-{next(self.numbers)}", level, score, self.quiet)
            self.rows.append(row)
            messages.append(alert("start", level, row.id, score=score))
        elif row:
            row.peak, row.quiet = max(row.peak, score), row.quiet and self.quiet
            if (row.level, level) == ("medium", "high"):
                row.level = level
                messages.append(alert("update", level, row.id, score=score))
        self.device.hear(*messages)

    def end(self, reason):
        if self.open:
            self.open.reason, self.open = reason, None

    def run(self, seconds):
        for _ in range(seconds):
            self.second()
            self.world.settle()

    def known_row(self, node, number):
        rows = [x for x in self.rows if node.alive and node.board.incidents.find(x.id)]
        return rows[number % len(rows)] if rows else None

    @rule(score=st.sampled_from([CALM, 1.0, 2.5, 5.0, 7.5]), carried=st.booleans())
    def the_room_changes(self, score, carried):
        """Unless they are carried, its messages are still on their way at the next step."""
        self.score, before = score, self.open
        self.second()
        if not carried:
            return
        self.world.settle()
        row, in_touch = self.open, self.world.now - self.disturbed_at > 5
        if row and row is not before and not row.quiet:
            told = [self.device, self.hub] if in_touch and self.all_up() else [self.device]
            for node in told:
                if node.phone_takes(alert()):
                    assert node.events(row.id) == ["start"], "a working contact was told late"

    @initialize(high=st.booleans())
    def the_day_begins(self, high):
        self.a_new_row_begins(high)

    @rule(high=st.booleans())
    def a_new_row_begins(self, high):
        for score in (CALM, 2.0, 6.0, 7.0) if high else (CALM, 2.0, 3.0):
            self.the_room_changes(score, carried=True)

    def all_up(self):
        return self.world.broker_up and self.device.alive and self.hub.alive

    @rule(seconds=st.sampled_from([1, 6, 35]))
    def time_passes(self, seconds):
        self.run(seconds)
        if seconds > 3 * ALERTS.deaf_after_s and self.hub.alive and not self.all_up():
            told = [x.event for x in self.hub.announced if x.event in ("deaf", "recovered")]
            assert told.count("deaf") > told.count("recovered"), "deafness went untold"

    @rule(name=NODES, stays_down=st.booleans())
    def kill_or_start(self, name, stays_down):
        node, self.disturbed_at = getattr(self, name), self.world.now
        if node.alive:
            node.kill()
            if node is self.device:
                self.end("stopped")
            if stays_down:
                return
        node.start()

    @rule()
    def the_broker_goes_or_comes(self):
        self.world.set_broker(not self.world.broker_up)
        self.disturbed_at = self.world.now

    @rule(name=NODES, state=st.sampled_from(sorted(PHONES)))
    def a_phone_changes(self, name, state):
        getattr(self, name).phone_takes = PHONES[state]

    @rule(name=NODES, seconds=st.sampled_from([-30_000_000, -3_600, 3_600]))
    def a_clock_jumps(self, name, seconds):
        getattr(self, name).clock_error_s += seconds
        if name == "device" and seconds > 0:
            self.paused_until = 0  # To a restart, this looks like an hour without power.

    @rule()
    def quiet_hours_begin_or_end(self):
        self.device.config.source[0].quiet_hours = NEVER if self.quiet else ALWAYS

    @precondition(lambda self: self.device.alive)
    @rule()
    def pause(self):
        self.device.perform(Pause("lounge", 8))
        self.paused_until = self.world.now + 8
        self.end("paused")

    @rule(
        name=NODES, number=st.integers(0, 9), what=st.sampled_from(["note", "ack", "real", "false"])
    )
    def someone_edits(self, name, number, what):
        if row := self.known_row(node := getattr(self, name), number):
            text = f"note {next(self.numbers)}"
            if what == "note":
                node.perform(Note(row.id, text, by=text))
                row.notes.add(text)
            else:
                node.perform(Acknowledge(row.id) if what == "ack" else Mark(row.id, what))
                row.answered = True
                row.marks |= {what} - {"ack"}

    @rule(name=NODES, number=st.integers(0, 9))
    def someone_erases(self, name, number):
        row = self.known_row(node := getattr(self, name), number)
        if row and (incident := node.board.incidents.find(row.id)).ended:
            node.perform(Erase(incident.source, row.id))
            row.erased = True

    @invariant()
    def nothing_untrue_is_said(self):
        assert not self.errors
        for row, node in itertools.product(self.rows, self.world.nodes):
            for events in (node.events(row.id), node.events(row.id, "announced")):
                assert events == [each for each in ("start", "update", "end") if each in events]
                assert "start" in events or not events
                assert row.reason or "end" not in events, "an alert was ended in mid-row"
                assert not (row.quiet and events), "a quiet alert was told"

    def teardown(self):
        try:
            self.mend_everything()
            self.nothing_untrue_is_said()
            for row in self.rows:
                self.check_the_record_of(row)
            for node in self.world.nodes:
                told = [each.event for each in node.announced]
                assert told.count("deaf") == told.count("recovered")
                assert not any(node.queues.values())
        finally:
            self.world.close()
            self.patch.undo()
            self.folder.cleanup()

    def mend_everything(self):
        self.world.set_broker(True)
        for node in self.world.nodes:
            node.phone_takes = PHONES["working"]
            if not node.alive:
                node.start()
        self.score = CALM
        self.run(round(12 * ALERTS.deaf_after_s))

    def check_the_record_of(self, row):
        records = [node.board.incidents.find(row.id) for node in self.world.nodes]
        if row.erased:
            assert records == [None, None]
            return
        for node, record in zip(self.world.nodes, records, strict=True):
            events = [each for each in node.events(row.id) if each != "update"]
            assert events == ([] if row.quiet else ["start", "end"])
            assert (record.level, record.score, record.reason) == (row.level, row.peak, row.reason)
            assert (record.quiet, record.unknown) == (row.quiet, False)
            assert {each.text for each in record.notes} == row.notes
            assert bool(record.acknowledged) == row.answered
            assert record.mark in (row.marks or {None})
        assert len({(x.mark, x.acknowledged, x.note) for x in records}) == 1


TestWard = Ward.TestCase
TestWard.settings = settings(max_examples=40, stateful_step_count=40)
