"""What Review shows of a period. These block, and are for a thread."""

import json
import statistics
import time
from pathlib import Path

import msgspec

from escalation_monitor.common import clock
from escalation_monitor.history.reading import opened
from escalation_monitor.messages import Action, Incident, ListAlerts, Selection, Summary, Tally

SLOT_S = 900
"""Every time zone's days and hours begin on a quarter of an hour."""
ALERTS = 50
ACTIONS = 500

ROOMS = "(:rooms IS NULL OR source IN (SELECT value FROM json_each(:rooms)))"
CHOSEN = f"FROM tallies WHERE started >= :since AND started < :until AND NOT test AND {ROOMS}"
ONLY = {
    "all": "1",
    "unanswered": "NOT (answered OR quiet)",
    "quiet": "quiet",
    "real": "mark = 'real'",
    "false": "mark = 'false'",
}
COUNTS = {
    "alerts": "NOT quiet",
    "high": "high AND NOT quiet",
    **{name: ONLY[name] for name in ("unanswered", "real", "false", "quiet")},
}


def summarise(state_dir: Path, selection: Selection) -> Summary:
    values = _values(selection) | {"now": clock.stamp(time.time())}
    counts = ", ".join(f"count(*) FILTER (WHERE {rows})" for rows in COUNTS.values())
    rooms: dict[str, Tally] = {}
    answers_s: list[float] = []
    with opened(state_dir) as database:
        for source, times, *counted in database.execute(
            "SELECT source, json_group_array(answer_s) FILTER (WHERE answer_s NOT NULL AND NOT "
            f"quiet), {counts} {CHOSEN} GROUP BY source",
            values,
        ):
            own_s = msgspec.json.decode(times)
            answers_s += own_s
            figures = dict(zip(COUNTS, counted, strict=True))
            rooms[source] = Tally(source=source, answer_s=_median(own_s), **figures)
        for source, deaf_s, paused_s in database.execute(
            "SELECT source, total(seconds * (1 - paused)), total(seconds * paused) FROM (SELECT "
            "source, state = 'paused' AS paused, 86400 * max(0, julianday(min(ifnull(ended, :now), "
            ":until)) - julianday(max(started, :since))) AS seconds FROM gaps "
            f"WHERE started < :until AND ifnull(ended > :since, 1) AND {ROOMS}) GROUP BY source",
            values,
        ):
            tally = rooms.setdefault(source, Tally(source=source))
            tally.deaf_s, tally.paused_s = round(deaf_s, 1), round(paused_s, 1)
        slots = database.execute(
            f"SELECT strftime('%s', started) / {SLOT_S} * {SLOT_S} AS slot, sum(NOT quiet), "
            f"sum(quiet) {CHOSEN} GROUP BY slot",
            values,
        ).fetchall()
        rows = database.execute(
            f"SELECT action FROM actions WHERE time >= :since AND time < :until AND {ROOMS} "
            f"ORDER BY time DESC, seq DESC LIMIT {ACTIONS}",
            values,
        )
        actions = [msgspec.json.decode(text, type=Action) for (text,) in rows]
    sums = {
        name: sum(getattr(each, name) for each in rooms.values())
        for name in (*COUNTS, "deaf_s", "paused_s")
    }
    total = Tally(source=None, answer_s=_median(answers_s), **sums)
    tallies = [rooms[name] for name in sorted(rooms)]
    return Summary(total=total, rooms=tallies, slots=slots, actions=actions)


def list_alerts(state_dir: Path, request: ListAlerts) -> list[Incident]:
    """The newest, from the one before ``request.before`` back."""
    earlier = "(started, id) < (SELECT started, id FROM incidents WHERE id = :before)"
    with opened(state_dir) as database:
        rows = database.execute(
            f"SELECT (SELECT record FROM incidents WHERE id = tallies.id) {CHOSEN} "
            f"AND {ONLY[request.only]} AND {earlier if request.before else 1} "
            f"ORDER BY started DESC, id DESC LIMIT {ALERTS}",
            _values(request) | {"before": request.before},
        )
        return [msgspec.json.decode(text, type=Incident) for (text,) in rows]


def _values(selection: Selection) -> dict[str, str | None]:
    return {
        "since": clock.stamp(selection.since),
        "until": clock.stamp(selection.until),
        "rooms": json.dumps(selection.sources) if selection.sources else None,
    }


def _median(seconds: list[float]) -> float | None:
    return round(statistics.median(seconds), 1) if seconds else None
