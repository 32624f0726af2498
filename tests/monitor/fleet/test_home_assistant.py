import re

from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Template
from msgspec import to_builtins

from escalation_monitor.fleet.home_assistant import discovery
from escalation_monitor.fleet.wire import Topics
from support.news import reading, status

TOPICS = Topics("escalation", "ward")


@given(st.text(min_size=1))
def test_any_name_gives_topics_that_home_assistant_and_the_broker_accept(name):
    for topic, entity in discovery(TOPICS, name).items():
        assert re.fullmatch(r"homeassistant/\w+/ward/[\w-]+/config", topic, re.ASCII)
        assert re.fullmatch(r"escalation/ward/[^/+#\0]+/\w+", entity["state_topic"])


def test_the_templates_read_our_messages():
    entities = {each["name"]: each for each in discovery(TOPICS, "lounge").values()}

    def shown(name, message):
        return Template(entities[name]["value_template"]).render(value_json=to_builtins(message))

    assert [shown("Deaf", status(each)) for each in ("listening", "fault")] == ["OFF", "ON"]
    assert (shown("Level", reading(1.5)), shown("Score", reading(1.5))) == ("low", "1.5")
