"""What an experiment found: the contents of ``results.json``."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from escalation_monitor.errors import DataError
from escalation_tools.experiments.recipe import Recipe

FORMAT = 1
RESULTS, CLIPS = "results.json", "used-clips.csv"


class Figure(Struct):
    """A measure and its 95% interval. None is undefined, as is the correlation of a constant."""

    value: float | None
    low: float | None = None
    high: float | None = None
    published: float | None = None


class Cell(Struct, kw_only=True):
    """One result's figures on one set of clips."""

    on: str
    """``devel``, ``test`` or another corpus's name; then, after a slash, any subgroup."""
    clips: int
    resampled: str
    """``speaker`` or ``clip``: what the bootstrap drew, of which there were ``units``.

    ``corpus`` marks a mean of corpora.
    """
    units: int
    figures: dict[str, Figure]
    confusion: list[list[int]]
    """Rows are the truth and columns the prediction, each from low to high."""


class Result(Struct, kw_only=True):
    """One method, tuned on one training set's development clips."""

    id: str = ""
    features: str
    train: list[str]
    method: str
    objective: str = "uar"
    upsampling: bool = False
    parameters: dict[str, float]
    cells: list[Cell] = []

    def __post_init__(self) -> None:
        variant = "-upsampled" * self.upsampling if self.method == "svm" else f"-{self.objective}"
        parts = self.features, "+".join(sorted(self.train)), self.method + variant
        self.id = ".".join(map(slug, parts))

    def cell(self, on: str) -> Cell | None:
        return next((cell for cell in self.cells if cell.on == on), None)


class Findings(Struct, kw_only=True):
    format: int = FORMAT
    recipe: Recipe
    data: list[dict[str, Any]] = []
    precomputed: dict[str, str] = {}
    """Where each feature set that was not extracted came from."""
    results: list[Result] = []
    validations: list[Result] = []
    """Cross-validated, or with each corpus left out. Each round had parameters of its own."""
    acoustics: list[dict[str, Any]] = []
    not_run: list[str] = []
    notes: list[str] = []
    """Deviations from the paper, and limits of the data."""
    labels: list[str] = []
    """What became of labels that are not levels."""
    unused: list[str] = []
    unreadable: list[str] = []


def slug(name: str) -> str:
    """``name``, safe as part of a file's name."""
    return re.sub(r"[^\w+-]", "_", name)


def join(names: Sequence[str]) -> str:
    return " + ".join(names)


def load_findings(folder: Path) -> Findings:
    try:
        document = msgspec.json.decode((folder / RESULTS).read_bytes())
        if document["format"] > FORMAT:
            raise DataError(f"{folder} is from a later release: upgrade escalation-monitor")
        return msgspec.convert(document, Findings)
    except (FileNotFoundError, NotADirectoryError):
        raise DataError(f"{folder} is no experiment's folder: it has no {RESULTS}") from None
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise DataError(f"{folder / RESULTS} is damaged: {error}") from None
