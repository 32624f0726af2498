from pathlib import Path

import pytest

from escalation_monitor.errors import DataError
from escalation_tools.corpora import Clip
from escalation_tools.corpora.labels import Mapping, scenes
from escalation_tools.corpora.manifest import read_manifest
from escalation_tools.experiments.recipe import load_recipe
from support.standins import write_lines

TABLE_3 = load_recipe("lefter-tr-sd-naa").mappings
FIVE = ["low", "low", "medium", "high", "high"]


def rated(**ratings):
    return Clip(Path("a.wav"), "c", extras={name: str(value) for name, value in ratings.items()})


@pytest.mark.parametrize(
    ("mapping", "column", "valence", "levels"),
    [
        ("tr", "aggression", 5, ["low", "medium", "high"]),
        ("sd", "stress", 5, FIVE),
        ("naa-agg", "aggression", 5, FIVE),
        ("naa-n-a", "arousal", 2, FIVE),
        ("naa-n-a", "arousal", 3, ["low"] * 5),
    ],
)
def test_lefters_table_3(mapping, column, valence, levels):
    clips = [rated(**{column: n + 1}, valence=valence) for n in range(len(levels))]
    assert [clip.level for clip in TABLE_3[mapping].apply(clips)] == levels


def test_a_score_maps_to_a_level():
    clips = [Clip(Path("a"), "c", score=score) for score in (-0.1, 0.0, 5.0, None)]
    mapped = load_recipe("lefter-public").mappings["heard-anger"].apply(clips)
    assert [clip.level for clip in mapped] == ["low", "medium", "high", ""]


@pytest.mark.parametrize(
    ("clip", "message"), [(rated(aggression=4), "from 1 to 3, not '4'"), (rated(), "no ratings")]
)
def test_ratings_must_be_there_and_on_their_scale(clip, message):
    with pytest.raises(DataError, match=message):
        TABLE_3["tr"].apply([clip])


def test_a_scene_takes_the_highest_of_its_people():
    people = [
        Clip(Path("a"), "c", "Bo", score=6, level="high", start=0, end=1),
        Clip(Path("a"), "c", "Al", score=1, level="medium", start=0, end=1),
        Clip(Path("a"), "c", "Al", level="low", start=1, end=2),
    ]
    found = [(scene.speaker, scene.score, scene.level) for scene in scenes(people)]
    assert found == [("Al+Bo", 6, "high"), ("Al", None, "low")]


@pytest.mark.parametrize("heading", ["label", "level", "Annotation", "Mood"])
def test_a_mapping_may_list_named_categories(tmp_path, heading):
    sheet = write_lines(
        tmp_path / "s.csv", f"file,{heading}", "a,Ruhe", "b,annoyed", "c,?!", "d,low"
    )
    mapping = Mapping(column=heading, low=("ruhe", "annoyed"), high=("?!",))
    assert [c.level for c in mapping.apply(read_manifest(sheet))] == ["low", "low", "high", "low"]
