"""What a set of clips amounts to, for the terminal and for reports."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import PARTITIONS, Clip


def count(clips: Sequence[Clip]) -> list[dict[str, Any]]:
    """Clips, speakers and levels in each partition of each corpus."""
    rows = []
    for corpus in dict.fromkeys(clip.corpus for clip in clips):
        for partition in PARTITIONS:
            if part := [c for c in clips if (c.corpus, c.partition) == (corpus, partition)]:
                speakers = {name.casefold() for clip in part for name in clip.speakers}
                levels = [clip.level for clip in part]
                rows.append(
                    {"corpus": corpus, "partition": partition}
                    | {"clips": len(part), "speakers": len(speakers)}
                    | {level or "no level": levels.count(level) for level in (*LEVELS, "")}
                )
    return rows


def merged(clips: Sequence[Clip]) -> list[str]:
    """Says where several rows rate one scene, since a mistyped time column looks the same."""
    rows = Counter(clip.corpus for clip in clips)
    scenes = Counter(corpus for corpus, _ in {(clip.corpus, clip.key) for clip in clips})
    return [
        f"{corpus} has {rows[corpus]} rows for {scenes[corpus]} stretches of audio; each stretch "
        "takes the highest label of its rows."
        for corpus in rows
        if rows[corpus] > scenes[corpus]
    ]


def cautions(clips: Sequence[Clip]) -> list[str]:
    """Ways in which the partitions are weaker than they look."""
    notes = []
    for corpus in dict.fromkeys(clip.corpus for clip in clips):
        members = [clip for clip in clips if clip.corpus == corpus]
        partitions = {clip.partition for clip in members}
        if partitions == {"train"}:
            notes.append(
                f"{corpus} has no devel partition, which an experiment needs: that takes two "
                "groups of speakers who share no scene."
            )
        unnamed = sum(not clip.speakers and not clip.official for clip in members)
        if unnamed and len(partitions) > 1:
            notes.append(
                f"{corpus} names no speaker for {unnamed} clips, so one voice may be in two "
                "partitions, which flatters every figure."
            )
    return notes
