"""The corpora of the ComParE challenges of 2013 (conflict) and 2021 (escalation)."""

from collections import defaultdict
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import PARTITIONS, Clip
from escalation_tools.corpora.files import audio_by_stem, find_file, need_file
from escalation_tools.sheets import read_sheet

MODERATORS = {"spk_50": "train", "spk_154": "devel"}
MOST_BROADCASTS = 60


def read_sspnet(folder: Path) -> list[Clip]:
    """The official split goes by moderator. A clip's speakers are all those of its broadcast."""
    days = [f"day_{number}" for number in range(MOST_BROADCASTS)]
    people = need_file(folder, "participantslist.csv")
    casts = defaultdict(list)
    for row in read_sheet(people, {}, headerless=["speaker", "name", "sex", "role", *days]):
        for day in filter(None, (row[day] for day in days)):
            casts[day].append(row["speaker"])
    columns = {"clip": ("name",), "score": ("value",)}
    ratings = need_file(folder, "conflictlevel.csv")
    audio = audio_by_stem(folder)
    clips = []
    for row in read_sheet(ratings, columns, required=columns, headerless=list(columns)):
        name, score = row["clip"].removesuffix(".wav"), row.number("score")
        if not (cast := casts.get(name.split("_")[0])):
            raise row.error(f"{people.name} has no broadcast for the clip {name!r}")
        if score is None or abs(score) > 10:
            raise row.error(f"the score must be from -10 to 10, not {row['score']!r}")
        clip = Clip(
            audio.get(name, folder / f"{name}.wav"),
            "sspnet",
            "+".join(cast),
            next((MODERATORS[person] for person in cast if person in MODERATORS), "test"),
            score,
            "high" if score >= 0 else "low",
            official=True,
        )
        clips.append(clip)
    return clips


def read_compare2021(folder: Path) -> list[Clip]:
    """SD as train and devel, TR as test. It names no speakers, and may withhold test labels."""
    labels = need_file(folder, "train.csv").parent
    audio = audio_by_stem(folder)
    levels = {"?": "", "": ""} | {str(number): level for number, level in enumerate(LEVELS)}
    clips = []
    for partition in PARTITIONS:
        if sheet := find_file(labels, f"{partition}.csv"):
            named = {}
            for row in read_sheet(sheet, {"filename": (), "label": ()}, required=["filename"]):
                if (level := levels.get(row["label"].removesuffix(".0"))) is None:
                    raise row.error(f"the label must be 0, 1, 2 or ?, not {row['label']!r}")
                named[Path(row["filename"]).stem] = level
        elif partition == "test":
            named = {stem: "" for stem in audio if stem.startswith("test")}
        else:
            raise DataError(f"{labels} has no {partition}.csv")
        for stem, level in named.items():
            path = audio.get(stem, labels.parent / "wav" / f"{stem}.wav")
            clips.append(Clip(path, "compare2021", "", partition, level=level, official=True))
    return clips
