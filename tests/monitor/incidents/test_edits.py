import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import UNSET
from msgspec.structs import replace

from escalation_monitor.incidents.edits import MOST_NOTES, Edit, apply, differs, merge
from escalation_monitor.messages import NOTE_CHARS, Acknowledge, CommandError, Incident, Mark, Note

NOW = "2027-01-01T00:00:00.000Z"
BLANK = Incident(source="lounge", id="a", started=NOW, time=NOW, level="high", score=1)
PEOPLE = st.sampled_from(["", "Ann", "Bob"])
COMMANDS = (
    st.builds(Acknowledge, id=st.just("a"), by=PEOPLE)
    | st.builds(Mark, st.just("a"), st.sampled_from(["real", "false", None]), by=PEOPLE)
    | st.builds(
        Note, st.just("a"), st.text("xy", max_size=2), st.sampled_from(["", "k"]), by=PEOPLE
    )
)


def edited(*commands, incident=BLANK):
    for number, command in enumerate(commands):
        incident = apply(incident, command, NOW.replace(":00.", f":{number % 60:02}."))
    return incident


def first_release(note="", mark=None, edits=1):
    return Edit("a", edits, None, "", note, mark)


@settings(max_examples=200)
@given(*[st.lists(COMMANDS, max_size=4)] * 3)
def test_both_ends_agree_and_stale_news_undoes_nothing(shared, ours, theirs):
    base = edited(*shared)
    ours, theirs = edited(*ours, incident=base), edited(*theirs, incident=base)
    merged = merge(ours, Edit.of(theirs))
    assert not differs(merged, Edit.of(merge(theirs, Edit.of(ours))))
    for stale in (base, ours, theirs):
        assert merge(merged, Edit.of(stale)) == merged
    new = [note for end in (ours, theirs) for note in end.notes if note not in base.notes]
    assert all(note in merged.notes or note.id in merged.replaced_notes for note in new)


def test_the_end_with_more_edits_does_not_erase_the_others_note():
    busy = edited(Acknowledge("a", by="Bob"), Mark("a", "false"), Mark("a", "real"))
    merged = merge(edited(Note("a", "ours")), Edit.of(busy))
    assert (merged.note, merged.mark, merged.acknowledged_by) == ("ours", "real", "Bob")


def test_notes_written_at_both_ends_at_once_are_both_kept_until_one_replaces_them():
    merged = merge(edited(Note("a", "ours")), Edit.of(edited(Note("a", "theirs"))))
    assert sorted(merged.note.split()) == ["ours", "theirs"]
    assert edited(Note("a", "both"), incident=merged).note == "both"


@pytest.mark.parametrize("field", ["by", "key"])
def test_a_person_replaces_only_their_own_note(field):
    notes = [Note("a", text, **{field: text[:3]}) for text in ("Ann 1", "Bob 1", "Ann 2")]
    assert edited(*notes).note == "Bob 1\nAnn 2"


def test_the_first_acknowledgement_stands_and_may_be_given_its_name_later():
    incident = edited(*(Acknowledge("a", by=name) for name in ("", "Ann", "Bob")))
    assert (incident.acknowledged, incident.acknowledged_by, incident.edits) == (NOW, "Ann", 2)


def test_many_long_notes_are_kept_whole_but_bounded():
    notes = [Note("a", f"{key:x<{NOTE_CHARS}}", str(key)) for key in range(MOST_NOTES + 1)]
    incident = edited(*notes[:-1])
    assert (len(incident.note), len(incident.notes)) == (NOTE_CHARS, MOST_NOTES)
    with pytest.raises(CommandError, match="at most"):
        apply(incident, notes[-1], NOW)


def test_a_note_stored_by_the_first_release_is_the_same_note_at_both_ends():
    old = replace(BLANK, note="old", edits=1)
    assert merge(old, Edit.of(edited(Note("a", "new"), incident=old))).note == "new"
    assert merge(old, Edit.of(old)).note == "old"


def test_the_first_release_loses_no_note_and_is_given_a_count_that_it_will_obey():
    merged = merge(edited(Note("a", "ours"), Mark("a", "real")), first_release("theirs", edits=3))
    assert (merged.note, merged.mark, merged.edits) == ("ours\ntheirs", "real", 4)
    assert merge(merged, replace(Edit.of(merged), notes=UNSET)) == merged


def test_the_first_release_may_replace_what_it_has_seen_but_its_echo_restores_nothing():
    ours = edited(Note("a", "draft"), Note("a", "final"), Mark("a", "real"))
    assert merge(ours, first_release("draft")).note == "final"
    merged = merge(ours, first_release("other", edits=4), seen=True)
    assert (merged.note, merged.mark, merged.edits) == ("other", None, 4)
