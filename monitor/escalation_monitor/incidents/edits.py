"""What people enter on an incident, and how the changes of a hub and a device are merged.

It has no I/O and no clock. Each field is merged by itself, so the order of merging does not matter:
the earliest acknowledgement stands, the mark changed most often wins, and a note stays until
someone who has seen it replaces it.
"""

import zlib
from collections.abc import Iterable
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from escalation_monitor.messages import (
    NOTE_CHARS,
    Acknowledge,
    CommandError,
    Count,
    EditCommand,
    Incident,
    Mark,
    MarkValue,
    Note,
    NoteText,
    Person,
    Text,
    Time,
    WrittenNote,
)

MOST_NOTES = 20
REPLACED_NOTES = 50


class Edit(Struct, frozen=True, tag="incident"):
    """The part of an incident that people change. Release 0.1 sends only the first six fields."""

    id: Text
    edits: Count
    acknowledged: Time | None
    acknowledged_by: Person
    note: NoteText
    mark: MarkValue
    notes: Annotated[list[WrittenNote], Meta(max_length=200)] | UnsetType = UNSET
    replaced_notes: list[Text] = []
    mark_edits: Count = 0

    @classmethod
    def of(cls, incident: Incident) -> "Edit":
        fields = {name: getattr(incident, name) for name in cls.__struct_fields__}
        return replace(cls(**fields), notes=_notes(incident))


def differs(ours: Incident, theirs: Edit) -> bool:
    """Whether the other end lacks something of ours."""
    plain = ("acknowledged", "acknowledged_by", "note", "mark")
    if any(getattr(ours, name) != getattr(theirs, name) for name in plain):
        return True
    return theirs.notes is not UNSET and theirs.notes != _notes(ours)


def apply(incident: Incident, command: EditCommand, now: str) -> Incident:
    """The same incident, if the command changes nothing."""
    edited = incident
    if isinstance(command, Acknowledge) or (isinstance(command, Mark) and command.mark):
        edited = replace(
            incident,
            acknowledged=incident.acknowledged or now,
            acknowledged_by=incident.acknowledged_by or command.by,
        )
    if isinstance(command, Mark) and command.mark != incident.mark:
        edited = replace(edited, mark=command.mark, mark_edits=incident.mark_edits + 1)
    if isinstance(command, Note):
        edited = _write(incident, command, now)
    return incident if edited == incident else replace(edited, edits=incident.edits + 1)


def merge(ours: Incident, theirs: Edit, *, seen: bool = False) -> Incident:
    """``seen``: the other end is known to have had all our changes. Only release 0.1 needs it."""
    if theirs.notes is UNSET:
        merged = merge(ours, _as_fields(ours, theirs, seen))
        # That release takes over a record only if it has more edits than its own.
        behind = (merged.note, merged.mark) != (theirs.note, theirs.mark)
        return replace(merged, edits=max(ours.edits, theirs.edits + behind))
    ends = (Edit.of(ours), theirs)
    first = min(
        ends,
        key=lambda end: (end.acknowledged or "~", not end.acknowledged_by, end.acknowledged_by),
    )
    # A tie goes to "real", which cannot teach a room to ignore a row.
    marked = max(ends, key=lambda end: (end.mark_edits, end.mark or ""))
    merged = replace(
        ours,
        acknowledged=first.acknowledged,
        acknowledged_by=first.acknowledged_by,
        mark=marked.mark,
        mark_edits=marked.mark_edits,
        edits=max(ours.edits, theirs.edits),
    )
    return _with_notes(merged, [*_notes(ours), *theirs.notes], theirs.replaced_notes)


def _write(incident: Incident, command: Note, now: str) -> Incident:
    """It replaces the note with its key or, without one, its writer's own that has none."""
    notes = _notes(incident)
    old = [x for x in notes if x.key == command.key and (command.key or x.by == command.by)]
    if [each.text for each in old] == ([command.note] if command.note else []):
        return incident
    if command.note and not old and len(notes) >= MOST_NOTES:
        raise CommandError(f"an alert takes at most {MOST_NOTES} notes; add to one of them")
    if command.note:
        new = _note(incident.edits + 1, command.note, now, command.key, command.by)
        notes = [*notes, new]
    return _with_notes(incident, notes, [each.id for each in old])


def _note(edit: int, text: str, time: str, key: str = "", by: str = "") -> WrittenNote:
    """Its id sorts by age, and tells whether a replaced note had some text, without that text."""
    identity = f"{edit:06}-{_digest(text)}-{_digest(key + by + time)}"
    return WrittenNote(id=identity, key=key, by=by, time=time, text=text)


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def _plain_note(edit: int, text: str, incident: Incident) -> WrittenNote:
    """One from release 0.1. A hub and a device that both hold it give it the same id."""
    return WrittenNote(id=f"{edit:06}-{_digest(text)}-plain", time=incident.started, text=text)


def _notes(incident: Incident) -> list[WrittenNote]:
    if incident.notes or not incident.note:
        return incident.notes
    return [_plain_note(0, incident.note, incident)]


def _with_notes(incident: Incident, notes: list[WrittenNote], replaced: Iterable[str]) -> Incident:
    gone = {*incident.replaced_notes, *replaced}
    by_id = {each.id: each for each in sorted(notes, key=lambda each: each.time)}
    kept = [by_id[each] for each in sorted(by_id.keys() - gone)]
    text = "\n".join(dict.fromkeys(each.text for each in kept))
    # Release 0.1 refuses a longer `note`.
    shown = text if len(text) <= NOTE_CHARS else text[: NOTE_CHARS - 1] + "…"
    return replace(incident, notes=kept, note=shown, replaced_notes=sorted(gone)[-REPLACED_NOTES:])


def _as_fields(ours: Incident, theirs: Edit, seen: bool) -> Edit:
    """Work out what was changed at an end that keeps one note and one count of edits."""
    newer, notes = theirs.edits > ours.edits, _notes(ours)
    added, replaced = [], []
    if theirs.note != ours.note:
        text = f"\n{theirs.note}\n"
        for note in notes:
            if f"\n{note.text}\n" in text:
                text = text.replace(f"\n{note.text}\n", "\n", 1)
            elif newer and (seen or note.id.endswith("-plain")):
                replaced.append(note.id)
        text = text[1:-1]
        echo = any(f"-{_digest(text)}-" in each for each in ours.replaced_notes)
        if text and (newer or not echo):
            added.append(_plain_note(theirs.edits, text, ours))
    marked = (newer and (seen or bool(theirs.mark))) or not (ours.mark or ours.mark_edits)
    changed = marked and theirs.mark != ours.mark
    return replace(
        theirs,
        notes=added,
        replaced_notes=replaced,
        mark=theirs.mark if changed else ours.mark,
        mark_edits=ours.mark_edits + changed,
    )
