import os
import shutil
import subprocess
import sys

import numpy as np
import opensmile
import pytest

import escalation_monitor
from escalation_tools.corpora import Clip
from escalation_tools.corpora.manifest import write_manifest
from escalation_tools.features.extraction import extract
from support.standins import buzz, record


@pytest.fixture
def clips(tmp_path):
    return [Clip(record(tmp_path / f"{n}.wav", buzz(n)), "c") for n in range(3)]


@pytest.mark.parametrize(("name", "reference"), [("compare", "ComParE_2016"), ("is13", "IS13")])
def test_features_are_those_of_opensmile(clips, tmp_path, name, reference):
    smile = opensmile.Smile(opensmile.FeatureSet[reference])
    features = extract(clips, name, cache=tmp_path, jobs=2)
    assert features.names == smile.feature_names
    expected = [smile.process_file(str(clip.path)).to_numpy()[0] for clip in clips]
    assert np.array_equal(features.matrix(clips), expected)


def test_the_cache_goes_by_content_and_settings(clips, tmp_path):
    def extracted(clips, name="compare"):
        return extract(clips, name, cache=tmp_path / "cache", jobs=1).extracted

    assert (extracted(clips[:1]), extracted(clips), extracted(clips)) == (1, 2, 0)
    assert extracted([Clip(shutil.copy(clips[0].path, tmp_path / "copy.wav"), "c")]) == 0
    assert extracted(clips[:1], "is13") == 1
    record(clips[1].path, buzz(1, seed=1))
    assert extracted(clips) == 1


def test_a_damaged_entry_is_made_again(clips, tmp_path):
    before = extract(clips[:1], "compare", cache=tmp_path).matrix(clips[:1])
    [entry] = tmp_path.rglob("*.npy")
    entry.write_bytes(entry.read_bytes()[:500])
    assert np.array_equal(extract(clips[:1], "compare", cache=tmp_path).matrix(clips[:1]), before)


def test_a_part_of_a_recording_equals_the_same_audio_alone(clips, tmp_path):
    path = record(tmp_path / "all.wav", np.concatenate([buzz(n) for n in range(3)]))
    parts = [Clip(path, "c", start=0.3 * n, end=0.3 * n + 0.3) for n in range(3)]
    features = extract(clips + parts, "compare", cache=tmp_path)
    assert np.array_equal(features.matrix(parts), features.matrix(clips))


def test_every_bad_clip_is_listed_and_the_rest_go_on(clips, tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    record(tmp_path / "short.wav", buzz(0, 0.02))
    bad = [Clip(tmp_path / name, "c") for name in ("gone.wav", "text.wav", "short.wav")]
    features = extract(bad + clips, "compare", cache=tmp_path)
    assert all(clip.path.name in features.problems[clip.key] for clip in bad)
    assert set(features.vectors) == {clip.key for clip in clips}


@pytest.mark.parametrize("edited", ["detection/frontends/smile.py", "sources/decoding.py"])
def test_the_cache_goes_by_the_code_that_fills_it(clips, tmp_path, edited):
    copy = tmp_path / "code/escalation_monitor"
    shutil.copytree(
        escalation_monitor.__path__[0], copy, ignore=shutil.ignore_patterns("models", "web")
    )
    write_manifest(tmp_path / "m.csv", clips[:1])
    command = [sys.executable, "-m", "escalation_tools", "extract", tmp_path / "m.csv"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(copy.parent), *sys.path])}

    def run():
        return subprocess.check_output([*command, "--cache", tmp_path], env=environment, text=True)

    assert "1 clips extracted" in run()
    assert "0 clips extracted" in run()
    with (copy / edited).open("a") as file:
        file.write("np.seterr(all='ignore')\n")
    assert "1 clips extracted" in run()
