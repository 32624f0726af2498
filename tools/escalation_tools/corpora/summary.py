"""What a set of clips amounts to, for the terminal and for reports."""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any

from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import PARTITIONS, Clip
from escalation_tools.notes import listing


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


def labelling(clips: Sequence[Clip]) -> list[str]:
    """What became of each label that is not itself a level."""
    notes = []
    for corpus in dict.fromkeys(clip.corpus for clip in clips):
        members = [clip for clip in clips if clip.corpus == corpus]
        counts = Counter((c.value("label"), c.level) for c in members if c.value("label"))
        if known := [f"{label!r} is {level}" for label, level in counts if level]:
            notes.append(f"In {corpus}, {listing(known)}.")
        if unknown := [(label, n) for (label, level), n in counts.items() if not level]:
            example = shlex.quote(f"{unknown[0][0]}=high")
            notes.append(
                f"{corpus} has clips with no level, labelled "
                f"{listing(f'{label!r} ({n})' for label, n in unknown)}: give each label one, "
                f"as in import --level {example}, or by a recipe's mapping."
            )
        elif not any(clip.level or clip.score is not None for clip in members):
            others = listing(
                name for clip in members for name in [*clip.extras, "emotion"] if clip.value(name)
            )
            notes.append(
                f"{corpus} has no levels or scores. Name its column of labels with import "
                f"--label-column, or in a recipe's mapping; it has: {others or 'none'}."
            )
    return notes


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
        sexes = {clip.sex for clip in members} & {"female", "male"}
        for partition in PARTITIONS if len(sexes) > 1 else ():
            if (
                len(own := {c.sex for c in members if c.partition == partition}) == 1
                and own < sexes
            ):
                notes.append(f"Every speaker in {corpus}'s {partition} partition is {own.pop()}.")
        unnamed = sum(not clip.speakers and not clip.official for clip in members)
        if unnamed and len(partitions) > 1:
            notes.append(
                f"{corpus} names no speaker for {unnamed} clips, so one voice may be in two "
                "partitions, which flatters every figure."
            )
    return notes
