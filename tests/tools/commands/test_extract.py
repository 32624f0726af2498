import numpy as np

from escalation_tools.corpora.manifest import read_manifest
from escalation_tools.features.extraction import extract
from escalation_tools.features.precomputed import read_features
from support.standins import buzz, record, tools, write_lines


def test_written_features_load_as_precomputed(tmp_path, feature_cache):
    record(tmp_path / "a.wav", buzz(0, 1))
    sheet = write_lines(tmp_path / "m.csv", "path,start,end", "a.wav,0,0.4", "a.wav,0.5,")
    assert tools("extract", sheet, "-o", tmp_path / "f.csv") == 0
    clips = read_manifest(sheet)
    cached = extract(clips, "compare", cache=feature_cache)
    loaded = read_features(tmp_path / "f.csv", clips, "f")
    assert (cached.extracted, loaded.names) == (0, cached.names)
    assert np.array_equal(loaded.matrix(clips), cached.matrix(clips))


def test_a_missing_clip_is_named_and_fails_the_command(tmp_path, capsys):
    assert tools("extract", write_lines(tmp_path / "m.csv", "path", "gone.wav")) == 1
    assert "gone.wav: No such file" in capsys.readouterr().err
