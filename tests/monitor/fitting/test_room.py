import numpy as np
import pytest

from escalation_monitor.errors import ConfigError, ModelError
from escalation_monitor.fitting.room import RoomFitter
from escalation_monitor.fitting.store import fitting_path
from support.fittings import KETTLE, hear, marked, marked_at, with_reference
from support.programs import wait_until

LIVELY = ([-10.0] * 37 + [2.0] * 3) * 3


@pytest.fixture
def fitter(model, tmp_path):
    return RoomFitter(tmp_path, "room", model)


def do(fitter, action, *marks, **options):
    return fitter.perform(action, marks=marks, sensitivity=3, **options)


def fit(fitter, kettle):
    fitter.calibrate([LIVELY], sensitivity=3, per_day=4, by="")
    return do(fitter, "apply", marked(kettle))


def calibrate_live(fitter, scores):
    do(fitter, "calibrate", seconds=len(scores), by="Ada")
    for score in scores:
        fitter.hear(score, 3)
    wait_until(lambda: not do(fitter, "show").calibrating)
    return do(fitter, "show")


def test_marks_wait_with_a_preview_until_applied_and_can_be_undone(fitter, model, kettle):
    marks = (marked(kettle), marked(kettle, "2", room="another"))
    state = do(fitter, "show", *marks)
    assert (state.waiting, state.preview.false_alerts_stopped, fitter.current()) == (1, 1, None)
    state = do(fitter, "apply", *marks, by="Ada")
    assert (state.waiting, state.applied_false, state.changed_by) == (0, 1, "Ada")
    assert not hear(model, KETTLE, fitter.current())[0]
    state = do(fitter, "undo", *marks)
    assert (state.waiting, state.can_undo, fitter.current()) == (1, False, None)


def test_if_every_mark_is_refused_nothing_is_written(fitter, model, tmp_path):
    every_row = np.linspace([-4, -4], [4, 4], 20)
    with pytest.raises(ConfigError, match="deafen"):
        do(fitter, "apply", marked_at(model, every_row, "1"))
    assert not (tmp_path / "sites").exists()


def test_a_monitor_follows_a_change_that_a_command_makes(fitter, model, kettle, tmp_path):
    assert fitter.current() is None
    do(RoomFitter(tmp_path, "room", model), "apply", marked(kettle), by="root")
    assert len(fitter.current().points)
    assert fitter.latest_change[1] == "root"


def test_a_live_calibration_saves_itself(fitter):
    state = calibrate_live(fitter, LIVELY)
    assert 2 < state.shift == fitter.current().shift <= 3.5
    assert state.changed_by == "Ada"


def test_a_live_calibration_that_hears_a_row_says_why_it_changed_nothing(fitter):
    state = calibrate_live(fitter, [*LIVELY, 10.0])
    assert (state.shift, "deafen" in state.outcome) == (0, True)


def test_a_live_calibration_shows_progress_runs_once_and_can_be_cancelled(fitter):
    do(fitter, "calibrate")
    fitter.hear(None, 3)
    assert do(fitter, "show").calibrating.heard_s == 1
    with pytest.raises(ConfigError, match="already"):
        do(fitter, "calibrate")
    assert do(fitter, "cancel").calibrating is None


def test_a_model_without_reference_rows_is_refused_before_listening(tone, tmp_path):
    with pytest.raises(ConfigError, match="no reference rows"):
        do(RoomFitter(tmp_path, "room", tone), "calibrate")


def test_a_new_model_in_the_same_space_keeps_all_and_says_so(fitter, kettle, tone_folder, tmp_path):
    before = fit(fitter, kettle)
    newer = RoomFitter(tmp_path, "room", with_reference(tone_folder, tmp_path / "new", calm_s=4))
    state = do(newer, "show", marked(kettle))
    assert (state.shift, state.applied_false, state.waiting) == (before.shift, 1, 0)
    assert "needs fitting again" in state.problem
    assert not do(newer, "reset").problem
    assert fitter.current().shift == before.shift


def test_a_shift_that_would_deafen_the_new_model_is_set_aside(
    fitter, kettle, tone_folder, tmp_path
):
    fit(fitter, kettle)
    newer = with_reference(tone_folder, tmp_path / "new", calm_s=4)
    rows = dict(np.load(newer.folder / "reference.npz"))
    np.savez(newer.folder / "reference.npz", **rows | {"sums": rows["sums"] / 4})
    state = do(RoomFitter(tmp_path, "room", newer), "show")
    assert (state.shift, "set aside" in state.problem) == (0, True)


def test_a_renamed_room_is_told_of_its_fitting_and_can_adopt_it(fitter, model, kettle, tmp_path):
    before = fit(fitter, kettle)
    assert not do(RoomFitter(tmp_path, "Hall", model, ["room"]), "show").problem
    renamed = RoomFitter(tmp_path, "Lounge", model)
    assert "made for room" in do(renamed, "show").problem
    state = do(renamed, "adopt", marked(kettle), marked(kettle, "2"), orphan="room")
    assert (state.shift, state.applied_false, state.waiting) == (before.shift, 1, 1)
    assert not state.problem
    assert not fitting_path(tmp_path, "room").exists()


def test_a_new_room_can_decline_another_rooms_fitting(fitter, model, kettle, tmp_path):
    fit(fitter, kettle)
    assert not do(RoomFitter(tmp_path, "Lounge", model), "keep").problem
    assert fitter.current().shift


def test_a_damaged_fitting_is_shown_then_set_aside(fitter, kettle, tmp_path):
    fit(fitter, kettle)
    (path := fitting_path(tmp_path, "room")).write_text("{")
    assert (fitter.current(), "damaged" in fitter.problem) == (None, True)
    assert not do(fitter, "apply", marked(kettle)).problem
    assert path.with_suffix(".damaged").read_text() == "{"


def test_a_later_releases_fitting_is_never_written_over(fitter, kettle, tmp_path):
    fit(fitter, kettle)
    (path := fitting_path(tmp_path, "room")).write_text('{"format": 9}')
    with pytest.raises(ModelError, match="later release"):
        do(fitter, "reset")
    assert path.read_text() == '{"format": 9}'
