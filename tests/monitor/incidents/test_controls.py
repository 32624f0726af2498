import asyncio
import contextlib
import json

import jsonschema
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from escalation_monitor.incidents import controls
from escalation_monitor.messages import ClientCommand, CommandError, Trend, decode
from support.daemon import SCHEMA, validate
from support.news import alert, reading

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


class Obedient:
    name = "device"

    def obey(self, command):
        pass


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
def test_whatever_is_accepted_fits_the_schema_and_does_no_harm(board, message):
    async def perform():
        command = decode(json.dumps(message))
        validate(message, "clientMessage")
        controls.perform(command, board, Obedient())

    board.publish(alert())
    board.sent.clear()
    with contextlib.suppress(CommandError):
        asyncio.run(perform())
    for sent in board.sent:
        validate(sent)


def test_the_schema_is_sound_and_names_every_command():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert {each.__struct_config__.tag for each in ClientCommand.__args__} == set(KINDS)


def test_a_short_trend_has_every_second_and_a_long_one_has_peaks(board):
    for score in (-9.0, 2.0, None):
        board.publish(reading(score))

    def scores(seconds):
        trends = controls.perform(Trend(seconds), board, Obedient()).trends
        return [score for _, score in trends["lounge"]]

    assert (scores(60), scores(3600)) == ([-9.0, 2.0, None], [2.0])
