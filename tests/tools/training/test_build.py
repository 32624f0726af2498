import numpy as np
import pytest

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import SHIPPED, find_model, load_model
from escalation_monitor.errors import DataError
from escalation_tools.cli import main
from escalation_tools.training.hearing import FeatureCache
from escalation_tools.training.material import load_material
from escalation_tools.training.recipe import load_recipe
from escalation_tools.training.scoring import score, weighing_of
from escalation_tools.training.streams import Composer, Passage
from support.voices import calm_then_row

RECIPE = """
name = "small"
summary = "A few streams."
anger_scores = { emodb = 7, banglaser = 3 }
streams = { learn = 30, judge = 10 }
views = [
  { front_end = "encoder", window_s = 3, gated = true },
  { front_end = "compare", window_s = 4, contours = ["pcm_zcr_sma"] },
]
[encoder]
repository = "openai/whisper-tiny"
layers = [1]
context_s = [3]
heads = [5]
units = [700]
streams = 3
[fusion]
heat = { threshold = 0.6, smoothing_s = 9, quick_s = 2, quick_margin = 0.4, baseline_limit = 1 }
harshness = { threshold = 0.1, smoothing_s = 5, quick_s = 2, quick_margin = 1, baseline_limit = 1 }
liveliness = 0.5
loudness = 0.02
high = 5
release = 4
calm_s = 10
"""


@pytest.fixture(scope="module")
def material(corpora):
    return load_material(corpora / "train", {"emodb": 7, "banglaser": 3})


@pytest.mark.parametrize("seed", [0, 1])
def test_no_speaker_sound_or_room_is_on_both_sides(material, seed):
    learn, judge = (
        {each.maker for group in side.groups for each in group} for side in material.split(seed)
    )
    assert not learn & judge
    assert {corpus for corpus, _ in learn} == {corpus for corpus, _ in judge}


def test_a_corpus_can_be_left_out(material):
    learn, judge = material.split(0, leave_out="emodb")
    assert {each.clip.corpus for each in learn.utterances if each.mood == "anger"} == {"banglaser"}
    assert {each.clip.corpus for each in judge.utterances if each.mood == "anger"} == {"emodb"}


def test_streams_are_seeded_and_labelled(material):
    passages = [Passage("calm", 0, 10), Passage("anger", 10, 20)]
    (audio, labels), (again, _) = (
        Composer(material).compose(np.random.default_rng(3), passages) for _ in range(2)
    )
    assert np.array_equal(audio, again) and len(audio) == 20 * RATE
    assert labels.anger[:10].sum() == 0 < labels.anger[10:].sum()


def test_a_recipe_builds_a_model_that_scores_as_it_did_in_training(corpora, tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "recipe.toml").write_text(RECIPE)
    options = ["--corpora", str(corpora), "--cache", str(tmp_path / "cache")]
    assert main(["build", str(folder / "recipe.toml"), *options]) == 0
    model, audio = load_model(folder), calm_then_row(corpora, calm_s=12, row_s=8, after_s=0)

    cache = FeatureCache(model.description.front_ends, model.files, tmp_path / "cache")
    scored = score(cache.hear(audio, model.description.views), model.views)
    with Detector(model, source="") as detector:
        live = [m.score for m in detector.push(audio) if m.type == "reading"]

    assert len(set(live)) > 5
    assert weighing_of(model).scores(scored) == pytest.approx(live, abs=0.011)
    assert "audEERING" in (folder / "README.md").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [(("calm_s", "calm"), "unknown field `calm`"), (("[700]", "[700, 9]"), "each need 1 value")],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, change, message):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace(*change))
    with pytest.raises(DataError, match=message):
        load_recipe(tmp_path / "recipe.toml")


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_is_what_its_recipe_describes(name):
    recipe, described = load_recipe(find_model(name) / "recipe.toml"), load_model(name).description
    parts = [load_recipe(find_model(base) / "recipe.toml") for base in recipe.base] or [recipe]
    assert (recipe.name, described.name) == (name, name)
    windows = [(view.front_end, view.window_s) for part in parts for view in part.views]
    assert windows == [(view.front_end, view.window_s) for view in described.views]
    assert parts[0].fusion.heat.smoothing_s == described.fusion.heat.smoothing_s
