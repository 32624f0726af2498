import time
from pathlib import Path
from shutil import copytree

import pytest

from escalation_monitor.detection.model import load_model
from escalation_monitor.errors import ModelError
from escalation_monitor.fitting.room import RoomFitter
from escalation_monitor.fitting.store import erase_marks, fitting_path, read_fittings
from support.fittings import KETTLE, hear, marked, with_reference
from support.voices import shriek, warble

FORMAT_1 = Path(__file__).with_name("format1")
WRITTEN_AT = 1_799_070_300


@pytest.fixture
def released(tmp_path, monkeypatch):
    """The path of a fitting that the first release has just written."""
    monkeypatch.setattr(time, "time", lambda: WRITTEN_AT)
    copytree(FORMAT_1 / "sites", tmp_path / "sites")
    return fitting_path(tmp_path, "stdin")


def test_a_model_and_fitting_of_format_1_go_on_working_unchanged(released, tmp_path):
    model, before = load_model(FORMAT_1 / "model"), released.read_bytes()
    fitter = RoomFitter(tmp_path, "stdin", model)
    sounds = (KETTLE, warble(2, 1500), shriek(6))
    assert [hear(model, sound)[0] for sound in sounds] == [True, True, True]
    assert [hear(model, sound, fitter.current())[0] for sound in sounds] == [False, False, True]
    assert (fitter.problem, released.read_bytes()) == ("", before)


def test_a_fitting_of_format_1_outlives_a_change_of_model(released, tone_folder, tmp_path):
    model = with_reference(tone_folder, tmp_path / "model", calm_s=4)
    before, fitter = released.read_bytes(), RoomFitter(tmp_path, "stdin", model)
    state = fitter.perform("show", sensitivity=3)
    assert (state.shift, state.applied_false) == (3.29, 0)
    assert "needs fitting again" in state.problem
    assert "marks (1) set aside" in state.problem
    assert not fitter.perform("reset", sensitivity=3).problem
    assert released.read_bytes() == before


def test_a_renamed_fitting_of_format_1_is_found_by_its_old_name(released, tmp_path):
    fitter = RoomFitter(tmp_path, "Lounge", load_model(FORMAT_1 / "model"))
    assert fitter.perform("show", sensitivity=3).orphans == [released.stem]
    assert fitter.perform("adopt", orphan="stdin", sensitivity=3).applied_false == 1


def test_erasing_reaches_a_fitting_adopted_under_its_files_name(released, tmp_path):
    fitter = RoomFitter(tmp_path, "Lounge", load_model(FORMAT_1 / "model"))
    assert fitter.perform("adopt", orphan=released.stem, sensitivity=3).applied_false == 1
    erase_marks(tmp_path, "stdin", None)
    assert not read_fittings(tmp_path, "Lounge")[0].marks


@pytest.mark.parametrize("room", ["stdin", "another"])
def test_expired_points_leave_the_disk_even_if_their_room_is_gone(
    released, model, tmp_path, monkeypatch, room
):
    monkeypatch.setattr(time, "time", lambda: WRITTEN_AT + 31 * 86_400)
    RoomFitter(tmp_path, room, model).current()
    assert b"places" not in released.read_bytes()
    assert read_fittings(tmp_path, "stdin")[0].shift == 3.29


@pytest.mark.parametrize(("ids", "left"), [(["1"], ["2"]), (None, [])])
def test_erased_alerts_take_their_points_with_them(model, kettle, tmp_path, ids, left):
    marks = [marked(kettle, "1"), marked(kettle, "2")]
    RoomFitter(tmp_path, "room", model).perform("apply", marks=marks, sensitivity=3)
    RoomFitter(tmp_path, "new", model).perform("adopt", orphan="room", sensitivity=3)
    erase_marks(tmp_path, "room", ids)
    assert [mark.alert for mark in read_fittings(tmp_path, "new")[0].marks] == left


def test_a_name_is_never_a_path(tmp_path):
    assert fitting_path(tmp_path, "../../x").parent == tmp_path / "sites"


@pytest.mark.parametrize(("text", "cause"), [("{", "damaged"), ('{"format": 3}', "later release")])
def test_an_unreadable_fitting_says_why(released, tmp_path, text, cause):
    released.write_text(text)
    with pytest.raises(ModelError, match=cause):
        read_fittings(tmp_path, "stdin")
