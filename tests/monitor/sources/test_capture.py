import pytest

from escalation_monitor.sources.capture import choose

DEVICES = [
    {"name": "USB Audio (hw:2,0)", "default": False},
    {"name": "Desk (hw:3,0)", "default": False},
    {"name": "Desk (hw:4,0)", "default": False},
    {"name": "default", "default": True},
]


@pytest.mark.parametrize(("name", "index"), [("usb audio", 0), ("Desk (hw:4,0)", 2), ("", 3)])
def test_a_microphone_is_found_by_name_whatever_its_card(name, index):
    assert choose(DEVICES, name) is DEVICES[index]


@pytest.mark.parametrize(("name", "cause"), [("Desk", "several"), ("Hall", "no microphone is")])
def test_no_other_microphone_stands_in(name, cause):
    with pytest.raises(LookupError, match=cause):
        choose(DEVICES, name)
