"""Corpora in their makers' layouts, and users' own, as lists of clips."""

from collections.abc import Callable, Sequence
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora import acted, challenges, own
from escalation_tools.corpora.clips import Clip
from escalation_tools.corpora.files import audio_files

__all__ = ["KINDS", "LEVELS", "Clip", "read_corpus", "unused_audio"]

KINDS: dict[str, Callable[[Path], list[Clip]]] = {
    "sspnet": challenges.read_sspnet,
    "compare2021": challenges.read_compare2021,
    "crema-d": acted.read_crema_d,
    "emodb": acted.read_emodb,
    "ravdess": acted.read_ravdess,
    "banglaser": acted.read_banglaser,
    "nemo": acted.read_nemo,
    "folders": own.read_folders,
    "sheet": own.read_sheet_of_clips,
}


def read_corpus(kind: str, folder: Path) -> list[Clip]:
    """The clips in a fixed order, without decoding any. A labelled clip's audio may be missing."""
    if kind not in KINDS:
        raise DataError(f"no kind of corpus is called {kind!r}; choose from {', '.join(KINDS)}")
    if not (folder.is_dir() or (kind == "sheet" and folder.is_file())):
        raise DataError(f"{folder}: no such {'file' if kind == 'sheet' else 'folder'}")
    if not (clips := KINDS[kind](folder.resolve())):
        raise DataError(f"{folder} holds no clips in the {kind} layout (see docs/corpora.md)")
    return clips


def unused_audio(kind: str, folder: Path, clips: Sequence[Clip]) -> list[str]:
    """One line for each audio file that no clip came from, in that format or another."""
    used = {clip.path.stem if kind != "folders" else clip.path for clip in clips}
    return [
        f"{path}: left out, since it has no label in the {kind} layout"
        for path in ([] if kind == "sheet" else audio_files(folder.resolve()))
        if path.stem not in used and path not in used
    ]
