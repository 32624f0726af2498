import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

from escalation_monitor.commands.cli import main
from escalation_monitor.detection.audio import RATE
from support.voices import hiss, hum, shriek

COMMAND = (sys.executable, "-m", "escalation_monitor", "analyze", "--model")
INCIDENT = np.concatenate([hum(2), shriek(4), hum(7)])


@pytest.fixture
def analyze(tone_folder, tmp_path):
    soundfile.write(tmp_path / "row.wav", INCIDENT, RATE)
    soundfile.write(tmp_path / "=calm.flac", hum(3), RATE)

    def run(*arguments, stdin=None):
        command = [*COMMAND, tone_folder, *arguments]
        return subprocess.run(command, cwd=tmp_path, stdin=stdin, capture_output=True, text=True)

    return run


@pytest.fixture
def printed(analyze, tone_folder, tmp_path, monkeypatch, capsys):
    """The same in this process, which is quicker: the exit status, lines and complaints."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["analyze", "--model", str(tone_folder), *arguments])
        output = capsys.readouterr()
        return status, output.out.splitlines(), output.err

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


def test_every_warning_in_the_json_is_in_the_table(printed, tmp_path):
    sound = np.concatenate([hum(2), (30 * hum(2)).clip(-1, 1), np.zeros(90 * RATE)])
    soundfile.write(tmp_path / "a.mp3", np.column_stack([0 * sound, sound]), RATE)
    content = (tmp_path / "a.mp3").read_bytes()
    (tmp_path / "a.mp3").write_bytes(content[:-20_000] + bytes(2000) + content[-18_000:])
    _, lines, _ = printed("a.mp3", "--format", "jsonl")
    reasons = {each["reason"] for each in map(json.loads, lines) if each["type"] == "status"} - {""}
    status, table, _ = printed("a.mp3")
    assert status == 0
    assert {line.removeprefix("  note: ") for line in table if "note:" in line} == reasons
    for words in ("clipping", "flat", "s lost, the first of it at", "channel 2 of 2"):
        assert any(words in reason for reason in reasons)


def test_each_channel_gives_what_it_would_alone(printed, tmp_path):
    soundfile.write(tmp_path / "call.wav", np.column_stack([hum(13), INCIDENT]), RATE)
    _, each, _ = printed("call.wav", "--channel", "each")
    alone = [line for n in "12" for line in printed("call.wav", "--channel", n)[1]]
    assert each[0].startswith("call.wav (channel 1): no alerts")
    assert [line.split(": ")[-1] for line in each] == [line.split(": ")[-1] for line in alone]


def test_a_row_with_each_party_on_a_channel_is_one_alert(printed, tmp_path):
    """Each leg is digitally silent while the other party speaks."""
    row = np.concatenate([shriek(24), hum(8)])
    turn = np.arange(len(row)) // (6 * RATE) % 2
    soundfile.write(tmp_path / "call.wav", np.column_stack([row * turn, row * (1 - turn)]), RATE)
    soundfile.write(tmp_path / "mix.wav", row, RATE)
    _, call, _ = printed("call.wav")
    assert call[1:] == [*printed("mix.wav")[1][1:], "  note: heard on channels 1 and 2 of 2"]
    assert call[0] == "call.wav: 1 alert in 0:32"


def test_a_gate_or_a_silent_leg_neither_ends_an_alert_nor_splits_it(printed, tmp_path):
    silence = np.zeros(8 * RATE)
    leg = np.concatenate([shriek(4), silence, shriek(4), silence, shriek(4), hum(8)])
    soundfile.write(tmp_path / "leg.wav", leg, RATE)
    messages = map(json.loads, printed("leg.wav", "--format", "jsonl")[1])
    [end] = (each for each in messages if each.get("event") == "end")
    assert end["reason"] == "calm" and end["t"] > 28


def test_standard_input_is_told_as_it_is_decided(tone_folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, tone_folder, "-", "--format", "jsonl"], **pipes) as process:
        process.stdin.write((shriek(4) * 32767).astype("<i2").tobytes())
        process.stdin.flush()
        messages = map(json.loads, process.stdout)
        assert next(each for each in messages if each["type"] == "alert")["event"] == "start"
        process.stdin.close()
        *_, end, guess = messages
    assert (process.returncode, end["reason"], end["source"]) == (0, "finished", "-")
    assert "read as raw s16le at 16000 Hz" in guess["reason"]


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ({"format": "WAV"}, []),
        ({"format": "RAW", "subtype": "ULAW"}, ["--pcm=mulaw", "--rate=16000"]),
    ],
)
def test_standard_input_gives_the_table_of_a_file(analyze, tmp_path, form, options):
    soundfile.write(tmp_path / "piped", INCIDENT, RATE, **form)
    with (tmp_path / "piped").open("rb") as file:
        lines = analyze("-", *options, stdin=file).stdout.splitlines()
    assert "ALERT start" in lines[1]
    assert (lines[-3], lines[-1].split()[:3]) == ("-: 1 alert in 0:13", ["0:04", "0:10", "high"])


def test_audacity_labels_are_the_alerts(printed):
    status, [label], _ = printed("row.wav", "--format", "audacity")
    start, end, text = label.split("\t")
    assert (status, float(start), float(end), text.split()[0]) == (0, 4, 10, "high")
    status, labels, complaint = printed("row.wav", "row.wav", "--format", "audacity")
    assert (status, labels) == (1, []) and "one recording" in complaint


def test_a_plot_shows_the_alert(printed, tmp_path):
    def red_share(name):
        assert printed(name, "--plot", "a.png")[0] == 0
        picture = imread(tmp_path / "a.png")
        return (picture[..., 0] - picture[..., 2] > 0.1).any(axis=0).mean()

    soundfile.write(tmp_path / "$^ 病棟$.wav", hiss(13), RATE)
    assert red_share("row.wav") == pytest.approx(6 / 13, abs=0.08)
    assert red_share("$^ 病棟$.wav") == 0


def test_a_plot_that_cannot_be_made_is_refused_before_the_work(printed, monkeypatch):
    for name, cause in (("row.wav", "must end in .png"), ("absent/a.png", "no folder absent")):
        status, lines, complaint = printed("row.wav", "--plot", name)
        assert (status, lines) == (1, []) and cause in complaint
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert '".[plot]"' in printed("row.wav", "--plot", "a.png")[2]
