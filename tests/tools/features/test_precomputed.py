from pathlib import Path

import pytest

from escalation_monitor.errors import DataError
from escalation_tools.corpora import Clip
from escalation_tools.features.precomputed import read_features
from support.standins import write_lines

CLIPS = [Clip(Path("/audio/a b.opus"), "c"), Clip(Path("/audio/c.opus"), "c")]
ARFF = """% made by openSMILE
@relation features
@attribute name string
@ATTRIBUTE 'f [1]' numeric
@attribute g numeric
@attribute class {0,1,2}

@data
'c.wav',3,4.0e+00,?
'a b.wav',1.5,-2,1"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.arff", ARFF),
        ("f.csv", "name;frameTime;f;g;label\n'a b.wav';0.0;1.5;-2;1\n'c.wav';0.0;3;4;?"),
        ("f.csv", "name;f;g;escalation\na b;1,5;-2;2\nc;3;4;0"),
        ("f.csv", "name,f,g,rating1\na b,1.5,-2,2\nc,3,4,0"),
        ("f.CSV", "name,neuron_0,neuron_1\nwav/a b.wav,1.5,-2\nwav/c.wav,3,4"),
        ("f.csv", "a b.wav,1.5,-2,1\nc.wav,3,4,0"),
        ("f.csv", "a b.wav;1,5;-2,0;1,0\nc.wav;3,0;4,0;0,0"),
    ],
)
def test_rows_are_matched_by_name_and_the_label_is_no_feature(tmp_path, name, text):
    write_lines(tmp_path / name, text)
    assert read_features(tmp_path, CLIPS, "f").matrix(CLIPS).tolist() == [[1.5, -2], [3, 4]]


def test_absent_rows_and_values_are_problems(tmp_path):
    path = write_lines(tmp_path / "f.csv", "name,f,label", "c,?,1")
    assert len(read_features(path, CLIPS, "f").problems) == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [(["c,1,0", "c.wav,2,0"], "two rows"), (["c,1"], "line 2: 2 values"), (["c,x,1"], "line 2")],
)
def test_bad_files_are_refused(tmp_path, rows, message):
    with pytest.raises(DataError, match=message):
        read_features(write_lines(tmp_path / "f.csv", "name,f,label", *rows), CLIPS, "f")


def test_one_row_is_not_given_to_two_namesakes(tmp_path):
    twins = [Clip(Path(folder, "c.wav"), "c") for folder in ("/low", "/high")]
    with pytest.raises(DataError, match="several clips are called"):
        read_features(write_lines(tmp_path / "f.csv", "name,f,label", "c,1,0"), twins, "f")
