import csv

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
