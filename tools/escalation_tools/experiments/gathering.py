"""From a recipe and the places that the user names, to labelled and partitioned clips."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_tools.corpora import Clip, read_corpus, splits, summary, unused_files
from escalation_tools.corpora.files import fold
from escalation_tools.corpora.labels import scenes
from escalation_tools.experiments.ledger import Ledger
from escalation_tools.experiments.recipe import Corpus, Recipe


def gather(ledger: Ledger, places: Sequence[str], root: Path) -> dict[str, list[Clip]]:
    """``places`` are ``PATH`` or ``NAME=PATH``. A recipe's own paths start at ``root``."""
    recipe = ledger.recipe
    given = [_named(place) for place in places]
    found = _listed(ledger, given, root) if recipe.corpora else _unlisted(ledger, given)
    corpora = {}
    for corpus, clips in found:
        if corpus.name in ("devel", "test") or "/" in corpus.name:
            raise DataError(f"a corpus cannot be called {corpus.name!r}; give it as NAME=PATH")
        clips = [replace(clip, corpus=corpus.name) for clip in clips]
        splits.check_partitions(clips)
        corpora[corpus.name] = _prepare(ledger, corpus, clips)
    if not corpora:
        names = dict.fromkeys(corpus.source for corpus in recipe.corpora)
        advice = " ".join(f"{name}=PATH" for name in names) or "a manifest"
        raise DataError(f"found no corpus: give {advice}")
    return corpora


def _named(place: str) -> tuple[str, Path]:
    name, _, path = place.partition("=")
    return (
        (name, Path(path).expanduser()) if path and not Path(place).exists() else ("", Path(place))
    )


def _read(ledger: Ledger, kind: str, path: Path) -> list[Clip]:
    kind = "sheet" if path.is_file() else kind
    clips = read_corpus(kind, path)
    if unused := unused_files(kind, path, clips):
        ledger.findings.unused += unused
    return clips


def _unlisted(ledger: Ledger, given: list[tuple[str, Path]]) -> list[tuple[Corpus, list[Clip]]]:
    """For a recipe that names no corpora: whichever the manifests hold."""
    corpora = defaultdict(list)
    for name, path in given:
        if not path.exists():
            raise DataError(f"{path}: no such file or folder")
        for clip in _read(ledger, "folders", path):
            corpora[name or clip.corpus].append(clip)
    return [(Corpus(name=name), clips) for name, clips in corpora.items()]


def _listed(
    ledger: Ledger, given: list[tuple[str, Path]], root: Path
) -> list[tuple[Corpus, list[Clip]]]:
    paths = {_source(ledger.recipe, name, path): path for name, path in given}
    if len(paths) < len(given):
        raise DataError("two paths were given for one corpus")
    found = []
    for corpus in ledger.recipe.corpora:
        if corpus.source in paths or (corpus.path and (root / corpus.path).exists()):
            path = paths.get(corpus.source, root / corpus.path)
            found.append((corpus, _read(ledger, corpus.kind, path)))
        else:
            ledger.skip(f"Every cell with {corpus.name}", f"no {corpus.source}=PATH was given")
    return found


def _source(recipe: Recipe, name: str, path: Path) -> str:
    sources = {fold(corpus.source): corpus.source for corpus in recipe.corpora}
    if len(sources) == 1 and not name:
        return recipe.corpora[0].source
    if fold(name or path.stem) not in sources:
        choices = ", ".join(sources.values())
        raise DataError(f"{name or path}: write NAME=PATH, where NAME is one of {choices}")
    return sources[fold(name or path.stem)]


def _prepare(ledger: Ledger, corpus: Corpus, clips: list[Clip]) -> list[Clip]:
    recipe = ledger.recipe
    if corpus.limit and corpus.limit < len(clips):
        ledger.note(
            f"{corpus.name} is cut to {corpus.limit} of its {len(clips)} clips, drawn from each "
            f"level in turn with seed {recipe.seed}."
        )
        kept = {clip.key for clip in splits.subset(clips, corpus.limit, seed=recipe.seed)}
        clips = [clip for clip in clips if clip.key in kept]
    if corpus.test_only:
        clips = [replace(clip, partition="test") for clip in clips]
    elif not all(clip.partition for clip in clips):
        shares = "/".join(f"{share:g}" for share in recipe.split)
        ledger.note(f"{corpus.name} had no partitions, and is split {shares} by speaker.")
    ledger.findings.notes += summary.merged(clips)
    # Before the mapping, so that two labellings of one corpus get the same partitions.
    clips = splits.split(clips, shares=recipe.split, seed=recipe.seed)
    clips = scenes(recipe.mappings[corpus.mapping].apply(clips) if corpus.mapping else clips)
    ledger.findings.labels += summary.labelling(clips)
    if corpus.published_clips not in (None, len(clips)):
        ledger.note(
            f"{corpus.name} has {len(clips)} clips; the paper had {corpus.published_clips}."
        )
    return clips
