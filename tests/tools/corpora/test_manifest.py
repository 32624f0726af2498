import pytest

from escalation_monitor.errors import DataError
from escalation_tools.corpora import Clip, read_corpus
from escalation_tools.corpora.manifest import read_manifest, write_manifest
from support.standins import write_lines


def test_a_manifest_keeps_everything(tmp_path):
    clips = [
        Clip(tmp_path / "a.wav", "=x", "A+B", "test", -1.234, "low", 0, 2.5, "sad", "male", True),
        Clip(tmp_path / "b, 2.wav", "=x", start=1234.567),
    ]
    write_manifest(tmp_path / "m.csv", clips)
    assert read_manifest(tmp_path / "m.csv") == clips


@pytest.mark.parametrize("name", ["audio/One.wav", "audio\\one.WAV", "One", "C:\\old\\One.wav"])
def test_audio_is_found_as_people_name_it(tmp_path, name):
    audio = write_lines(tmp_path / "audio/One.wav")
    [clip] = read_manifest(write_lines(tmp_path / "ward.csv", "File,Label", f"{name},HIGH"))
    assert clip == Clip(audio, "ward", level="high")


def test_a_namesake_in_another_folder_is_not_taken(tmp_path):
    write_lines(tmp_path / "monday/a.wav")
    [clip] = read_manifest(write_lines(tmp_path / "m.csv", "path", "friday/a.wav"))
    assert clip.path == tmp_path / "friday/a.wav"


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("path,level", "x.wav,2", "line 2: the level must be low, medium or high"),
        ("path,score", "x.wav,11", "from -10 to 10"),
        ("path,partition", "x.wav,spare", "train, devel or test"),
        ("path,start,end", "x.wav,5,4", "must come after the start"),
        ("path,start,end", "x.wav,,4", "no start"),
        ("path,start (min),end (min)", "x.wav,5,9", "in seconds"),
        ("path,start", "x.wav,5", "no end column"),
        ("path,offset,duration", "x.wav,5,4", "no start column"),
        ("path,level", "a,low", "could be"),
        ("path,level", ",low", "names no file"),
    ],
)
def test_doubtful_rows_are_refused(tmp_path, header, row, message):
    write_lines(tmp_path / "1/a.wav"), write_lines(tmp_path / "2/a.wav")
    with pytest.raises(DataError, match=message):
        read_manifest(write_lines(tmp_path / "m.csv", header, row))


def test_folders_give_level_speaker_and_partition(tmp_path):
    for name in ("High/ann/1.wav", "bo/low/2.wav", "dev/medium/3.mp3", "low/._3.wav", "x/4.wav"):
        write_lines(tmp_path / name)
    assert [(c.level, c.speaker, c.partition) for c in read_corpus("folders", tmp_path)] == [
        ("high", "ann", ""),
        ("low", "bo", ""),
        ("medium", "", "devel"),
    ]


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("start,end", "0 days 00:00:01,0 days 00:00:03.500000"),
        ("Start (ms),End (ms)", "1000,3500"),
        ("start,duration", "1,2.5"),
        ("Begin Time (s),End Time (s)", "1,3.5"),
    ],
)
def test_times_as_programs_write_them(tmp_path, header, times):
    [clip] = read_manifest(write_lines(tmp_path / "m.csv", f"file,{header}", f"a.wav,{times}"))
    assert (clip.start, clip.end, clip.extras) == (1, 3.5, {})


def test_audformats_open_end_is_the_end_of_the_file(tmp_path):
    [clip] = read_manifest(write_lines(tmp_path / "m.csv", "file,start,end", "a.wav,0 days,NaT"))
    assert (clip.start, clip.end) == (0, None)


@pytest.mark.parametrize("heading", ["Participant ID", "speaker_no", "Subject", "ParticipantID"])
def test_headings_for_the_speaker(tmp_path, heading):
    [clip] = read_manifest(write_lines(tmp_path / "m.csv", f"path,{heading}", "a.wav,7"))
    assert clip.speaker == "7"
