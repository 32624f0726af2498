import numpy as np
from matplotlib.figure import Figure

from escalation_monitor.commands.timeline import COLUMNS, draw


def test_one_loud_second_in_a_week_is_drawn_and_the_drawing_stays_small():
    scores = [-10.0] * 7 * 86_400
    scores[300_000], scores[:86_400] = 9.5, [None] * 86_400
    axes = Figure().add_subplot()
    draw(axes, scores, [(300_000, 300_001)])
    curve, unheard, _ = (
        np.concatenate([path.vertices for path in each.get_paths()]) for each in axes.collections
    )
    assert curve[:, 1].max() == 9.5
    assert len(curve) < 5 * COLUMNS
    assert abs(unheard[:, 0].max() - 86_400) < len(scores) / COLUMNS
