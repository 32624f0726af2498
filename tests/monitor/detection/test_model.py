import json
import shutil

import numpy as np
import pytest

from escalation_monitor.detection.model import load_model
from escalation_monitor.errors import ModelError


@pytest.fixture
def folder(tone_folder, tmp_path):
    return shutil.copytree(tone_folder, tmp_path / "model")


def edit(folder, change):
    description = json.loads((folder / "manifest.json").read_text())
    change(description)
    (folder / "manifest.json").write_text(json.dumps(description))


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(ModelError, match="default, compare, open"):
        load_model("defualt")


@pytest.mark.parametrize("name", ["manifest.json", "tone.npz", "tone.onnx"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_file_is_named_as_damage(folder, name, share):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(ModelError, match="damaged"):
        load_model(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=3, views="new"), "format 3.*upgrade"),
        (lambda m: m.update(borrows={"open": "0"}), "another release's 'open'"),
        (lambda m: m["views"][0]["features"].pop(), "damaged"),
        (lambda m: m["views"][0].update(features=["a", "b"]), "lacks 'a'"),
        (lambda m: m["views"][0].update(name="../tone"), "damaged"),
        (lambda m: m["front_ends"]["compare"].update(kind="os"), "no front end called 'os'"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(folder, change, message):
    edit(folder, change)
    with pytest.raises(ModelError, match=message):
        load_model(folder)


@pytest.mark.parametrize("mean", [np.array([np.nan, 0]), np.array([{}, {}])])
def test_nan_and_pickles_are_refused(folder, mean):
    np.savez(folder / "tone.npz", **{**np.load(folder / "tone.npz"), "mean": mean})
    with pytest.raises(ModelError, match="damaged"):
        load_model(folder)
