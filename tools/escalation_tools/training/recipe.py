"""What a recipe for ``escalation-tools build`` may say. docs/models.md explains each key."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from escalation_monitor.errors import DataError


class Section(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class EncoderRecipe(Section, kw_only=True):
    repository: str = "openai/whisper-base"
    layers: int = 2
    gate_steps: int


class ViewRecipe(Section, kw_only=True):
    front_end: Literal["compare", "encoder"]
    window_s: int
    contours: list[str] = []
    """The ComParE contours whose functionals are used. Empty for all."""
    complexity: float
    """The SVM's C."""
    dimensions: int = 32
    points: int = 2000
    gated: bool = False

    @property
    def name(self) -> str:
        return f"{self.front_end}-{self.window_s}s"


class StreamsRecipe(Section, kw_only=True):
    learn: int
    judge: int


class FusionRecipe(Section, kw_only=True):
    smoothing_s: tuple[float, float]
    """Of heat, and of harshness."""
    baseline_share: tuple[float, float]
    false_alerts_per_hour: float
    """What calm talk and sounds may raise, on the held-out streams."""
    cheerful_share: float
    """How many of the cheerful passages there may count as harsh."""
    margin: float = 0.0
    """Added to the threshold of heat, for voices less like ours than the held-out ones are."""
    release: float
    calm_s: int


class Recipe(Section, kw_only=True):
    name: str
    summary: str
    seed: int = 0
    anger_scores: dict[str, float]
    encoder: EncoderRecipe | None = None
    streams: StreamsRecipe
    views: list[ViewRecipe]
    fusion: FusionRecipe


def load_recipe(path: Path) -> Recipe:
    try:
        recipe = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Recipe)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise DataError(f"{path}: {error}") from error
    if recipe.encoder is None and any(view.front_end == "encoder" for view in recipe.views):
        raise DataError(f"{path}: a view of the encoder needs an [encoder] section")
    return recipe
