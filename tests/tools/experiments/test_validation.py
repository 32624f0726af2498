"""Cross-validation and leaving a corpus out, against plain scikit-learn."""

import csv

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from escalation_tools.corpora.manifest import read_manifest
from escalation_tools.corpora.splits import deal_folds
from support.standins import findings, tools, write_lines


def run(folder, corpora, recipe, *options):
    """``corpora`` has (features, scores) by name. Each ten clips are one speaker's."""
    manifest, table = ["path,corpus,speaker,score"], []
    for name, (features, scores) in corpora.items():
        for n, score in enumerate(scores):
            manifest.append(f"{name}{n}.wav,{name},s{n // 10},{score}")
            table.append(",".join([f"{name}{n}", *map(str, features[n]), "?"]))
    files = write_lines(folder / "m.csv", *manifest), write_lines(folder / "f.csv", *table)
    assert (
        tools("experiment", recipe, files[0], "--features", files[1], "-o", folder, *options) == 0
    )
    found = findings(folder)
    found["cells"] = {(r["id"], c["on"]): c for r in found["validations"] for c in r["cells"]}
    return found


def corpus(seed, speakers=10):
    random = np.random.default_rng(seed)
    scores = random.choice([-5.0, 7.0], 10 * speakers)
    return random.normal(size=(len(scores), 20)) + scores[:, None] / 40, scores


def tuned(features, levels, train, devel):
    def fit(cost, rows):
        return make_pipeline(StandardScaler(), LinearSVC(C=cost, tol=1e-9)).fit(
            features[rows], levels[rows]
        )

    def uar(cost):
        return balanced_accuracy_score(levels[devel], fit(cost, train).predict(features[devel]))

    return fit(max((1e-4, 1e-3, 1e-2, 1e-1), key=uar), train | devel)


def test_every_speaker_is_tested_by_a_model_tuned_without_them(tmp_path):
    features, scores = corpus(0)
    cell = run(tmp_path, {"a": (features, scores)}, "lefter", "--folds", 5)["cells"][
        "f.a.svm", "cross-validation"
    ]
    folds, levels = np.array(deal_folds(read_manifest(tmp_path / "used-clips.csv"), 5)), scores > 0
    predicted = np.zeros(100, bool)
    for fold in range(5):
        test, devel = folds == fold, folds == (fold + 1) % 5
        predicted[test] = tuned(features, levels, ~test & ~devel, devel).predict(features[test])
    uar = cell["figures"]["uar"]
    assert uar["value"] == pytest.approx(100 * balanced_accuracy_score(levels, predicted), abs=1e-3)
    assert (cell["clips"], cell["units"], uar["low"] < uar["value"] < uar["high"]) == (
        100,
        10,
        True,
    )
    assert "cross-validation" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_knowing_the_speaker_does_not_help(tmp_path):
    """Each speaker has one label, and features that tell only who is speaking."""
    scores = np.repeat([-5.0, 7.0] * 10, 10)
    features = np.repeat(np.eye(20), 10, axis=0) + np.random.default_rng(0).normal(
        0, 0.1, (200, 20)
    )
    cells = run(tmp_path, {"a": (features, scores)}, "own")["cells"]
    assert cells["f.a.svm", "cross-validation"]["figures"]["uar"]["value"] < 65


def test_each_corpus_is_left_out_in_turn(tmp_path):
    corpora = {name: corpus(seed, 5) for seed, name in enumerate("abc")}
    cells = run(tmp_path, corpora, "lefter", "--leave-one-corpus-out")["cells"]
    used = list(csv.DictReader((tmp_path / "used-clips.csv").read_text().splitlines()))
    names, partitions = (np.array([row[key] for row in used]) for key in ("corpus", "partition"))
    features, scores = (np.concatenate(part) for part in zip(*corpora.values(), strict=True))
    uars = []
    for name in corpora:
        train, devel = ((names != name) & (partitions == part) for part in ("train", "devel"))
        predicted = tuned(features, scores > 0, train, devel).predict(corpora[name][0])
        uars.append(100 * balanced_accuracy_score(corpora[name][1] > 0, predicted))
    found = [
        cells["f.the_other_corpora.svm", on]["figures"]["uar"]
        for on in (*"abc", "mean of 3 corpora")
    ]
    assert [f["value"] for f in found] == pytest.approx([*uars, np.mean(uars)], abs=1e-3)
    half = 4.303 * np.std(uars, ddof=1) / 3**0.5
    assert found[-1]["low"] == pytest.approx(np.mean(uars) - half, abs=0.01)


def test_gosztolyas_protocol_is_validated_too_and_its_own_figures_stay(tmp_path):
    corpora = {"a": corpus(0, 4), "b": corpus(1, 2)}
    plain = run(tmp_path, corpora, "gosztolya")
    found = run(tmp_path, corpora, "gosztolya", "--folds", 5, "--leave-one-corpus-out")
    assert found["results"] == plain["results"]
    assert found["cells"]["f.a.shepard-cc", "cross-validation"]["clips"] == 40
    assert found["cells"]["f.the_other_corpora.svr-cc", "b"]["clips"] == 20
    assert any("on a has 4 folds" in note for note in found["notes"])
    assert any(
        line.startswith("Cross-validation on b: it takes three") for line in found["not_run"]
    )
