import csv
from collections import Counter

import pytest

from escalation_monitor.errors import DataError
from escalation_tools.corpora import read_corpus
from support import standins


def test_the_real_sspnet_labels_give_the_official_split(corpora):
    folder = corpora / "layouts/sspnet"
    clips = read_corpus("sspnet", folder)
    expected = dict(csv.reader((folder / "expected_split.csv").read_text().splitlines()))
    assert Counter(c.partition for c in clips) == {"train": 793, "devel": 240, "test": 397}
    assert all(clip.partition == expected[clip.path.name[:8]] for clip in clips)
    assert [clip.level for clip in clips if clip.score == 0] == ["high"] * 9


def test_sspnet_scores_may_have_a_header(tmp_path):
    plain = read_corpus("sspnet", standins.sspnet(tmp_path))
    scores = tmp_path / "conflictlevel.csv"
    scores.write_text("Name,Value\n" + scores.read_text())
    assert read_corpus("sspnet", tmp_path) == plain
    assert (len(plain), plain[0].speaker, plain[0].score) == (30, "spk_1+spk_50", -8.5)


def test_compare2021_numbers_are_levels_and_test_labels_may_be_withheld(tmp_path):
    clips = read_corpus("compare2021", standins.compare2021(tmp_path))
    assert [clip.level for clip in clips[:3]] == ["low", "medium", "high"]
    assert [clip.level for clip in clips if clip.partition == "test"] == [""] * 9
    (tmp_path / "dist/lab/test.csv").unlink()
    assert read_corpus("compare2021", tmp_path) == clips


def test_compare2021_refuses_other_labels(tmp_path):
    standins.write_lines(tmp_path / "lab/train.csv", "filename,label", "a.wav,3")
    with pytest.raises(DataError, match="line 2: the label must be 0, 1, 2"):
        read_corpus("compare2021", tmp_path)
