"""The shipped recipes, on stand-ins in the true layouts."""

import csv
import re

import pytest

from escalation_tools.experiments.recipe import SHIPPED, load_recipe
from escalation_tools.experiments.results import load_findings
from support import standins
from support.standins import findings, tools, write_lines


def published(found):
    return {
        address: figures
        for address, cell in found["cells"].items()
        if (figures := {k: f["published"] for k, f in cell["figures"].items() if f["published"]})
    }


def test_sspnet_gives_both_tables_beside_the_papers(tmp_path):
    assert tools("experiment", "gosztolya-sspnet", standins.sspnet(tmp_path), "-o", tmp_path) == 0
    found, page = findings(tmp_path), (tmp_path / "report.html").read_text(encoding="utf-8")
    assert found["cells"]["is13.sspnet.franke-cc", "test"]["units"] == 2
    assert len(published(found)) == 12
    assert "paper 0.782" in page
    assert "sspnet has 30 clips; the paper had 1430." in page
    assert page.count('src="data:image/') == 3
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    table = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert len(table) == 9 * 2 * 5
    for row in table:
        figure = found["cells"][row["result"], row["on"]]["figures"][row["measure"]]
        assert float(row["value"]) == figure["value"]


def test_tr_sd_and_naa_give_every_cell(tmp_path):
    sheets = standins.rated_sheets(tmp_path)
    recipe = "lefter-tr-sd-naa"
    assert tools("experiment", recipe, *sheets, "--features", "compare", "-o", tmp_path) == 0
    found = findings(tmp_path)
    cells = found["cells"]
    assert len(found["results"]) == 2 * (4 + 5 + 2)
    assert all(cell["figures"]["uar"]["value"] > 70 for cell in cells.values())
    groups = ("naa-n-a", "naa-n-a/actor", "naa-n-a/non-actor")
    assert [cells["compare.sd+tr.svm", on]["clips"] for on in groups] == [27, 9, 9]
    assert ("compare.naa-agg.svm", "naa-n-a") not in cells
    assert "Merging or testing naa-agg with naa-n-a: they are the same audio" in found["not_run"]
    expected = {(p.result, p.on): p.figures for p in load_recipe(recipe).published}
    assert published(found) == {k: v for k, v in expected.items() if k[0].startswith("compare")}
    pitches = [row["f0_hz_median"] for row in found["acoustics"] if row["corpus"] == "tr"]
    assert pitches == pytest.approx([110, 200, 290], abs=10)
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("data:image/") == 3


def test_a_corpus_that_is_not_at_hand_is_listed(tmp_path):
    place = f"SD={standins.rated_sheets(tmp_path)[1]}"
    assert tools("experiment", "lefter-tr-sd-naa", place, "--features=compare", "-o", tmp_path) == 0
    assert "Every cell with tr: no tr=PATH was given" in findings(tmp_path)["not_run"]


def test_compare2021_reports_devel_by_clip_and_writes_test_predictions(tmp_path):
    folder = standins.compare2021(tmp_path)
    assert tools("experiment", "lefter-compare2021", folder, "-o", tmp_path) == 0
    found = findings(tmp_path)
    assert {(on, c["resampled"]) for (_, on), c in found["cells"].items()} == {("devel", "clip")}
    assert len(published(found)) == 4
    assert any("resample clips" in note for note in found["notes"])
    assert any("no labels" in line for line in found["not_run"])
    written = (tmp_path / "predictions/deepspectrum.compare2021.svm/test.csv").read_text()
    assert written.split() == ["filename,prediction", *(f"test_{n}.wav,{n % 3}" for n in range(9))]


def test_the_public_recipe_never_trains_on_eval(tmp_path, corpora):
    recipe = re.sub(r"limit = \d+\n", "", SHIPPED["lefter-public"].read_text())
    recipe = re.sub(r"path = .*\n", r"\g<0>limit = 12\n", recipe)
    path = write_lines(tmp_path / "small.toml", "acoustics = false", recipe)
    arguments = "--corpora", corpora, "--features", "encoder", "-o", tmp_path
    assert tools("experiment", path, *arguments) == 0
    found = findings(tmp_path)
    trained = {name for result in found["results"] for name in result["train"]}
    assert trained == {"crema-d", "emodb", "banglaser"}
    assert found["cells"]["encoder.crema-d.svm", "nemo"]["clips"] == 12
    assert any(line.startswith("Training on ravdess") for line in found["not_run"])


def test_bad_audio_stops_the_run_unless_skipped_and_names_stay_text(tmp_path, capsys):
    folder = standins.folders(tmp_path / "own")
    (folder / "low/person0/<i>.wav").write_text("not audio")
    arguments = "experiment", "lefter", f"$<b>_$={folder}", "-o", tmp_path / "out"
    assert tools(*arguments) == 1
    assert "<i>.wav" in capsys.readouterr().err
    assert tools(*arguments, "--skip-unreadable") == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;.wav" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ('protocol = "gosztolya"', "no usable clip has scores"),
        ('protocol = "lefter"\nfeatures = ["mfcc"]', "no features mfcc"),
        ('protocol = "lefter"\nfeature = []', "unknown field `feature`"),
        ('protocol = "lefter"\ncorpora = [{name = "x", mapping = "y"}]', "no [mappings.y]"),
        ("protocol = lefter", "line 1"),
    ],
)
def test_what_cannot_run_says_why(tmp_path, capsys, recipe, message):
    arguments = write_lines(tmp_path / "r.toml", recipe), standins.folders(tmp_path / "own")
    assert tools("experiment", *arguments, "-o", tmp_path / "out") == 1
    assert message in capsys.readouterr().err


def test_named_categories_are_mapped_by_a_recipe_or_else_named(tmp_path, capsys):
    words = {"low": "Ruhe", "medium": "gereizt", "high": "Streit"}
    paths = sorted(standins.folders(tmp_path / "own").rglob("*.wav"))
    lines = [f"{path},{path.parent.name},{words[path.parts[-3]]}" for path in paths]
    sheet = write_lines(tmp_path / "s.csv", "file,Participant ID,label", *lines)
    assert tools("experiment", "lefter", sheet, "-o", tmp_path / "out") == 1
    assert "'Streit' (8)" in capsys.readouterr().err
    recipe = write_lines(
        tmp_path / "r.toml",
        'protocol = "lefter"\nacoustics = false\ncorpora = [{name = "s", mapping = "m"}]',
        'mappings.m = {column = "label", low = ["ruhe"], high = ["streit"]}',
    )
    assert tools("experiment", recipe, sheet, "-o", tmp_path / "out") == 0
    assert "no level, labelled 'gereizt' (8)" in capsys.readouterr().out
    assert load_findings(tmp_path / "out").results[0].cell("devel").figures["uar"].value == 100


def test_other_peoples_files_are_not_replaced(tmp_path, capsys):
    write_lines(tmp_path / "results.csv", "mine")
    assert tools("experiment", "lefter", "-o", tmp_path) == 1
    assert "results.csv is in the way" in capsys.readouterr().err


@pytest.mark.parametrize("name", sorted(SHIPPED.keys() - {"own"}))
def test_the_papers_recipes_do_not_bound_their_features(name):
    assert load_recipe(name).bound is None
