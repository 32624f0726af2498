"""Models from a user's clips, by `build` and by `export`. EmoDB stands in for those clips."""

import numpy as np
import pytest

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import load_model
from escalation_monitor.errors import DataError
from escalation_monitor.sources.decoding import read_file
from escalation_tools.commands.export import choose_window
from support import standins
from support.standins import tools, write_lines
from support.voices import calm_then_row, hiss

FEW = "--streams", 24


@pytest.fixture(scope="module")
def own(corpora, tmp_path_factory):
    """Six speakers, with no cheer, rooms, noises or music."""
    folder = tmp_path_factory.mktemp("own")
    for path in (corpora / "train/emodb").rglob("*.opus"):
        level = {"W": "high", "N": "low"}.get(path.stem[5])
        if level and path.stem[:2] < "13" and path.stem[2] == "a":
            (place := folder / "clips" / level / path.stem[:2]).mkdir(parents=True, exist_ok=True)
            (place / path.name).symlink_to(path)
    assert tools("import", "folders", folder / "clips", "-o", folder / "own.csv") == 0
    return folder


@pytest.fixture(scope="module")
def buzzes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("buzzes")
    clips = standins.folders(folder / "own", seconds=1)
    assert tools("import", "folders", clips, "-o", folder / "own.csv") == 0
    assert tools("experiment", "lefter", folder / "own.csv", "-o", folder) == 0
    return folder


def check_it_alerts_on_a_row_alone(folder, corpora):
    model = load_model(folder)
    music = np.resize(read_file(sorted((corpora / "eval/music").iterdir())[0]), 20 * RATE)
    with Detector(model, source="room") as detector:
        heard = detector.push(np.concatenate([music + hiss(20), calm_then_row(corpora, after_s=0)]))
    [start] = [each.t for each in heard if each.type == "alert" and each.event == "start"]
    assert start > 28
    assert model.views[-1].weights.any()
    return model, (folder / "README.md").read_text(encoding="utf-8")


def test_a_manifest_becomes_a_model_that_needs_no_other_folder(own, corpora, tmp_path):
    assert tools("build", own / "own.csv", "-o", tmp_path / "m", *FEW, "--cache", own) == 0
    model, card = check_it_alerts_on_a_row_alone(tmp_path / "m", corpora)
    assert {path.parent for path in model.files.values()} == {tmp_path / "m"}
    assert "audEERING" not in card and "your clips" in card


def test_so_does_an_experiment_with_its_own_features(own, corpora, tmp_path):
    assert tools("experiment", "lefter", own / "own.csv", "-o", tmp_path) == 0
    assert tools("export", tmp_path, "-o", tmp_path / "m", *FEW, "--cache", own) == 0
    model, card = check_it_alerts_on_a_row_alone(tmp_path / "m", corpora)
    assert model.description.views[-1].name == "own-compare-2s"
    assert "audEERING" in card


def test_one_speaker_is_too_few(buzzes, tmp_path, capsys):
    rows = [
        f"{next((buzzes / 'own' / level).rglob('*.wav'))},a,{level}" for level in ("low", "high")
    ]
    sheet = write_lines(tmp_path / "one.csv", "path,speaker,level", *rows)
    assert tools("build", sheet, "-o", tmp_path / "m") == 1
    assert "two speakers" in capsys.readouterr().err
    assert not (tmp_path / "m").exists()


def test_a_folder_of_other_files_is_left_alone(buzzes, capsys):
    assert tools("export", buzzes, "-o", buzzes) == 1
    assert "holds other files" in capsys.readouterr().err


def test_a_result_on_precomputed_features_needs_its_front_end_named(buzzes, tmp_path, capsys):
    tools("extract", buzzes / "own.csv", "-o", tmp_path / "f.csv")
    features = "--features", tmp_path / "f.csv"
    tools("experiment", "lefter", buzzes / "own.csv", *features, "-o", tmp_path)
    assert tools("export", tmp_path, "-o", tmp_path / "model") == 1
    assert "--front-end" in capsys.readouterr().err


def test_the_window_follows_the_clips():
    assert [choose_window(lengths, None) for lengths in ([0.4], [2, 2.7, 9], [90])] == [1, 3, 30]
    with pytest.raises(DataError, match="30 s at most"):
        choose_window([2], 31)


def test_an_unknown_result_points_to_the_list(buzzes, tmp_path, capsys):
    assert tools("export", buzzes, "best", "-o", tmp_path) == 1
    assert tools("export", buzzes, "--list") == 0
    said = capsys.readouterr()
    assert "--list" in said.err
    assert "compare.own.svm-upsampled" in said.out
