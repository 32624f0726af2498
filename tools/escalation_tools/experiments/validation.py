"""Figures that rest on every speaker: cross-validation, and leaving one corpus out.

Each round is the protocol itself on other partitions, tuning included, so that nothing is chosen
on the clips that it is then tested on.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from escalation_tools.corpora.clips import PARTITIONS, Clip
from escalation_tools.corpora.splits import deal_folds
from escalation_tools.experiments import metrics
from escalation_tools.experiments.ledger import Ledger, labelled, truths
from escalation_tools.experiments.results import Cell, Figure, Findings, Result, join
from escalation_tools.features.table import Features

FOLDS = "cross-validation"
OTHERS = "the other corpora"
Corpora = Mapping[str, list[Clip]]
Protocol = Callable[[Ledger, list[str], list[Clip], Corpora, Features], Iterator[Result]]


def cross_validate(
    protocol: Protocol, ledger: Ledger, corpora: Corpora, trainable: list[str], features: Features
) -> Iterator[Result]:
    """On each corpus, and on all together. Each fold is tested on once, and tuned on once."""
    recipe, everything = ledger.recipe, _apart(corpora, trainable)
    for members in [[name] for name in trainable] + [everything] * (len(everything) > 1):
        clips = labelled([clip for name in members for clip in corpora[name]], recipe, *PARTITIONS)
        what = f"Cross-validation on {join(members)}"
        folds = deal_folds(clips, recipe.folds, seed=recipe.seed)
        if (count := max(folds) + 1) < len(PARTITIONS):
            ledger.skip(what, "it takes three groups of speakers who share no scene")
            continue
        rounds = [
            [
                replace(clip, partition={0: "test", 1: "devel"}.get((own - fold) % count, "train"))
                for clip, own in zip(clips, folds, strict=True)
            ]
            for fold in range(count)
        ]
        if any(len(set(truths(labelled(dealt, recipe, "train"), recipe))) < 2 for dealt in rounds):
            ledger.skip(what, "a fold would be trained on one label alone")
            continue
        if count < recipe.folds:
            ledger.note(f"{what} has {count} folds, one for each group of speakers.")
        if not all(clip.speakers for clip in clips):
            ledger.note(f"{what} cannot keep apart speakers who are not named, and so flatters.")
        results, guesses = {}, defaultdict[str, list[float]](list)
        for dealt in rounds:
            scratch, tests = (
                Ledger(Findings(recipe=recipe)),
                {"test": labelled(dealt, recipe, "test")},
            )
            for found in protocol(scratch, members, dealt, tests, features):
                results[found.id] = msgspec.structs.replace(found, parameters={}, cells=[])
                guesses[found.id] += scratch.predictions[found.id, "test"].values()
        tested = [clips[place] for place in np.argsort(folds, kind="stable")]
        for result in results.values():
            ledger.record(result, FOLDS, tested, np.array(guesses[result.id]))
            yield result


def leave_one_corpus_out(
    protocol: Protocol, ledger: Ledger, corpora: Corpora, trainable: list[str], features: Features
) -> Iterator[Result]:
    """Test on the whole of each corpus, having trained and tuned on all the others."""
    tests = defaultdict(list)
    for name, clips in corpora.items():
        if not (members := _apart(corpora, [name, *trainable])[1:]):
            ledger.skip(f"Leaving out {name}", "no other corpus can be trained on")
        elif labelled(clips, ledger.recipe, *PARTITIONS):
            tests[tuple(members)].append(name)
    results: dict[str, Result] = {}
    for others, names in tests.items():
        own = [clip for name in others for clip in corpora[name]]
        scratch = Ledger(Findings(recipe=ledger.recipe))
        for found in protocol(scratch, list(others), own, {n: corpora[n] for n in names}, features):
            blank = msgspec.structs.replace(found, train=[OTHERS], parameters={}, cells=[])
            result = results.setdefault(blank.id, blank)
            for name in names:
                predicted = np.array(list(scratch.predictions[found.id, name].values()))
                ledger.record(result, name, corpora[name], predicted)
    for result in results.values():
        if len(whole := [cell for cell in result.cells if cell.on in corpora]) > 1:
            result.cells.append(_mean(whole))
        yield result


def _apart(corpora: Corpora, names: Sequence[str]) -> list[str]:
    """Without those that have the same audio as an earlier one."""
    kept, heard = [], set[object]()
    for name in dict.fromkeys(names):
        if heard.isdisjoint(keys := [clip.key for clip in corpora[name]]):
            kept.append(name)
            heard.update(keys)
    return kept


def _mean(cells: Sequence[Cell]) -> Cell:
    """Each corpus counts once, and the interval comes from how much they differ."""
    figures = {}
    for name in cells[0].figures:
        values = [value for cell in cells if (value := cell.figures[name].value) is not None]
        whole = len(values) == len(cells)
        figures[name] = Figure(*metrics.mean_with_interval(values, name)) if whole else Figure(None)
    return Cell(
        on=f"mean of {len(cells)} corpora",
        clips=sum(cell.clips for cell in cells),
        resampled="corpus",
        units=len(cells),
        figures=figures,
        confusion=np.sum([cell.confusion for cell in cells], axis=0).tolist(),
    )
