import pytest

from escalation_monitor.errors import DataError
from escalation_tools.evaluation.labels import beside, find_recordings, from_sheet, rows_in
from support.standins import write_lines


def rows(tmp_path, text, *row_labels, name="a.txt"):
    (tmp_path / name).write_text(text)
    return rows_in(beside([tmp_path / "a.wav"]), row_labels)[tmp_path / "a.wav"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "2.500000\t70.000000\trow\n\\\t100.0\t900.0\n80\t90\tcalm\n"),
        ("A.TXT", "2,5\t40,0\t\r\n30,0\t70,0\tRow\r\n"),
        ("a.csv", "\ufeffTuesday\n\nStart;End;Label\n0:02,5;1:10;HIGH\n"),
        ("a.wav.csv", "end,start\n70,2.5\n"),
        ("a.csv", "start,end,notes\n2.5,70,at the desk\n80,90,calm\n"),
        ("a.Table.1.selections.txt", "Begin Time (s)\tEnd Time (s)\n2.5\t70\n2.5\t70\n"),
    ],
)
def test_labels_as_people_save_them(tmp_path, name, text):
    assert rows(tmp_path, text, name=name) == [(2.5, 70)]


@pytest.mark.parametrize("heading", ["annotation", "emotion", "labels", "name", "Was ist los?"])
def test_calm_is_no_row_under_any_heading(tmp_path, heading):
    assert rows(tmp_path, f"start,end,{heading}\n1,3,calm\n5,8,row\n") == [(5, 8)]
    with pytest.raises(DataError, match="is 'ruhig'"):
        rows(tmp_path, f"start,end,{heading}\n1,3,ruhig\n5,8,row\n")


@pytest.mark.parametrize(
    ("text", "cause"), [("1\t2\tlaughter\n", "--row-label"), ("5\t5\trow\n", "a later end")]
)
def test_doubtful_labels_are_refused(tmp_path, text, cause):
    with pytest.raises(DataError, match=f"line 1: .*{cause}"):
        rows(tmp_path, text)


def test_a_row_label_that_matches_nothing_is_named(tmp_path, capsys):
    with pytest.raises(DataError, match="'shouts' matches no label; there are 'Shouting'"):
        rows(tmp_path, "5\t8\tShouting\n", "shouts")
    assert rows(tmp_path, "5\t8\tShouting\n9\t10\tthreats\n", "shouting", "threat") == [(5, 8)]
    said = capsys.readouterr().err
    assert "'threat' matches no label" in said
    assert "Labels that are not: 'threats' (1)" in said
    assert rows(tmp_path, "5\t8\tShouting\n", "*") == [(5, 8)]


def test_no_label_file_is_not_taken_for_no_rows(tmp_path):
    with pytest.raises(DataError, match="has no labels"):
        beside([tmp_path / "a.wav"])


def test_a_sheet_of_many_recordings_is_not_taken_for_ones_own(tmp_path):
    with pytest.raises(DataError, match=r"labels a\.wav, b\.wav"):
        rows(tmp_path, "file,start,end\na.wav,1,2\nb.wav,3,4\n")


def test_one_sheet_for_many_recordings(tmp_path, capsys):
    sheet = write_lines(
        tmp_path / "all.csv", "file,start,end,label", "B,1,2,Streit", "B,5,6,Lachen"
    )
    recordings = [tmp_path / "a.wav", tmp_path / "b.wav"]
    assert list(rows_in(from_sheet(sheet, recordings), ["streit"]).values()) == [[], [(1, 2)]]
    assert f"has no line for {recordings[0]}" in capsys.readouterr().err
    with pytest.raises(DataError, match="'B' names 0"):
        from_sheet(sheet, recordings[:1])


def test_label_files_may_have_a_folder_of_their_own(tmp_path, capsys):
    audio, folder = write_lines(tmp_path / "audio/a.wav"), tmp_path / "labels"
    write_lines(folder / "a.txt", "1\t2"), write_lines(folder / "b.txt", "3\t4")
    assert rows_in(beside(find_recordings([audio], folder, None), "", folder)) == {audio: [(1, 2)]}
    assert "b.txt: not read" in capsys.readouterr().err


def test_whatever_a_folder_holds_besides_is_named(tmp_path, capsys):
    others = [".hidden", "b.TextGrid", "c.dss"]
    for name in ("a.wav", "a.txt", "._a.wav", "out/events.csv", ".hidden/d.wav", *others[1:]):
        write_lines(tmp_path / name)
    assert find_recordings([tmp_path], None, tmp_path / "out") == [tmp_path / "a.wav"]
    named = [line.partition(": ")[0] for line in capsys.readouterr().err.splitlines()]
    assert named == [str(tmp_path / name) for name in others]
