import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from escalation_monitor import Alert, Detector, EscalationError, Reading, Status, analyze, api
from escalation_monitor.commands.cli import main
from escalation_monitor.detection.audio import RATE
from support.voices import hum, shriek, tone_model

PROJECT = Path(__file__).parents[2]
INCIDENT = np.concatenate([hum(2), shriek(4), hum(7), shriek(3.5)])
EXAMPLES = [
    pytest.param(code, id=f"{page} {number}")
    for page in ("README.md", "docs/analyze.md")
    for number, code in enumerate(
        re.findall(r"(?s)```python\n(.*?)```", (PROJECT / page).read_text())
    )
]


def recorded(rate, channels=1):
    samples = (soxr.resample(INCIDENT, RATE, rate) * 32767).astype(np.int16)
    turn = np.arange(len(samples)) // rate % 2
    return (
        samples
        if channels == 1
        else np.column_stack([samples * turn, samples * (1 - turn)]).astype(np.int16)
    )


def pushed(model, chunks, **options):
    with Detector(model=model, **options) as detector:
        return [message for chunk in chunks for message in detector.push(chunk)] + detector.finish()


def test_analyze_gives_what_the_command_prints(tone_folder, tmp_path, capsys):
    soundfile.write(path := tmp_path / "call.wav", recorded(8000, 2), 8000)
    main(["analyze", "--model", str(tone_folder), "--format", "jsonl", str(path)])
    lines = capsys.readouterr().out.splitlines()
    messages = list(analyze(path, model=tone_folder))
    assert json.loads(msgspec.json.encode(messages)) == list(map(json.loads, lines))
    assert [each.event for each in messages if isinstance(each, Alert)].count("end") == 2
    with path.open("rb") as file:
        assert [each.t for each in analyze(file, model=tone_folder)] == [
            each.t for each in messages
        ]


@settings(max_examples=8)
@given(
    st.sampled_from([(8000, 1), (16000, 1), (44100, 2)]),
    st.sampled_from([0.02, 0.37, 1, 99]),
    st.sampled_from([np.int16, np.float32, np.float64]),
)
def test_push_gives_a_files_messages_however_it_is_cut(
    tone_folder, tmp_path_factory, form, chunk_s, dtype
):
    (rate, _), samples = form, recorded(*form)
    soundfile.write(path := tmp_path_factory.mktemp("push") / "a.wav", samples, rate)
    wanted = [
        each
        for each in analyze(path, model=tone_folder)
        if getattr(each, "state", "") != "finished"
    ]
    samples = samples if dtype is np.int16 else samples.astype(dtype) / 32768
    chunks = np.split(samples, range(0, len(samples), round(chunk_s * rate)))
    assert pushed(tone_folder, chunks, rate=rate, source=str(path)) == wanted


@pytest.mark.parametrize(("rate", "channels"), [(16000, 1), (8000, 1), (48000, 2)])
def test_a_reading_comes_promptly_and_the_buffer_may_be_used_again(tone_folder, rate, channels):
    samples = recorded(rate, channels)[: 4 * rate]
    buffer, messages = samples[: rate // 50].copy(), []
    with Detector(tone_folder, rate=rate) as detector:
        for number, chunk in enumerate(np.split(samples, 200), 1):
            buffer[:] = chunk
            messages += detector.push(buffer)
            assert sum(isinstance(each, Reading) for each in messages) >= (number - 10) // 50
        assert messages + detector.finish() == pushed(tone_folder, [samples], rate=rate)


def test_detectors_on_threads_share_one_model_and_do_not_disturb_each_other(tmp_path, monkeypatch):
    model, loads = tone_model(tmp_path / "model"), []
    load = api.load_model
    monkeypatch.setattr(api, "load_model", lambda name: loads.append(name) or load(name))
    calls = [np.array_split(np.roll(INCIDENT, shift * RATE), 50) for shift in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda chunks: pushed(model, chunks), calls))
    assert together == [pushed(model, chunks) for chunks in calls]
    assert len(loads) == 1


@pytest.mark.parametrize(
    ("options", "chunks", "cause"),
    [
        ({"rate": 16}, [], "rate .* not 16"),
        ({"rate": "8000"}, [], "rate .* not '8000'"),
        ({"rate": 8000.5}, [], "rate .* not 8000.5"),
        ({"sensitivity": 0}, [], "sensitivity .* not 0"),
        ({"channel": 2}, [hum(1)], "channel 2"),
        ({}, [b"\0\0"], "type .* not bytes"),
        ({}, [[0.0]], "type .* not list"),
        ({}, [hum(1), np.zeros(9, np.int32)], "dtype .* not int32"),
        ({}, [np.zeros((2, 16000))], r"shape .* not \(2, 16000\)"),
        ({}, [hum(1), np.zeros(())], r"shape .* not \(\)"),
        ({}, [hum(1), np.zeros((9, 2))], r"shape is \(9, 2\)"),
        ({}, [hum(1) * 32768], "full scale at 1"),
    ],
)
def test_what_is_wrong_is_named(tone_folder, options, chunks, cause):
    with pytest.raises(EscalationError, match=cause):
        pushed(tone_folder, chunks, **options)


def test_values_that_are_not_finite_are_a_fault_and_never_calm(tone_folder):
    fault, reading = pushed(tone_folder, [np.full(RATE, np.nan)])
    assert isinstance(fault, Status) and (fault.state, reading.level) == ("fault", None)


def test_a_finished_detector_takes_no_more(tone_folder):
    detector = Detector(tone_folder)
    detector.finish()
    with pytest.raises(ValueError, match="has finished"):
        detector.push(hum(1))


def test_analyze_refuses_an_array_at_once_and_names_a_missing_file(tone_folder):
    with pytest.raises(TypeError, match=r"Detector\.push"):
        analyze(hum(1), model=tone_folder)
    with pytest.raises(EscalationError, match=r"absent\.wav: No such file"):
        list(analyze("absent.wav", model=tone_folder))


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, escalation_monitor; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "av", "onnxruntime", "msgspec"} & set(loaded)


@pytest.mark.parametrize("code", EXAMPLES)
def test_the_manuals_examples_run(code, tone_folder, tmp_path, monkeypatch, capsys):
    """With the tone model as `open`, so that they have alerts to print."""
    soundfile.write(tmp_path / "call.wav", recorded(8000), 8000)
    monkeypatch.chdir(tmp_path)
    shared = api.shared_model
    monkeypatch.setattr(api, "shared_model", lambda name: shared(name) and shared(tone_folder))
    exec(code, {})
    assert "start" in capsys.readouterr().out
