import csv
import re
import shlex

import pytest

from support import standins
from support.standins import tools, write_lines


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_bad_and_unlabelled_audio_is_listed_and_no_row_is_dropped(tmp_path, capsys):
    folder = standins.compare2021(tmp_path / "c")
    (folder / "dist/wav/train_0.wav").unlink()
    (folder / "dist/wav/train_1.wav").write_text("not audio")
    (folder / "dist/wav/stray.wav").touch()
    assert tools("import", "compare2021", folder, "-o", tmp_path / "m.csv") == 0
    manifest = rows(tmp_path / "m.csv")
    assert len(manifest) == 27
    assert list(manifest[0])[:6] == ["path", "corpus", "speaker", "partition", "score", "level"]
    for listing in (capsys.readouterr().err, (tmp_path / "m.problems.txt").read_text()):
        assert all(name in listing for name in ("train_0.wav", "train_1.wav", "stray.wav"))


def test_a_manifest_imports_as_itself(tmp_path):
    tools("import", "sheet", standins.rated_sheets(tmp_path)[2], "-o", tmp_path / "1.csv")
    tools("import", "sheet", tmp_path / "1.csv", "-o", tmp_path / "2.csv", "--seed", 5)
    assert rows(tmp_path / "1.csv") == rows(tmp_path / "2.csv")
    assert {row["partition"] for row in rows(tmp_path / "1.csv")} == {"train", "devel", "test"}


def test_a_shared_speaker_is_an_error_unless_official(tmp_path, capsys):
    sheet = write_lines(tmp_path / "s.csv", "path,speaker,split", "a,Al,train", "b,Al,test")
    assert tools("import", "sheet", sheet, "-o", tmp_path / "m.csv") == 1
    assert "'Al' is in both train and test" in capsys.readouterr().err
    assert tools("import", "sheet", sheet, "-o", tmp_path / "m.csv", "--official") == 0


def test_the_sheet_is_never_overwritten(tmp_path):
    sheet = write_lines(tmp_path / "s.csv", "path", "a")
    assert tools("import", "sheet", sheet, "-o", sheet) == 1
    assert sheet.read_text() == "path\na\n"


def levels(path):
    return [(row["label"], row["level"]) for row in rows(path)]


def test_any_label_is_kept_and_those_without_a_level_are_named(tmp_path, capsys):
    lines = "a,calm", "b,Annoyed", "c,angry", "d,wütend = laut"
    sheet, manifest = write_lines(tmp_path / "s.csv", "file,category", *lines), tmp_path / "m.csv"
    assert tools("import", "sheet", sheet, "-o", manifest) == 0
    assert [level for _, level in levels(manifest)] == ["low", "medium", "high", ""]
    said = capsys.readouterr().err
    assert "'Annoyed' is medium" in said
    advice = shlex.split(re.search("import (--level '.*?')", said)[1])
    assert tools("import", "sheet", sheet, "-o", manifest, *advice, "annoyed=low") == 0
    assert levels(manifest)[1::2] == [("Annoyed", "low"), ("wütend = laut", "high")]


def test_audio_that_a_sheet_does_not_list_is_named(tmp_path, capsys):
    write_lines(tmp_path / "a.wav"), write_lines(tmp_path / "b.wav")
    tools("import", "sheet", write_lines(tmp_path / "s.csv", "file", "a"), "-o", tmp_path / "m.csv")
    assert "b.wav: left out, since s.csv does not list it" in capsys.readouterr().err


def test_labels_in_a_column_of_any_name(tmp_path, capsys):
    sheet = write_lines(tmp_path / "s.csv", "file,Mood", "a,calm", "b,3")
    arguments = "import", "sheet", sheet, "-o", tmp_path / "m.csv"
    assert tools(*arguments) == 0
    assert "it has: mood" in capsys.readouterr().err
    assert tools(*arguments, "--label-column", "Mood", "--level", "3=high") == 0
    assert levels(tmp_path / "m.csv") == [("calm", "low"), ("3", "high")]
    assert tools(*arguments, "--label-column", "Moods") == 1


def test_folders_of_any_name_and_what_else_lies_there(tmp_path, capsys):
    for name in ("calm/al/1.wav", "Streit/al/2.wav", "other/3.wav", "calm/al/4.dss"):
        write_lines(tmp_path / "own" / name)
    arguments = "folders", tmp_path / "own", "-o", tmp_path / "m.csv", "--level", "streit=high"
    assert tools("import", *arguments) == 0
    assert levels(tmp_path / "m.csv") == [("streit", "high"), ("calm", "low")]
    said = capsys.readouterr().err
    assert "3.wav: left out" in said
    assert "4.dss: left out" in said


@pytest.mark.parametrize(("kind", "place"), [("labels", ""), ("sheet", "talk.txt")])
def test_label_files_beside_recordings_give_clips(tmp_path, kind, place):
    standins.record(tmp_path / "talk.wav", standins.buzz(0, 2))
    write_lines(tmp_path / "talk.txt", "events\tAnn\t0.0\t1.0\tcalm", "events\tBo\t1.0\t2.0\trow")
    assert tools("import", kind, tmp_path / place, "-o", tmp_path / "m.csv") == 0
    found = [(row["speaker"], row["end"], row["level"]) for row in rows(tmp_path / "m.csv")]
    assert found == [("Ann", "1.0", "low"), ("Bo", "2.0", "high")]
