import asyncio
import contextlib
import json

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from escalation_monitor.incidents.controls import Controls, Rooms
from escalation_monitor.messages import (
    Acknowledge,
    ClientCommand,
    CommandError,
    GetTrace,
    Result,
    Trend,
    decode,
)
from support.daemon import SCHEMA, validate
from support.news import alert, reading, status

KINDS = [each["$ref"].rpartition("/")[2] for each in SCHEMA["$defs"]["clientMessage"]["anyOf"]]
VALUES = st.sampled_from(
    ["lounge", "a-1", "real", 1, 3, 700, -1, 1e300, "x" * 2000]
) | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3
)
COMMANDS = st.sampled_from(KINDS).flatmap(
    lambda kind: st.fixed_dictionaries(
        dict.fromkeys(SCHEMA["$defs"][kind]["required"], VALUES) | {"type": st.just(kind)},
        optional={"ref": VALUES, "junk": VALUES},
    )
)


class Obedient(Rooms):
    name = "device"

    async def obey(self, command):
        return Result()


@pytest.fixture
def perform(board, history):
    return lambda command: asyncio.run(Controls(board, history, Obedient()).perform(command))


@settings(max_examples=300)
@given(st.binary() | st.text() | st.sampled_from(["[" * 60_000, '{"type":"\\ud800"}', "1e999"]))
def test_junk_is_refused_in_one_line(junk):
    try:
        decode(junk)
    except CommandError as error:
        assert "\n" not in str(error)
    else:
        raise AssertionError("junk was accepted")


@settings(max_examples=250, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(COMMANDS)
def test_whatever_is_accepted_fits_the_schema_and_does_no_harm(board, perform, message):
    board.publish(alert())
    board.sent.clear()
    with contextlib.suppress(CommandError):
        command = decode(json.dumps(message))
        validate(message, "clientMessage")
        validate(perform(command))
    for sent in board.sent:
        validate(sent)


def test_the_schema_is_sound_and_names_every_command():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert {each.__struct_config__.tag for each in ClientCommand.__args__} == set(KINDS)


def test_a_short_trend_has_every_second_and_a_long_one_has_peaks(board, perform):
    for score in (-9.0, 2.0, None):
        board.publish(reading(score))

    def scores(seconds):
        trends = perform(Trend(seconds)).trends
        return [score for _, score in trends["lounge"]]

    assert (scores(60), scores(3600)) == ([-9.0, 2.0, None], [2.0])


def test_a_trace_runs_from_a_minute_before_the_alert_to_its_end(board, perform):
    board.publish(status("listening", threshold=1.5))
    before = [reading(-5.0)] * 99 + [reading(2.0)]
    for message in [*before, alert(), reading(None), reading(4.25), alert("end"), reading(-9.0)]:
        board.publish(message)
    result = perform(GetTrace("a-1"))
    assert [score for _, score in result.trace] == [-5] * 60 + [2, None, 4.25]
    assert result.threshold == 1.5


def test_a_room_may_be_acknowledged_without_an_id(board, perform):
    for message in [alert("end"), alert(id="a-2"), alert(id="b", source="hall")]:
        board.publish(message)
    perform(Acknowledge(source="lounge", by="Ann"))
    assert [each.acknowledged_by for each in board.incidents.values()] == ["Ann", "Ann", ""]
