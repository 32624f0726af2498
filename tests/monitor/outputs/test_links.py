import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.outputs.links import VALID_S, LinkError, Links

LINKS = Links(b"secret", "https://monitor.example")
KEY = LINKS.key("a-1", "Duty phone")


@given(st.text(), st.text(st.characters(categories=["L", "P", "Zs"])))
def test_a_key_names_its_alert_and_contact_in_letters_and_digits(alert_id, contact):
    key = LINKS.key(alert_id, contact)
    assert key.isalnum()
    assert LINKS.open(key) == (alert_id, contact)


@given(st.integers(0, len(KEY) - 1), st.text(max_size=3))
def test_a_key_that_was_cut_or_changed_is_refused(position, text):
    for key in {KEY[:position] + text + KEY[position + 1 :], KEY[:position]} - {KEY}:
        with pytest.raises(LinkError, match="not valid"):
            LINKS.open(key)


def test_another_monitors_key_is_refused():
    with pytest.raises(LinkError, match="not valid"):
        Links(b"other").open(KEY)


def test_a_key_expires(monkeypatch):
    key, later = LINKS.key("a-1", "Duty phone"), time.time() + VALID_S + 1
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(LinkError, match="expired"):
        LINKS.open(key)
