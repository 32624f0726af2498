"""What a recipe for ``escalation-tools build`` may say. docs/models.md explains each key."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from escalation_monitor.detection.description import Positive
from escalation_monitor.errors import DataError

Count = Annotated[int, Meta(ge=1)]


class Section(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class EncoderRecipe(Section, kw_only=True):
    repository: str
    layers: list[int]
    """Those whose output is pooled, counted from 1. The lists below cover every layer."""
    context_s: list[Annotated[int, Meta(ge=2, le=30)]]
    heads: list[Count]
    units: list[Count]
    streams: Count
    """Heard to prune it. Twice as many teach it which frames are speech."""

    def __post_init__(self) -> None:
        depth = max(self.layers, default=0)
        if {len(self.context_s), len(self.heads), len(self.units)} != {depth}:
            raise ValueError(f"context_s, heads and units each need {depth} values")


class ViewRecipe(Section, kw_only=True):
    front_end: Literal["compare", "is13", "encoder", "deepspectrum"]
    window_s: Annotated[int, Meta(ge=1, le=300)]
    contours: list[str] = []
    """The ComParE contours whose functionals are used. Empty for all."""
    shrinkage: Positive = 0.4
    """Added to the features' covariance, as a share of their mean variance."""
    complexity: Positive = 0.01
    """The SVMs' C."""
    blocks: Count = 1
    """Into how many equal parts the features fall, whose covariances are estimated apart."""
    level_shifts: tuple[float, float] = (0.0, 0.0)
    """Added to where the SVM's medium and high begin. They do not move any alert."""
    dimensions: Count = 32
    points: Count = 2000
    gated: bool = False


class StreamsRecipe(Section, kw_only=True):
    learn: Count
    judge: Count


class TrackRecipe(Section, kw_only=True):
    """All but the seconds are in units of the distance from calm speech to acted anger."""

    threshold: Positive
    smoothing_s: float
    quick_s: float
    quick_margin: Positive
    baseline_limit: float


class FusionRecipe(Section, kw_only=True):
    heat: TrackRecipe
    harshness: TrackRecipe
    liveliness: float
    """The share of heat that is taken out of harshness."""
    loudness: float
    """Heat for each dB above the room's usual speech."""
    high: float
    release: float
    calm_s: Count


class ModelRecipe(Section, kw_only=True):
    name: str
    summary: str
    seed: int = 0
    base: list[Literal["open", "compare"]] = []
    """Shipped models whose views are taken over as they are. The first lends its fusion."""
    most_share: Annotated[float, Meta(gt=0, le=1)] = 0.3
    """Of the say, for whatever joins the first base."""
    borrow: bool = False
    """Leave the bases' files where they are, instead of copying them."""
    anger_scores: dict[str, float] = {}
    encoder: EncoderRecipe | None = None
    streams: StreamsRecipe
    views: list[ViewRecipe] = []
    fusion: FusionRecipe | None = None
    shift: tuple[float, float] = (0.0, 0.0)
    """Points added to the thresholds of heat and of harshness."""

    def __post_init__(self) -> None:
        if bool(self.base) == bool(self.fusion):
            raise ValueError("give either a base or a [fusion] section")
        if len(self.base) + bool(self.views) != 1 + bool(self.base):
            raise ValueError("give views, one base and views, or two bases")
        has_encoder = self.encoder or "open" in self.base
        if not has_encoder and any(view.front_end == "encoder" for view in self.views):
            raise ValueError("a view of the encoder needs an [encoder] section, or the base open")


def load_recipe(path: Path) -> ModelRecipe:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=ModelRecipe)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise DataError(f"{path}: {error}") from error
