import pympi
import pytest

from escalation_monitor.errors import DataError
from escalation_tools.corpora.annotations import files_beside, read_beside, read_stretches

PRAAT = '''File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n12\n<exists>\n1
"IntervalTier"\n"events"\n0\n12\n3\n0\n2e-05\n""\n2e-05\n5\n""\n5\n8\n"row"'''
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\t"


def read(tmp_path, text, name="a.txt", **options):
    (tmp_path / name).write_text(text, encoding="utf-16" if "Grid" in name else "utf-8")
    return [(s.start, s.end, s.label) for s in read_stretches(tmp_path / name, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "5.0\t8.0\trow\n\\\t100\t900\n",
        "Tuesday\n5\t8\trow\n",
        "events\t\t00:00:05.000\t5.0\t00:00:08.000\t8.0\t00:00:03.000\t3.0\trow\n",
        "events\tAnn\t00:00:05.000\t5.0\t5000\t00:00:08.000\t8.0\t8000\trow\ta.eaf\n",
        "events\t2\t5000\t8000\t3000\trow\n",
        "events\t5.0\t8.0\t3.0\trow\n",
        "row\t\t00:00:05.000\t00:00:08.000\t\n",
        "Begin Time - ss.msec\tEnd Time - ss.msec\tDuration - ss.msec\trows\n5.0\t8.0\t3.0\trow\n",
        "Begin Time - msec\tEnd Time - msec\tevents\tother\n5000\t8000\trow\t\n",
        "Begin Time - hh:mm:ss.ms\tEnd Time - hh:mm:ss.ms\tx\n00:00:05.000\t00:00:08.000\trow\n",
        "tmin\ttier\ttext\ttmax\n0\tevents\t?\t5\n5.000000\tevents\trow\t8.000000\n",
        f"{RAVEN}Annotation\n1\tWaveform 1\t1\t5.0\t8.0\t0\trow\n",
        f"{RAVEN}File Offset (s)\tCall\n1\tWaveform 1\t1\t605\t608\t0\t5\trow\n",
        "line,tmin,tier,text,tmax\n1,5,events,row,8\n",
        f"{RAVEN}Avg Power Density (dB FS/Hz)\tCall\n1\tWaveform 1\t1\t5\t8\t0\t-60\trow\n",
        "start,end,annotation\n0,5,\n5,8,row\n8,12,\n",
        "Name,Start,Duration\nrow,0:05.000,0:03.000\n",
        "file,start,end,emotion\na.wav,0 days 00:00:05,0 days 00:00:08,row\n",
        "start,end,label,place\n5,8,row,ward 3\n",
    ],
)
def test_every_tools_export_gives_the_same_stretch(tmp_path, text):
    assert read(tmp_path, text) == [(5, 8, "row")]


@pytest.mark.parametrize("label", ["start", "total", '"stop', 'a "b" c', "a; b", "a, b", "=1", "2"])
def test_a_label_is_any_text(tmp_path, label):
    found = read(tmp_path, f"1\t2\t{label}\n3\t4\t{label}\n")
    assert found == [(1, 2, label), (3, 4, label)]


def test_praats_files_in_each_form(tmp_path):
    assert read(tmp_path, PRAAT, "a.TextGrid") == [(5, 8, "row")]
    grid = pympi.TextGrid(xmax=12)
    grid.add_tier("événements").add_interval(5, 8, 'a "row"')
    grid.add_tier("words").add_interval(1, 2, "hello")
    for mode in ("normal", "short", "binary"):
        grid.to_file(tmp_path / "b.TextGrid", mode=mode)
        [found] = read_stretches(tmp_path / "b.TextGrid", "Événements")
        assert (found.start, found.end, found.label) == (5, 8, 'a "row"')


def test_elans_own_file_agrees_with_its_export_or_is_refused(tmp_path):
    document = pympi.Eaf()
    document.add_tier("events", part="Ann")
    document.add_annotation("events", 5000, 8250, "row")
    document.to_file(str(tmp_path / "a.eaf"))
    (tmp_path / "a.txt").write_text("events\tAnn\t5.0\t8.25\trow\n")
    [files] = files_beside([tmp_path / "a.wav"]).values()
    assert [(s.start, s.end, s.speaker) for s in read_beside(files)] == [(5, 8.25, "Ann")]
    (tmp_path / "a.txt").write_text("events\tAnn\t5.0\t9.0\trow\n")
    with pytest.raises(DataError, match="label one recording differently"):
        read_beside(files)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.TextGrid", PRAAT[:-10], "damaged"),
        ("a.eaf", "<a>", "damaged"),
        ("a.txt", "events\t\t5000\t8000\trow\n", "times such as 5.0"),
        ("a.csv", "Anfang,Ende\n5,8\n", "no header row"),
        ("a.csv", "start,end (min)\n5,8\n", "no column called end"),
        ("a.csv", "2,5,40,0,row\n", "no header row"),
    ],
)
def test_what_is_damaged_or_doubtful_is_refused(tmp_path, name, text, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, text, name)


def test_a_column_that_is_not_read_is_named_and_can_be_chosen(tmp_path, capsys):
    text = "start,end,label,Rater 2\n5,8,row,calm\n"
    read(tmp_path, text)
    assert "Rater 2" in capsys.readouterr().err
    assert read(tmp_path, text, tier="rater 2") == [(5, 8, "calm")]
