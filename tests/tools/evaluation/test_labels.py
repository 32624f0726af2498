import json

import numpy as np
import pytest
import soundfile

from escalation_monitor.detection.audio import RATE
from escalation_monitor.errors import DataError
from escalation_tools.cli import main
from escalation_tools.evaluation.labels import beside, from_sheet
from support.voices import hum, shriek


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "2.500000\t70.000000\trow\n\\\t100.0\t900.0\n80\t90\tcalm\n"),
        ("A.TXT", "2,5\t40,0\t\r\n30,0\t70,0\tRow\r\n"),
        ("a.csv", "\ufeffTuesday\n\nStart;End;Label\n0:02,5;1:10;HIGH\n"),
        ("a.wav.csv", "end,start\n70,2.5\n"),
    ],
)
def test_labels_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert beside(tmp_path / "a.wav", []) == [(2.5, 70)]


@pytest.mark.parametrize(
    ("text", "cause"), [("1\t2\tlaughter\n", "--row-label"), ("5\t5\trow\n", "a later end")]
)
def test_doubtful_labels_are_refused(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(DataError, match=f"line 1: .*{cause}"):
        beside(tmp_path / "a.wav", [])


def test_no_label_file_is_not_taken_for_no_rows(tmp_path):
    with pytest.raises(DataError, match="has no labels"):
        beside(tmp_path / "a.wav", [])


def test_one_sheet_for_many_recordings(tmp_path):
    (tmp_path / "all.csv").write_text("file,start,end,label\nB,1,2,Streit\nB,5,6,Lachen\n")
    recordings = [tmp_path / "a.wav", tmp_path / "b.wav"]
    assert from_sheet(tmp_path / "all.csv", recordings, ["streit"]) == [[], [(1, 2)]]
    with pytest.raises(DataError, match="'B' names 0"):
        from_sheet(tmp_path / "all.csv", recordings[:1], [])


def test_evaluate_counts_a_catch_and_a_false_alert(tmp_path, tone_folder):
    for name, labels in (("row", "2\t6\trow\n"), ("kettle", "")):
        soundfile.write(tmp_path / f"{name}.wav", np.concatenate([hum(2), shriek(4)]), RATE)
        (tmp_path / f"{name}.txt").write_text(labels)
    out = tmp_path / "out"
    assert main(["evaluate", str(tmp_path), "--model", str(tone_folder), "-o", str(out)]) == 0
    usual = json.loads((out / "figures.json").read_text())["sensitivities"][2]
    assert (usual["caught"], usual["false_alerts"], usual["median_delay_s"]) == (1, 1, 2)
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")
