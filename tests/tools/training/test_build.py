import numpy as np
import pytest

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.frontends.encoder import Encoder
from escalation_monitor.detection.model import SHIPPED, find_model, load_model
from escalation_monitor.errors import DataError
from escalation_tools.cli import main
from escalation_tools.training.hearing import Listener
from escalation_tools.training.material import load_material
from escalation_tools.training.recipe import load_recipe
from escalation_tools.training.streams import Composer, Passage
from support.voices import calm_then_row, hum

RECIPE = """
name = "small"
summary = "A few streams."
anger_scores = { emodb = 7, banglaser = 3 }
streams = { learn = 30, judge = 10 }
encoder = { repository = "openai/whisper-tiny", layers = 1, gate_steps = 4 }
views = [
  { front_end = "encoder", window_s = 3, complexity = 1e-3, gated = true },
  { front_end = "compare", window_s = 4, complexity = 1e-3, contours = ["F0final_sma"] },
]
[fusion]
smoothing_s = [3, 3]
baseline_share = [1, 0.5]
false_alerts_per_hour = 1
cheerful_share = 0.1
release = 4
calm_s = 10
"""


@pytest.fixture(scope="module")
def material(corpora):
    return load_material(corpora / "train", {"emodb": 7, "banglaser": 3})


def test_no_speaker_sound_or_room_is_on_both_sides(material):
    learn, judge = (
        {(each.corpus, each.speaker) for group in vars(side).values() for each in group}
        for side in material.split()
    )
    assert not learn & judge
    assert {corpus for corpus, _ in learn} == {corpus for corpus, _ in judge}


def test_a_corpus_can_be_left_out(material):
    learn, judge = material.split(leave_out="emodb")
    assert {each.corpus for each in learn.utterances} == {"banglaser", "librispeech"}
    assert {each.corpus for each in judge.utterances} == {"emodb", "librispeech"}


def test_streams_are_seeded_and_labelled(material):
    passages = [Passage("calm", 0, 10), Passage("anger", 10, 20)]
    (audio, labels), (again, _) = (
        Composer(material).compose(np.random.default_rng(3), passages) for _ in range(2)
    )
    assert np.array_equal(audio, again) and len(audio) == 20 * RATE
    assert labels.anger[:10].sum() == 0 < labels.anger[10:].sum()


def test_a_recipe_builds_a_model_that_scores_as_it_did_in_training(corpora, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    cache = tmp_path / "cache"
    options = ["--corpora", str(corpora), "--cache", str(cache)]
    assert main(["build", str(tmp_path / "recipe.toml"), *options]) == 0
    model, audio = load_model(tmp_path), calm_then_row(corpora, calm_s=3, row_s=3, after_s=0)

    versions = dict.fromkeys(model.front_ends, "")
    features = Listener(model.front_ends, versions, model.description.views, cache).hear(audio)
    with Detector(model, source="") as detector:
        heads = [m.heads for m in detector.push(audio) if m.type == "reading"][-1]

    assert heads == {
        v.settings.name: v.judge(features[v.settings.name][-1]).report for v in model.views
    }
    assert "audEERING" in (tmp_path / "README.md").read_text()


def test_a_mistyped_key_is_named(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace("calm_s", "calm"))
    with pytest.raises(DataError, match="unknown field `calm`"):
        load_recipe(tmp_path / "recipe.toml")


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_is_what_its_recipe_describes(name):
    recipe, description = (
        load_recipe(find_model(name) / "recipe.toml"),
        load_model(name).description,
    )
    assert (recipe.name, description.name) == (name, name)
    assert [view.name for view in recipe.views] == [view.name for view in description.views]
    assert recipe.fusion.smoothing_s[0] == description.fusion.heat.smoothing_s


def test_the_shipped_models_are_small():
    sizes = {name: sum(p.stat().st_size for p in find_model(name).iterdir()) for name in SHIPPED}
    assert sizes["compare"] < 10e6 and sum(sizes.values()) < 30e6


def test_the_encoder_ignores_gain():
    encoder = Encoder(find_model("open") / "encoder.onnx")
    assert np.allclose(encoder.extract(hum(2)), encoder.extract(hum(2) / 16), atol=0.1)
