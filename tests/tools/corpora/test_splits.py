from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora import Clip
from escalation_tools.corpora.splits import check_partitions, deal_folds, split, subset


def clips_of(rows):
    return [Clip(Path(f"{n}.wav"), "c", who, level=level) for n, (who, level) in enumerate(rows)]


casts = st.sets(st.sampled_from("abcdefghijkl"), min_size=1, max_size=2).map("+".join)


@settings(max_examples=15)
@given(st.lists(st.tuples(casts, st.sampled_from(LEVELS)), min_size=1), st.integers(0, 9))
def test_no_speaker_is_in_two_partitions(rows, seed):
    clips = split(clips_of(rows), seed=seed)
    places = {(name, clip.partition) for clip in clips for name in clip.speakers}
    assert len(places) == len(dict(places))
    assert [replace(clip, partition="") for clip in clips] == clips_of(rows)


def test_a_rare_level_is_shared_out_in_proportion():
    rows = [(f"s{n}", "high" if n < 5 else "low") for n in range(30) for _ in range(4)]
    held = Counter((clip.level, clip.partition) for clip in split(clips_of(rows)))
    assert [held["high", part] for part in ("train", "devel", "test")] == [12, 4, 4]
    assert [held["low", part] for part in ("train", "devel", "test")] == [60, 20, 20]


def test_with_two_speakers_test_goes_without():
    assert {c.partition for c in split(clips_of([("a", "low"), ("b", "low")]))} == {
        "train",
        "devel",
    }


def test_a_share_of_zero_gets_nothing():
    clips = split(clips_of([(name, "low") for name in "abcdef"]), shares=(0, 0, 1))
    assert {clip.partition for clip in clips} == {"test"}


def test_a_given_partition_draws_the_speakers_other_clips():
    first, *rest = clips_of([(name, "low") for name in "aabcd"])
    assert split([replace(first, partition="test"), *rest])[1].partition == "test"


def test_without_speakers_a_recording_stays_together():
    clips = [Clip(Path(f"{n % 4}.wav"), "c", start=n, end=n + 1) for n in range(20)]
    assert len({(clip.path, clip.partition) for clip in split(clips)}) == 4


def test_only_an_official_split_may_share_a_speaker():
    clips = [Clip(Path("1"), "c", "Ann+Bo", "train"), Clip(Path("2"), "c", "ann", "test")]
    with pytest.raises(DataError, match="speaker 'ann' is in both train and test"):
        check_partitions(clips)
    check_partitions([replace(clip, official=True) for clip in clips])


def test_a_subset_is_seeded_and_keeps_a_rare_level_whole():
    clips = clips_of([("a", "high" if n < 3 else "low") for n in range(50)])
    assert Counter(clip.level for clip in subset(clips, 10)) == {"high": 3, "low": 7}
    assert subset(clips, 10) == subset(clips, 10) != subset(clips, 10, seed=1)


@pytest.mark.parametrize("seed", range(5))
def test_ten_speakers_put_a_woman_and_a_man_in_every_partition_and_fold(seed):
    rows = [(f"s{n}", level) for n in range(10) for level in ["low"] * (4 + n) + ["high"] * 3]
    clips = [replace(c, sex="male" if c.speaker < "s5" else "female") for c in clips_of(rows)]
    assert len({(clip.partition, clip.sex) for clip in split(clips, seed=seed)}) == 6
    folds = list(zip(deal_folds(clips, 5, seed=seed), clips, strict=True))
    assert len({(fold, clip.sex) for fold, clip in folds}) == 10
    assert len({(fold, clip.speaker) for fold, clip in folds}) == 10
