"""What a model's ``manifest.json`` holds. docs/models.md describes the folder."""

import hashlib
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from escalation_monitor.messages import Level

FORMAT = 2
"""What format 1 lacks is UNSET, so that its fingerprints stay as they were."""
CALM_SCORE, TOP_SCORE = -10.0, 10.0

Positive = Annotated[float, Meta(gt=0)]


class IdwSettings(Struct, kw_only=True):
    power: Positive
    radius: Positive | None = None
    """Franke and Nielson's R. Without it the weights are Shepard's."""
    gain: float = 1.0
    offset: float = 0.0
    lowest: float = CALM_SCORE
    highest: float = TOP_SCORE
    weight: float = 0.0
    """Its say in heat."""
    harshness_weight: float | UnsetType = UNSET


class SvmSettings(Struct, kw_only=True):
    levels: list[Level]
    """In the order of its margins. Empty for a regressor, whose one output is a score."""
    weight: float = 0.0
    harshness_weight: float | UnsetType = UNSET


class ViewSettings(Struct, kw_only=True):
    """One front end's features over one length of window, and the heads that read them."""

    name: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    front_end: str
    window_s: Annotated[int, Meta(ge=1, le=300)]
    features: Annotated[list[str], Meta(min_length=1)]
    bound: Positive | None = None
    """The most standard deviations that one feature may count for."""
    gated: bool = False
    """The view has an SVM that tells speech from other sound. A second without counts as calm."""
    idw: IdwSettings | None = None
    svm: SvmSettings | None = None
    harshness_weight: float | None = None
    """Set if the view has an SVM that tells angry voices from cheerful ones."""


class Quick(Struct):
    """A second, shorter smoothing, which counts once it is ``margin`` points above the first."""

    smoothing_s: Annotated[float, Meta(ge=1)]
    margin: Positive


class TrackSettings(Struct, kw_only=True):
    """One weighted sum of heads, in points of score."""

    bias: float = 0.0
    usual: float = CALM_SCORE
    """Its value for calm speech."""
    smoothing_s: Annotated[float, Meta(ge=1)] = 2.0
    baseline_share: float = 0.0
    baseline_limit: float = 0.0
    quick: Quick | UnsetType = UNSET


class FusionSettings(Struct, kw_only=True):
    """From the heads' weighted sums to levels. All but the seconds are in points of score."""

    heat: TrackSettings = field(default_factory=TrackSettings)
    harshness: TrackSettings | None = None
    thresholds: tuple[float, float, float, float, float] = (3.0, 1.5, 0.0, -1.5, -3.0)
    """Where an alert starts, for sensitivities 1 to 5."""
    high: float = 5.0
    release: Annotated[float, Meta(ge=0)] = 3.0
    """How far below its threshold the score must stay, for ``calm_s``, to end an alert."""
    calm_s: Annotated[int, Meta(ge=1)] = 12
    loudness: float | UnsetType = UNSET
    """Added to heat for each dB by which speech is louder than is usual in the room."""

    @property
    def biases(self) -> tuple[float, float]:
        return self.heat.bias, self.harshness.bias if self.harshness else 0.0


class Description(Struct, kw_only=True):
    format: int = FORMAT
    name: str
    terms: str
    data: list[str] = []
    front_ends: dict[str, dict[str, Any]]
    views: Annotated[list[ViewSettings], Meta(min_length=1)]
    """The first is the one in which a room's own points lie."""
    fusion: FusionSettings
    figures: dict[str, Any] = {}
    borrows: dict[str, str] = {}
    """Shipped models, with their fingerprints, that hold the files which this folder lacks."""

    @property
    def fingerprint(self) -> str:
        """Differs between models whose scores or points cannot be compared."""
        scoring = msgspec.json.encode((self.front_ends, self.views, self.fusion))
        return hashlib.sha256(scoring).hexdigest()[:16]
