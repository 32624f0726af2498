import csv

import numpy as np
import pytest

from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.heads.idw import distances, interpolate
from escalation_monitor.detection.model import load_model
from escalation_monitor.sources.decoding import read_file
from escalation_tools.experiments.export import choose_window
from escalation_tools.experiments.idw import postprocess
from escalation_tools.experiments.recipe import SHIPPED
from support import standins
from support.standins import buzz, tools, write_lines


@pytest.fixture(scope="module")
def levels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    own = standins.folders(folder / "own", seconds=2)
    assert tools("import", "folders", own, "-o", folder / "own.csv") == 0
    assert tools("experiment", "own", folder / "own.csv", "-o", folder) == 0
    return folder


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scores")
    # Bounded as a model is, so that the two can be compared on the wildest clips too.
    recipe = write_lines(folder / "r.toml", "bound = 3", SHIPPED["gosztolya-sspnet"].read_text())
    assert tools("experiment", recipe, standins.sspnet(folder), "-o", folder) == 0
    return folder


def test_own_recordings_become_a_model_that_alerts_on_a_row_alone(levels, tmp_path):
    assert tools("export", levels, "-o", tmp_path) == 0
    model = load_model(tmp_path)
    with Detector(model, source="room") as detector:
        calm, row = detector.push(buzz(0, 8, seed=9)), detector.push(buzz(2, 8, seed=9))
    assert model.description.views[0].window_s == 2
    assert not [message for message in calm if message.type == "alert"]
    assert [message.level for message in row if message.type == "alert"][-1] == "high"
    card = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert all(fact in card for fact in ("audEERING", "2 s", "| devel |", "| test |"))


@pytest.mark.parametrize("method", ["shepard-cc", "franke-uar", "svr-cc"])
def test_a_model_scores_clips_as_its_result_did(scores, tmp_path, method):
    assert tools("export", scores, f"is13.sspnet.{method}", "-o", tmp_path) == 0
    model = load_model(tmp_path)
    written = (scores / f"predictions/is13.sspnet.{method}/test.csv").read_text().splitlines()
    view, expected, found, means = model.views[0], [], [], []
    for row in csv.DictReader(written):
        vector = model.front_ends["is13"].extract(read_file(scores / "audiodata" / row["filename"]))
        expected.append(float(row["prediction"]))
        found.append(view.weigh(verdict := view.judge(vector))[0])
        if idw := view.idw:
            weighting = {"power": idw.settings.power, "radius": idw.settings.radius}
            means += [*interpolate(distances(verdict.place, idw.points), idw.scores, **weighting)]
    if idw := view.idw:
        # A model's rescaling is fixed, and the paper's depends on the set: swap one for the other.
        settings = idw.settings
        assert found == pytest.approx(
            np.clip(settings.gain * np.array(means) + settings.offset, -8.5, 8), abs=1e-3
        )
        found = postprocess(np.array(means), idw.scores)
    assert found == pytest.approx(expected, abs=0.101 if idw else 0.01)


def test_a_result_on_precomputed_features_needs_its_front_end_named(levels, tmp_path, capsys):
    tools("extract", levels / "own.csv", "-o", tmp_path / "f.csv")
    features = "--features", tmp_path / "f.csv"
    tools("experiment", "lefter", levels / "own.csv", *features, "-o", tmp_path)
    assert tools("export", tmp_path, "-o", tmp_path / "model") == 1
    assert "--front-end" in capsys.readouterr().err
    assert tools("export", tmp_path, "-o", tmp_path / "model", "--front-end", "compare") == 0


def test_a_two_level_deepspectrum_model_carries_its_network(tmp_path):
    own = standins.folders(tmp_path / "own", speakers=2, seconds=1, levels=("low", "high"))
    tools("experiment", "lefter", own, "--features", "deepspectrum", "-o", tmp_path)
    assert tools("export", tmp_path, "-o", tmp_path / "model") == 0
    with Detector(load_model(tmp_path / "model"), source="room") as detector:
        heard = [detector.push(buzz(heat, 1))[-1] for heat in (0, 2)]
    assert [reading.heads["deepspectrum"]["svm"] for reading in heard] == ["low", "high"]


def test_a_model_of_utterances_is_refused_30_s_windows(levels, tmp_path, capsys):
    assert tools("export", levels, "--window", 30, "-o", tmp_path / "model") == 1
    assert "last about 2.0 s" in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_the_window_follows_the_clips():
    assert [choose_window(lengths, None) for lengths in ([0.4], [2, 2.7, 9], [30])] == [1, 3, 30]


def test_an_unknown_result_points_to_the_list(levels, tmp_path, capsys):
    assert tools("export", levels, "best", "-o", tmp_path) == 1
    assert tools("export", levels, "--list") == 0
    said = capsys.readouterr()
    assert "--list" in said.err
    assert "compare.own.svm-upsampled" in said.out
