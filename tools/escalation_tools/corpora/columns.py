"""What people call the columns and labels of a manifest or a label file, and what they mean."""

import re

from escalation_tools.corpora.files import fold
from escalation_tools.sheets import Row, column_name

_UNIT = r"(_?time)?(_in)?(_(s|secs?|seconds|ss_msec|(hh?_)?mm_ss(_ms)?|ms|msec|milliseconds))?"
_MILLISECONDS = re.compile(r".*(?<!_ss)_(ms|msec|milliseconds)")
_ID = r"s?(_?(id|no|nr|number|code|name))?"

FILE = (r"(audio_?|sound_?|wav_?)?file(_?(name|path))?", r"(audio|recording|clip)" + _ID, "path")
TIMES = {
    "start": (f"(start|begin|from|onset){_UNIT}", "tmin|xmin"),
    "end": (f"(end|stop|to|offset){_UNIT}", "tmax|xmax"),
    "duration": (f"(duration|dur|length|delta){_UNIT}",),
}
SPEAKER = (
    *(word + _ID for word in ("speaker", "participant", "person", "subject", "talker", "spk")),
    "(actor|patient|client)_?id",
)
LABEL = ("labels", "annotations?", "category", "class")

LEVEL_WORDS: dict[str, str] = {
    **dict.fromkeys(("low", "calm", "neutral", "none", "ordinary"), "low"),
    **dict.fromkeys(("medium", "med", "annoyed", "irritated"), "medium"),
    "escalation": "high",
    **dict.fromkeys(("high", "row", "anger", "angry", "argument", "conflict"), "high"),
}


def level_named(label: str) -> str:
    """The level that a usual word stands for. Empty for any other."""
    return LEVEL_WORDS.get(fold(label), "")


def read_times(row: Row) -> tuple[float | None, float | None]:
    """Start and end in seconds, whether the sheet gives an end or a duration."""

    def seconds(column: str) -> float | None:
        value, heading = row.time(column), column_name(row.headings.get(column, ""))
        counted = _MILLISECONDS.fullmatch(heading) and not re.search("[:a-z]", row[column])
        return value / 1000 if value and counted else value

    start, end = seconds("start"), seconds("end")
    if start is not None and end is None and (duration := seconds("duration")) is not None:
        end = round(start + duration, 9)
    # Raven counts from the start of a series of files, and gives the time within one apart.
    if start is not None and end is not None and (own := row.time("file_offset_s")) is not None:
        return own, round(own + end - start, 9)
    return start, end
