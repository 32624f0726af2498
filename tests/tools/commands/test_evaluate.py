import csv
import json
import re

import numpy as np
import pytest

from support.standins import record, tools, write_lines
from support.voices import hum, shriek


@pytest.fixture
def evaluate(tmp_path, tone_folder):
    """On a catch, a false alert, a miss beside a false alert, and an alert that is already open."""
    loud = np.concatenate([hum(2), shriek(8)])
    for name, samples, labels in (
        ("a/row", loud, "2\t6\trow\n"),
        ("b/row", loud, "8\t10\trow\n"),
        ("kettle <b>", loud, ""),
        ("worst", np.concatenate([loud, hum(14)]), "21\t23\trow\n"),
    ):
        record(tmp_path / f"{name}.wav", samples)
        (tmp_path / f"{name}.txt").write_text(labels)
    return lambda: tools("evaluate", tmp_path, "--model", tone_folder, "-o", tmp_path / "out")


def test_each_error_can_be_found(tmp_path, evaluate):
    assert evaluate() == 0
    out = tmp_path / "out"
    usual = json.loads((out / "figures.json").read_text())["sensitivities"][2]
    assert [usual[name] for name in ("rows", "false_alerts", "already_open")] == [3, 2, 1]
    events = list(csv.DictReader((out / "events.csv").read_text().splitlines()))
    shown = [
        (e["file"].removeprefix(f"{tmp_path}/"), e["start"], e["outcome"], e["delay"])
        for e in events
    ]
    assert shown == [
        ("a/row.wav", "2", "caught", "2"),
        ("b/row.wav", "8", "caught", "0"),
        ("kettle <b>.wav", "4", "false", ""),
        ("worst.wav", "4", "false", ""),
        ("worst.wav", "21", "missed", ""),
    ]
    assert [float(event["peak"]) > 0 for event in events] == [True] * 4 + [False]
    assert (
        out / "alerts/a/row.wav.alerts.txt"
    ).read_text() == "4.000000\t10.000000\tcaught (high)\n"
    assert "\tfalse" in (out / "alerts/worst.alerts.txt").read_text()
    page = (out / "report.html").read_text(encoding="utf-8")
    names = re.findall(rf"<h3>{tmp_path}/(.*)\.wav</h3>", page)
    assert names == ["worst", "kettle &lt;b&gt;", "a/row", "b/row"]
    assert page.count("<svg") == 4
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_recording_that_cannot_be_heard_is_named_and_fails_the_run(tmp_path, evaluate, capsys):
    (tmp_path / "worst.wav").write_text("not audio")
    assert evaluate() == 1
    assert "worst.wav" in capsys.readouterr().err
    assert "Left out" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_other_peoples_files_are_not_replaced(tmp_path, evaluate, capsys):
    write_lines(tmp_path / "out/events.csv", "mine")
    assert evaluate() == 1
    assert "events.csv is in the way" in capsys.readouterr().err
