import msgspec
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from escalation_monitor.detection.adjustment import Adjustment, Evidence
from escalation_monitor.detection.model import SHIPPED, load_model
from escalation_monitor.fitting.loading import empty_fitting
from escalation_monitor.fitting.marks import plan_marks, undo_marks
from escalation_monitor.fitting.reference import Reference
from support.fittings import KETTLE, hear, marked, marked_at
from support.voices import shriek


def plan(model, alerts, fitting=None):
    return plan_marks(model, fitting or empty_fitting(model), alerts, 3)


def kept_share(model, fitting):
    reference = Reference(model, 3)
    return reference.caught(fitting).sum() / reference.caught_unmarked().sum()


def reference_rows(model):
    rows = np.load(model.folder / "reference.npz")["places"].astype(np.float32)
    return [row[np.isfinite(row[:, 0])] for row in rows]


def test_a_false_alert_stops_and_other_alerts_go_on(model, kettle):
    fitting, preview = plan(model, [marked(kettle)])
    assert not hear(model, KETTLE, Adjustment(fitting, model))[0]
    assert hear(model, shriek(6), Adjustment(fitting, model))[0]
    assert preview.summary.startswith("1 false alert stopped")


def test_a_real_mark_raises_the_score_nearby(model, kettle):
    adjustment = Adjustment(plan(model, [marked(kettle, mark="real")])[0], model)
    assert adjustment.adjust(np.array([[-3.0, -3.0]]), adjustment.points[:1]).tolist() == [[3, 3]]


@pytest.mark.parametrize("name", SHIPPED)
def test_two_false_marks_cost_no_more_than_a_twentieth_of_the_rows(name):
    model = load_model(name)
    # Sounds with the spread of rows, in a room unlike any that the model knows.
    alerts = [marked_at(model, row + 2, str(i)) for i, row in enumerate(reference_rows(model)[:2])]
    fitting, preview = plan(model, alerts)
    assert preview.false_alerts_stopped == 2
    assert kept_share(model, fitting) >= 0.95
    assert preview.reference_lost <= preview.reference_rows / 20

    # With no reach, as the first release applied them, they wait to be judged again.
    for mark in fitting.marks:
        mark.reach = None
    assert kept_share(model, fitting) < 0.95
    assert kept_share(model, plan(model, alerts, fitting)[0]) >= 0.95


def test_a_mark_that_reaches_too_far_is_narrowed(model):
    aside = 0.9 * Reference(model, 3).spacing / np.sqrt(2)
    beside_the_rows = np.linspace([-4, -4], [4, 4], 12)[:, None] + [
        [aside, -aside],
        [-aside, aside],
    ]
    fitting, preview = plan(model, [marked_at(model, beside_the_rows.reshape(-1, 2), "1")])
    assert (preview.narrowed, preview.refused) == (1, [])
    assert kept_share(model, fitting) >= 0.95


def test_a_mark_that_no_reach_makes_safe_is_refused_alone(model, kettle):
    every_row = np.concatenate(reference_rows(model))[::6]
    alerts = [marked_at(model, every_row, "bad"), marked(kettle, "good")]
    fitting, preview = plan(model, alerts)
    assert [mark.alert for mark in fitting.in_force] == ["good"]
    assert [refusal.id for refusal in preview.refused] == ["bad"]


def test_evidence_that_is_old_or_from_another_space_is_not_used(model, kettle):
    points = msgspec.msgpack.decode(kettle, type=Evidence).points
    foreign = msgspec.msgpack.encode(Evidence("another", points))
    alerts = [marked(kettle, "1", days_ago=31), marked(foreign, "2"), marked(None, "3")]
    assert plan(model, alerts) == (empty_fitting(model), None)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(
    st.lists(st.dictionaries(st.integers(-2, 2), st.sampled_from(["real", "false"])), max_size=4)
)
def test_any_marks_stay_affordable_and_each_apply_can_be_undone(model, rounds):
    fittings = [empty_fitting(model)]
    for marks in rounds:
        alerts = [marked_at(model, [[x / 2, x / 2]], str(x), mark) for x, mark in marks.items()]
        fitting = plan(model, alerts, fittings[-1])[0]
        assert kept_share(model, fitting) >= 0.95
        fittings += [fitting] * (fitting != fittings[-1])
    while len(fittings) > 1:
        assert undo_marks(fittings.pop()) == fittings[-1]
