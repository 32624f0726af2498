"""Both protocols against plain scikit-learn pipelines, on features given as files."""

import csv
import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from escalation_monitor.messages import LEVELS
from support.standins import findings, tools, write_lines

PARTITIONS = np.array(["train"] * 40 + ["devel"] * 25 + ["test"] * 25)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Corpora a and b, as features, scores and levels."""
    folder, random = tmp_path_factory.mktemp("protocols"), np.random.default_rng(0)
    corpora, manifest, table = {}, ["path,corpus,speaker,partition,score,level"], []
    for name in "ab":
        scores = random.uniform(-10, 10, 90).round(1)
        features = (random.normal(size=(90, 30)) + scores[:, None] / 20) * np.arange(1, 31)
        corpora[name] = features, scores, (levels := np.digitize(scores, [0, 5]))
        for n, partition in enumerate(PARTITIONS):
            labels = f"{scores[n]},{LEVELS[levels[n]]}"
            manifest.append(f"{name}{n}.wav,{name},s{n // 5},{partition},{labels}")
            table.append(",".join([f"{name}{n}", *map(str, features[n]), "?"]))
    write_lines(folder / "m.csv", *manifest), write_lines(folder / "f.csv", *table)
    return folder, corpora


def run(folder, recipe):
    arguments = recipe, folder / "m.csv", "--features", folder / "f.csv", "-o", folder / recipe
    assert tools("experiment", *arguments) == 0
    return findings(folder / recipe)


def test_lefter_tunes_on_devel_refits_and_tests_on_the_whole_other_corpus(made):
    folder, corpora = made
    found = run(folder, "lefter")
    for own, other in itertools.permutations("ab"):
        features, _, levels = corpora[own]

        def uar(cost, rows, test, truth, features=features, levels=levels):
            svm = make_pipeline(StandardScaler(), LinearSVC(C=cost, tol=1e-9))
            return balanced_accuracy_score(
                truth, svm.fit(features[rows], levels[rows]).predict(test)
            )

        devel = features[PARTITIONS == "devel"], levels[PARTITIONS == "devel"]
        cost = max((1e-4, 1e-3, 1e-2, 1e-1), key=lambda c: uar(c, PARTITIONS == "train", *devel))
        expected = 100 * uar(cost, PARTITIONS != "test", *corpora[other][::2])
        cell = found["cells"][f"f.{own}.svm", other]
        assert cell["figures"]["uar"]["value"] == pytest.approx(expected, abs=1e-3)
        assert (cell["clips"], cell["resampled"], cell["units"]) == (90, "speaker", 18)
    assert found["cells"]["f.a+b.svm-upsampled", "devel"]["clips"] == 50


def test_gosztolya_refits_and_rescales_for_the_test(made):
    folder, corpora = made
    found = run(folder, "gosztolya")
    [c] = [r["parameters"]["c"] for r in found["results"] if r["id"] == "f.a.shepard-cc"]
    (features, scores, _), known = corpora["a"], PARTITIONS != "test"
    features = features / features[known].std(axis=0)
    weights = cdist(features[~known], features[known]) ** -c
    means = weights @ scores[known] / weights.sum(axis=1)
    rescaled = (means - means.mean()) / means.std() * scores[known].std()
    expected = rescaled.clip(scores[known].min(), scores[known].max()).round(1)
    written = (folder / "gosztolya/predictions/f.a.shepard-cc/test.csv").read_text().splitlines()
    assert [float(row["prediction"]) for row in csv.DictReader(written)] == expected.tolist()
    cc = found["cells"]["f.a.shepard-cc", "test"]["figures"]["cc"]
    assert cc["value"] == pytest.approx(np.corrcoef(expected, scores[~known])[0, 1], abs=1e-4)
    assert cc["low"] < cc["value"] < cc["high"]
    assert len(found["results"]) == 2 * 3 * 3
