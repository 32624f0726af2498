from collections import Counter
from statistics import median

import pytest

from escalation_monitor.errors import DataError
from escalation_tools.corpora import read_corpus
from support.standins import write_lines


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("emodb", "wav/03a01Wa.wav", ("03", "anger", "high", "male")),
        ("emodb", "wav/08b02Ab.opus", ("08", "fear", "low", "female")),
        ("ravdess", "Actor_02/03-01-05-01-01-01-02.wav", ("02", "anger", "medium", "female")),
        ("ravdess", "Actor_01/03-01-05-02-01-01-01.WAV", ("01", "anger", "high", "male")),
        ("ravdess", "03-01-03-02-01-01-01.wav", ("01", "happy", "low", "male")),
        ("banglaser", "03-01-03-01-01-01-07.wav", ("07", "anger", "high", "male")),
        ("banglaser", "03-01-05-02-01-01-08.wav", ("08", "neutral", "low", "female")),
        ("nemo", "samples/EB0_happiness_12.wav", ("EB0", "happy", "low", "")),
    ],
)
def test_names_give_labels(tmp_path, kind, name, expected):
    write_lines(tmp_path / name)
    [clip] = read_corpus(kind, tmp_path)
    assert (clip.speaker, clip.emotion, clip.level, clip.sex) == expected


def test_crema_d_is_scored_by_what_listeners_heard_in_the_voice(tmp_path):
    write_lines(
        tmp_path / "processedResults/tabulatedVotes.csv",
        '"","A","fileName","numResponses","meanAngerResp"',
        '"100001",0,"1001_IEO_ANG_LO",10,-1',
        '"100002",8,"1040_ITH_SAD_XX",10,62.5',
        '"200001",10,"1001_IEO_ANG_LO",10,90',
    )
    for name in ("AudioWAV/1040_ITH_SAD_X.wav", "AudioMP3/1040_ITH_SAD_X.mp3"):
        write_lines(tmp_path / name)
    clips = read_corpus("crema-d", tmp_path)
    assert [(c.path.name, c.score, c.level) for c in clips] == [
        ("1001_IEO_ANG_LO.wav", -10, "low"),
        ("1040_ITH_SAD_X.wav", 5, "high"),
    ]


def test_the_wrong_folder_is_refused(tmp_path):
    with pytest.raises(DataError, match="no clips in the emodb layout"):
        read_corpus("emodb", tmp_path)


@pytest.mark.parametrize(
    ("folder", "clips", "speakers"),
    [
        ("train/emodb", 535, 10),
        ("train/banglaser", 1466, 34),
        ("eval/ravdess", 864, 24),
        ("eval/nemo", 1373, 9),
    ],
)
def test_real_corpora_are_whole(corpora, folder, clips, speakers):
    read = Counter(clip.speaker for clip in read_corpus(folder.split("/")[1], corpora / folder))
    assert (read.total(), len(read)) == (clips, speakers)


def test_real_crema_d_rises_with_the_acted_anger(corpora):
    clips = read_corpus("crema-d", corpora / "train/crema-d")
    assert sum(clip.path.exists() for clip in clips) == 7442
    takes = ("NEU_XX", "ANG_LO", "ANG_MD", "ANG_HI")
    medians = [median(c.score for c in clips if c.path.stem.endswith(take)) for take in takes]
    assert medians == pytest.approx([-10, -6, 1.4, 8.6], abs=0.25)
