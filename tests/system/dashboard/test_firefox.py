import pytest

from support.firefox import ENTER, launch_firefox


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with launch_firefox(tmp_path_factory.mktemp("firefox")) as launched:
        yield launched


@pytest.mark.parametrize(("size", "pointer"), [((1280, 800), "mouse"), ((390, 720), "touch")])
def test_answering_noting_pausing_and_reviewing(firefox, ward, size, pointer):
    device = ward({"Annexe": "calm", "Ward": "calm"})
    device.start_row("Annexe")
    device.start_row("Ward")
    firefox.open(device.url, *size)
    firefox.press("#sound-blocked button", pointer)
    firefox.press("#summary button", pointer, times=2)
    firefox.expect("#summary", "High alert in Ward")
    firefox.press("#naming input", pointer)
    firefox.type("Day desk" + ENTER)
    firefox.press("#alerts textarea", pointer)
    firefox.type("A visitor, then calm" + ENTER)
    firefox.expect("#alerts .notes", "A visitor, then calm")
    names = {room: each["acknowledged_by"] for room, each in device.incidents().items()}
    assert names == {"Annexe": "Day desk", "Ward": ""}

    firefox.press("#switch", pointer)
    firefox.press("#question .choices button", pointer, times=2)
    firefox.expect("#switch", "Resume Annexe")
    firefox.press("#pages a:last-child", pointer)
    firefox.press("#lines button", pointer)
    firefox.expect("#record", "A visitor, then calm")
    assert device.states() == {"Annexe": "paused", "Ward": "listening"}
    assert firefox.evaluate("document.documentElement.scrollWidth") <= size[0]
    firefox.open("about:blank", *size)  # Or it would log the end of the monitor as an error.
