"""The public corpora of acted emotion, where anger stands in for escalation."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from escalation_tools.corpora.clips import Clip, level_of
from escalation_tools.corpora.files import audio_by_stem, find_file, need_file
from escalation_tools.sheets import Row, read_sheet

# Heard anger against score: the median mild, middling and strong takes get -6, 1.4 and 8.6.
HEARD_ANGER, SCORES = (0, 0.25, 0.75), (-10, 0, 10)

CREMA_D = {
    "ANG": "anger", "DIS": "disgust", "FEA": "fear",
    "HAP": "happy", "NEU": "neutral", "SAD": "sad",
}  # fmt: skip
EMODB = {
    "W": "anger", "L": "bored", "E": "disgust", "A": "fear",
    "F": "happy", "T": "sad", "N": "neutral",
}  # fmt: skip
NEMO = {
    "anger": "anger", "fear": "fear", "happiness": "happy", "neutral": "neutral",
    "sadness": "sad", "surprised": "surprise", "surprise": "surprise",
}  # fmt: skip
RAVDESS = ("neutral", "calm", "happy", "sad", "anger", "fear", "disgust", "surprise")
BANGLASER = ("happy", "sad", "anger", "surprise", "neutral")
EMODB_MEN = ("03", "10", "11", "12", "15")


def read_crema_d(folder: Path) -> list[Clip]:
    """Labelled by what listeners heard in the voice alone, not by what the actor was asked for."""
    columns = dict.fromkeys(("filename", "a", "numresponses", "meanangerresp"), ())
    ratings = need_file(folder, "tabulatedVotes.csv")
    votes = read_sheet(ratings, {"row": [""], **columns}, required=["row", *columns])
    heard = {row["filename"]: _heard_anger(row) for row in votes if row["row"].startswith("1")}
    sexes = {}
    if people := find_file(folder, "VideoDemographics.csv"):
        rows = read_sheet(people, {"actorid": (), "sex": ()}, required=("actorid", "sex"))
        sexes = {row["actorid"]: row["sex"].lower() for row in rows}
    # One file's name lacks the last letter of the name that it is rated under.
    audio = {re.sub("_X$", "_XX", stem): path for stem, path in audio_by_stem(folder).items()}
    clips = []
    for name, anger in sorted(heard.items()):
        if parts := re.fullmatch(rf"(\d+)_\w+_({'|'.join(CREMA_D)})_\w+", name):
            score = round(float(np.interp(anger, HEARD_ANGER, SCORES)), 2)
            clip = Clip(
                audio.get(name, folder / "AudioWAV" / f"{name}.wav"),
                "crema-d",
                parts[1],
                score=score,
                level=level_of(score),
                emotion=CREMA_D[parts[2]],
                sex=sexes.get(parts[1], ""),
            )
            clips.append(clip)
    return clips


def read_emodb(folder: Path) -> list[Clip]:
    return [
        _clip(path, "emodb", speaker, EMODB[code], "male" if speaker in EMODB_MEN else "female")
        for path, (speaker, code) in _named(folder, r"(\d\d)[ab]\d\d([WLEAFTN])[a-z]")
    ]


def read_ravdess(folder: Path) -> list[Clip]:
    """Its audio-only speech. Normal anger is medium and strong anger high."""
    pattern = r"03-01-0([1-8])-0([12])-\d\d-\d\d-(\d\d)"
    return [
        _clip(path, "ravdess", actor, RAVDESS[int(code) - 1], _sex(actor), mild=intensity == "1")
        for path, (code, intensity, actor) in _named(folder, pattern)
    ]


def read_banglaser(folder: Path) -> list[Clip]:
    return [
        _clip(path, "banglaser", speaker, BANGLASER[int(code) - 1], _sex(speaker))
        for path, (code, speaker) in _named(folder, r"\d\d-\d\d-0([1-5])(?:-\d\d){3}-(\d\d)")
    ]


def read_nemo(folder: Path) -> list[Clip]:
    return [
        _clip(path, "nemo", speaker, NEMO[word], "")
        for path, (speaker, word) in _named(folder, rf"([A-Z]+\d+)_({'|'.join(NEMO)})_\d+")
    ]


def _heard_anger(row: Row) -> float:
    """The share of listeners who heard anger, times how strong they found it: 0 to 1."""
    angry, listeners, strength = map(row.number, ("a", "numresponses", "meanangerresp"))
    if angry is None or strength is None or not listeners:
        raise row.error("a rating is missing")
    return angry / listeners * max(strength, 0) / 100


def _named(folder: Path, pattern: str) -> Iterator[tuple[Path, tuple[str, ...]]]:
    for stem, path in audio_by_stem(folder).items():
        if parts := re.fullmatch(pattern, stem):
            yield path, parts.groups()


def _sex(number: str) -> str:
    return "male" if int(number) % 2 else "female"


def _clip(
    path: Path, corpus: str, speaker: str, emotion: str, sex: str, *, mild: bool = False
) -> Clip:
    level = "low" if emotion != "anger" else "medium" if mild else "high"
    return Clip(path, corpus, speaker, level=level, emotion=emotion, sex=sex)
