import numpy as np

from escalation_monitor.detection.description import FusionSettings
from escalation_tools.benchmarks.scenes import Scene, Stage
from escalation_tools.benchmarks.scorecard import Card, Search


def bump(second, heat, harshness=10):
    """Tracks that are calm but for one second, counted from 1."""
    tracks = np.full((120, 2), -10.0)
    tracks[second - 1] = heat, harshness
    return tracks


def test_an_alert_is_a_catch_late_or_false_by_when_it_starts():
    card = Card()
    for second in (49, 53, 75, 76, 100, 101):
        card.add(Scene("anger", 50, 70, "tess"), bump(second, 1).min(axis=1), FusionSettings())
    assert (card.shouted_delays, card.false.total(), card.seconds.total()) == ([3, 25], 2, 6 * 70)


def test_the_search_passes_rows_and_holds_back_calm_and_cheer():
    scenes = [Scene(kind, 50, 70, "a") for kind in ("anger", "calm", "cheerful")]
    search = Search(scenes, [bump(60, 3, 4), bump(60, 2), bump(60, 9, 3)])
    heat, harshness = search.best([True] * 3, 0, {"cheerful": 0})
    assert 2 < heat <= 3 < harshness <= 4
    assert search.best([True, False, False], 0, {"cheerful": 0})[0] < 2


def test_scenes_are_seeded(corpora):
    (scene, track), (_, again) = (Stage(corpora / "eval", 5).scene("anger", 2) for _ in range(2))
    assert np.array_equal(track, again)
    assert (scene.source, len(track)) == ("ravdess", 120 * 16_000)
