"""The incident state machine: what an alert does to its record, and what is to be announced.

It has no I/O and no clock. However alerts are repeated, reordered or missed, an incident that is
announced at all gets one start, at most one update, and one end.
"""

from typing import Any

from msgspec.structs import replace

from escalation_monitor.messages import Alert, AlertEvent, Incident, Score

GUESSED = "offline"
"""The reason for an end that a hub made without word from the device."""


def advance(
    incident: Incident | None, alert: Alert, *, quiet: bool = False
) -> tuple[Incident, list[Alert]]:
    """A ``quiet`` alert is only recorded. One that is not makes its whole incident known."""
    news = []
    if incident is None:
        incident = Incident(
            source=alert.source,
            time=alert.time,
            id=alert.id,
            test=bool(alert.test),
            started=alert.time,
            level=alert.level,
            score=alert.score,
            quiet=quiet,
        )
        news.append(replace(alert, event="start", reason=""))
    elif incident.quiet and not quiet:
        incident = replace(incident, quiet=False, alerted=max(alert.time, incident.started))
        incident = replace(incident, level="high") if alert.level == "high" else incident
        news.append(replace(alert, event="start", reason="", level=incident.level))
        if incident.ended:
            news.append(alert_of(incident, "end", incident.ended, alert.t))

    if incident.ended is None:
        peak = highest(incident.score, alert.score)
        if (incident.level, alert.level) == ("medium", "high"):
            incident = replace(incident, level="high", score=peak)
            news.append(replace(alert, event="update", reason=""))
        if alert.event == "end":
            when = max(alert.time, incident.started)
            incident = replace(incident, ended=when, reason=alert.reason, score=peak, unknown=False)
            news.append(alert_of(incident, "end", when, alert.t))
    return incident, [] if incident.quiet else [replace(each, test=incident.test) for each in news]


def follow(ours: Incident | None, theirs: Incident, t: float) -> tuple[Incident, list[Alert]]:
    """Bring a hub's record into line with the device's, which wins."""
    news = []
    if ours and ours.reason == GUESSED:
        ours = replace(ours, ended=theirs.ended, reason=theirs.reason)
        if not (ours.ended or ours.quiet):  # Those who were told that it had ended must hear.
            news.append(alert_of(ours, "start", theirs.time, t))
    if ours is None and theirs.alerted:
        ours, _ = advance(None, alert_of(theirs, "start", theirs.started, t), quiet=True)
    steps: list[tuple[AlertEvent, str | None]] = [
        ("start", theirs.alerted or theirs.started),
        ("end", theirs.ended),
    ]
    for event, when in steps:
        if when:
            ours, more = advance(ours, alert_of(theirs, event, when, t), quiet=theirs.quiet)
            news += more
    assert ours is not None
    if theirs.ended:
        ours = replace(ours, level=theirs.level, score=theirs.score)
    return ours, news


def alert_of(incident: Incident, event: AlertEvent, when: str, t: float) -> Alert:
    same: dict[str, Any] = {
        key: getattr(incident, key) for key in ("source", "id", "level", "score", "test")
    }
    reason = incident.reason or "" if event == "end" else ""
    return Alert(event=event, time=when, t=t, reason=reason, **same)


def highest(*scores: Score) -> Score:
    return max((score for score in scores if score is not None), default=None)


def is_answered(incident: Incident) -> bool:
    return bool(incident.acknowledged or incident.mark)


def awaits_answer(incident: Incident) -> bool:
    return not (is_answered(incident) or incident.quiet or incident.test)
