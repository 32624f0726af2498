import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from escalation_monitor.detection.audio import RATE
from support.voices import hum, shriek

INCIDENT = np.concatenate([hum(2), shriek(4), hum(7)])


@pytest.fixture
def analyze(tone_folder, tmp_path):
    soundfile.write(tmp_path / "row.wav", INCIDENT, RATE)
    soundfile.write(tmp_path / "=calm.flac", hum(3), RATE)

    def run(*arguments):
        command = [sys.executable, "-m", "escalation_monitor", "analyze", "--model", tone_folder]
        return subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)

    return run


def test_the_table_lists_each_alert(analyze):
    lines = analyze("row.wav", "=calm.flac").stdout.splitlines()
    assert lines[0] == "row.wav: 1 alert in 0:13"
    assert lines[2].split()[:3] == ["0:04", "0:10", "high"]
    assert lines[3].startswith("=calm.flac: no alerts in 0:03")


def test_each_file_starts_afresh_and_keeps_its_name(analyze):
    output = analyze("--format", "jsonl", "row.wav", "./row.wav").stdout
    messages = [json.loads(line) for line in output.splitlines()]
    first, second = (
        [(m["t"], m.get("score")) for m in messages if m["source"] == name]
        for name in ("row.wav", "./row.wav")
    )
    assert first == second != []
    assert len({m["id"] for m in messages if m["type"] == "alert"}) == 2


def test_csv_is_safe_in_a_spreadsheet(analyze):
    rows = list(csv.DictReader(analyze("--format", "csv", "=calm.flac").stdout.splitlines()))
    assert {row["source"] for row in rows} == {"'=calm.flac"}
    assert [float(row["score"]) for row in rows if row["type"] == "reading"] == [-10] * 3


def test_bad_files_get_a_line_each_and_the_rest_are_analysed(analyze, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("minutes of the meeting")
    soundfile.write(tmp_path / "nan.wav", np.full(2 * RATE, np.nan), RATE, "FLOAT")
    soundfile.write(tmp_path / "brief.wav", hum(0.5), RATE)
    bad = ["empty.wav", "text.mp3", "nan.wav", "brief.wav", "absent.wav", "."]
    result = analyze(*bad, "row.wav")
    assert result.returncode == 1
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == bad
    assert "row.wav: 1 alert" in result.stdout


@pytest.mark.parametrize("name", ["cut.wav", "cut.flac"])
def test_a_truncated_file_is_heard_as_far_as_it_goes(analyze, tmp_path, name):
    soundfile.write(tmp_path / name, shriek(10), RATE)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 2 // 3])
    result = analyze(name)
    assert f"{name}: 1 alert in 0:06" in result.stdout
    assert "Traceback" not in result.stderr
