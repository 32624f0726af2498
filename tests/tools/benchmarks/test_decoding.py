import argparse

import soundfile

from escalation_monitor.detection.audio import RATE
from escalation_tools.benchmarks import decoding
from support.programs import find_program
from support.voices import hum


def test_it_measures_each_kind_short_and_long(capsys, tmp_path, tone_folder):
    find_program("ffmpeg")
    soundfile.write(tmp_path / "talk.wav", hum(2), RATE)
    decoding.add_arguments(parser := argparse.ArgumentParser())
    options = ["--model", str(tone_folder), "--seconds", "2", "--hours", "0.002", "--runs", "1"]
    assert decoding.main(parser.parse_args([str(tmp_path / "talk.wav"), *options])) == 0
    out = capsys.readouterr().out
    assert out.count(" MB |") == 2 * len(decoding.KINDS)
    assert "`push` in chunks of 20 ms" in out
