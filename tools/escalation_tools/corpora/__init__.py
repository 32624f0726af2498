"""Corpora in their makers' layouts, and users' own, as lists of clips."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_tools.corpora import acted, annotations, challenges, own
from escalation_tools.corpora.clips import Clip
from escalation_tools.corpora.files import AUDIO_SUFFIXES, passed_over

__all__ = ["KINDS", "Clip", "read_corpus", "unused_files"]

PUBLIC: dict[str, Callable[[Path], list[Clip]]] = {
    "sspnet": challenges.read_sspnet,
    "compare2021": challenges.read_compare2021,
    "crema-d": acted.read_crema_d,
    "emodb": acted.read_emodb,
    "ravdess": acted.read_ravdess,
    "banglaser": acted.read_banglaser,
    "nemo": acted.read_nemo,
}
KINDS = (*PUBLIC, "folders", "labels", "sheet")


def read_corpus(
    kind: str, folder: Path, *, labels: Collection[str] = (), tier: str = ""
) -> list[Clip]:
    """The clips in a fixed order, without decoding any. A labelled clip's audio may be missing.

    ``labels`` are more names for folders of clips, and ``tier`` is the one to read in label files.
    """
    if kind not in KINDS:
        raise DataError(f"no kind of corpus is called {kind!r}; choose from {', '.join(KINDS)}")
    if not (folder.is_dir() or (kind in ("sheet", "labels") and folder.is_file())):
        raise DataError(f"{folder}: no such {'file' if kind == 'sheet' else 'folder'}")
    advice = "see docs/corpora.md"
    match kind:
        case "folders":
            clips = own.read_folders(folder.resolve(), labels)
            advice = "call folders low, medium and high, or give --level FOLDER=LEVEL"
        case "labels":
            clips = own.read_labelled(folder.resolve(), tier)
        case "sheet":
            clips = own.read_sheet_of_clips(folder.resolve(), tier)
        case _:
            clips = PUBLIC[kind](folder.resolve())
    if not clips:
        raise DataError(f"{folder} holds no clips in the {kind} layout ({advice})")
    return clips


def unused_files(kind: str, folder: Path, clips: Sequence[Clip]) -> list[str]:
    """One line for each file that no clip came from: in the folder, or beside a sheet's audio.

    A public corpus's documents, and its clips in further formats, are expected.
    """
    used = {clip.path for clip in clips}
    if not folder.is_dir():
        homes = filter(Path.is_dir, {path.parent for path in used} if kind == "sheet" else ())
        others = sorted(path for home in homes for path in home.iterdir() if path not in used)
        return [
            f"{path}: left out, since {folder.name} does not list it"
            for path in others
            if path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith(".")
        ]
    if kind == "labels":
        used.update(*annotations.files_beside(used).values())
    formats = {clip.path.stem: clip.path.suffix for clip in clips if kind in PUBLIC}
    lines = []
    for path in passed_over(folder.resolve(), used):
        if path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith("."):
            if formats.get(path.stem, path.suffix) == path.suffix:
                why = (
                    "has a namesake"
                    if path.stem in formats
                    else f"has no label in the {kind} layout"
                )
                lines.append(f"{path}: left out, since it {why}")
        elif kind in ("folders", "labels"):
            lines.append(f"{path}: left out, since it is hidden, or is no recording or its labels")
    return lines
