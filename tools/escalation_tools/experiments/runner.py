"""One experiment, from the recipe to the findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from escalation_monitor.errors import DataError
from escalation_tools.corpora import Clip, summary
from escalation_tools.corpora.clips import PARTITIONS
from escalation_tools.experiments import acoustics, gosztolya, lefter, validation
from escalation_tools.experiments.gathering import gather
from escalation_tools.experiments.ledger import Ledger, labelled, truths
from escalation_tools.experiments.recipe import Recipe
from escalation_tools.experiments.results import Findings
from escalation_tools.features.extraction import extract
from escalation_tools.features.precomputed import read_features
from escalation_tools.features.sets import FEATURE_SETS
from escalation_tools.features.table import Features

PROTOCOLS = {"gosztolya": gosztolya, "lefter": lefter}
SHOWN_PROBLEMS = 3


@dataclass(frozen=True)
class Experiment:
    ledger: Ledger
    clips: list[Clip]
    voices: dict[tuple[str, str], list[acoustics.Voice]]


def run_experiment(
    recipe: Recipe,
    places: Sequence[str],
    *,
    root: Path,
    cache: Path,
    jobs: int | None = None,
    skip_unreadable: bool = False,
) -> Experiment:
    protocol = PROTOCOLS[recipe.protocol]
    findings = Findings(recipe=recipe, notes=[*recipe.notes, *protocol.DEVIATIONS])
    ledger = Ledger(findings)
    findings.precomputed = _precomputed(recipe.features)
    corpora = gather(ledger, places, root)
    # Fails before the slow part.
    _trainable(Ledger(Findings(recipe=recipe, labels=findings.labels)), corpora)
    clips = [clip for members in corpora.values() for clip in members]
    tables = [read_features(Path(path), clips, name) for name, path in findings.precomputed.items()]
    for name in dict.fromkeys(recipe.features):
        if name in FEATURE_SETS and (skip_unreadable or not any(t.problems for t in tables)):
            tables.append(extract(clips, name, cache=cache, jobs=jobs))
            if deviation := FEATURE_SETS[name].deviation:
                ledger.note(deviation)

    # Every feature set is judged on the same clips.
    problems = {key: problem for table in tables for key, problem in table.problems.items()}
    findings.unreadable = list(dict.fromkeys(problems.values()))
    if problems and not skip_unreadable:
        shown = "; ".join(
            [*findings.unreadable[:SHOWN_PROBLEMS], "..."][: len(findings.unreadable)]
        )
        raise DataError(
            f"{len(problems)} of {len(clips)} clips cannot be used ({shown}). Mend them, or pass "
            "--skip-unreadable to go on and have the report list them"
        )
    corpora = {name: [c for c in own if c.key not in problems] for name, own in corpora.items()}
    clips = [clip for members in corpora.values() for clip in members]
    findings.data = summary.count(clips)
    findings.notes += summary.cautions(clips)
    if recipe.bound:
        ledger.note(f"Scaled features are bounded to ±{recipe.bound:g}; the papers' were not.")

    trainable = _trainable(ledger, corpora)
    for table in tables:
        results = protocol.run(ledger, corpora, trainable, table)
        findings.results += tqdm(results, f"fitting {table.name}", unit=" results", disable=None)
        for wanted, validate in (
            (recipe.folds, validation.cross_validate),
            (recipe.leave_one_corpus_out, validation.leave_one_corpus_out),
        ):
            if wanted:
                results = validate(protocol.train_and_test, ledger, corpora, trainable, table)
                findings.validations += tqdm(results, "validating", unit=" results", disable=None)
    voices = {}
    if recipe.protocol == "lefter" and recipe.acoustics:
        compare = _compare(tables) or extract(clips, "compare", cache=cache, jobs=jobs)
        if not (voices := acoustics.measure(clips, compare)):
            ledger.skip("Pitch, intensity and spectrograms", "there is no audio")
        findings.acoustics = acoustics.summarise(voices)
    return Experiment(ledger, clips, voices)


def _precomputed(features: Sequence[str]) -> dict[str, str]:
    """Paths by name. With ``compare=FILE``, results stand beside those published for ComParE."""
    paths: dict[str, str] = {}
    for entry in features:
        if entry not in FEATURE_SETS:
            name, _, place = ("", "", entry) if Path(entry).exists() else entry.partition("=")
            if not place or not Path(place).exists():
                choices = ", ".join(FEATURE_SETS)
                raise DataError(f"no features {entry}: give {choices}, or ARFF or CSV files")
            default = Path(place).resolve().stem
            name = name or default + "-file" * (default in FEATURE_SETS)
            if name in paths or name in features:
                raise DataError(f"two feature sets are called {name}; name one with NAME=PATH")
            paths[name] = str(Path(place).resolve())
    return paths


def _compare(tables: Sequence[Features]) -> Features | None:
    return next((table for table in tables if set(acoustics.FUNCTIONALS) <= set(table.names)), None)


def _trainable(ledger: Ledger, corpora: dict[str, list[Clip]]) -> list[str]:
    """The corpora that can be trained and tuned on. The rest serve as tests."""
    recipe, label = ledger.recipe, PROTOCOLS[ledger.recipe.protocol].LABEL
    reasons = {}
    for name, clips in corpora.items():
        train, devel = (labelled(clips, recipe, part) for part in ("train", "devel"))
        known = labelled(clips, recipe, *PARTITIONS)
        if all(clip.partition == "test" for clip in clips) and clips:
            reasons[name] = "it is kept for testing, and nothing is trained or tuned on it"
        elif not known:
            reasons[name] = f"no usable clip has {label}"
        elif len(set(truths(train, recipe))) < 2:
            reasons[name] = f"its train partition needs two different {label}"
        elif not devel:
            reasons[name] = f"it has no devel partition with {label}, which takes a second speaker"
        if 0 < len(known) < len(clips):
            lacking = len(clips) - len(known)
            ledger.note(f"{lacking} clips of {name} have no {label}, and count in no figure.")
    for name, reason in reasons.items():
        ledger.skip(f"Training on {name}, alone or merged", reason)
    if len(reasons) == len(corpora):
        causes = "; ".join(f"{name}: {reason}" for name, reason in reasons.items())
        labels = "".join(f". {line.rstrip('.')}" for line in ledger.findings.labels)
        raise DataError(f"there is nothing to train on ({causes}){labels}")
    return [name for name in corpora if name not in reasons]
