"""What an experiment's TOML file holds. docs/experiments.md describes each setting."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from escalation_monitor.errors import DataError
from escalation_tools.corpora.labels import Mapping
from escalation_tools.corpora.splits import SHARES
from escalation_tools.sheets.reader import read_text

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}
Objective = Literal["cc", "uar", "f1"]
Positive = Annotated[float, Meta(gt=0, lt=1e9)]


class Corpus(Struct, forbid_unknown_fields=True, kw_only=True):
    name: str
    kind: str = "sheet"
    source: str = ""
    """Its name on the command line, if not ``name``. Two labellings of one corpus share it."""
    path: str = ""
    mapping: str = ""
    limit: Annotated[int, Meta(ge=1)] | None = None
    test_only: bool = False
    terms: str = ""
    published_clips: int | None = None

    def __post_init__(self) -> None:
        self.source = self.source or self.name


class Published(Struct, forbid_unknown_fields=True, kw_only=True):
    """A paper's figures for the cell with this address."""

    result: str
    on: str
    figures: dict[str, float]


class Recipe(Struct, forbid_unknown_fields=True, kw_only=True):
    format: Literal[1] = 1
    title: str = "Experiment"
    protocol: Literal["gosztolya", "lefter"]
    features: Annotated[list[str], Meta(min_length=1)] = field(default_factory=lambda: ["compare"])
    corpora: list[Corpus] = []
    mappings: dict[str, Mapping] = {}
    split: tuple[float, float, float] = SHARES
    seed: Annotated[int, Meta(ge=0)] = 0
    bound: Positive | None = None
    costs: list[Positive] = []
    """The values of C to try, if not the protocol's own."""
    objectives: Annotated[list[Objective], Meta(min_length=1)] = field(
        default_factory=lambda: ["cc", "uar", "f1"]
    )
    largest_merge: Annotated[int, Meta(ge=1)] = 4
    folds: Annotated[int, Meta(ge=0)] = 0
    """Of a cross-validation by speaker, beside the protocol. 0 is none."""
    leave_one_corpus_out: bool = False
    subgroups: dict[str, list[str]] = {}
    acoustics: bool = True
    notes: list[str] = []
    published: list[Published] = []

    def __post_init__(self) -> None:
        if self.folds in (1, 2):
            raise ValueError("folds must be 3 or more: to train, to tune and to test on")
        if len({corpus.name for corpus in self.corpora}) < len(self.corpora):
            raise ValueError("two corpora have the same name")
        for corpus in self.corpora:
            if corpus.mapping and corpus.mapping not in self.mappings:
                raise ValueError(f"there is no [mappings.{corpus.mapping}] for {corpus.name}")


def load_recipe(name_or_file: str, overrides: dict[str, object] | None = None) -> Recipe:
    path = SHIPPED.get(name_or_file, Path(name_or_file))
    if not path.is_file():
        raise DataError(f"no recipe {name_or_file}: give {', '.join(SHIPPED)} or a TOML file")
    try:
        return msgspec.convert(tomllib.loads(read_text(path)) | (overrides or {}), Recipe)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise DataError(f"{name_or_file}: {error}") from None
