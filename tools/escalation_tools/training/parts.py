"""What a recipe's model is made of, before anything is fitted."""

import hashlib
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from escalation_monitor.common.files import replacing
from escalation_monitor.detection.description import ViewSettings
from escalation_monitor.detection.frontends.compare import contour_of
from escalation_monitor.detection.model import load_model
from escalation_monitor.errors import DataError
from escalation_tools.features.codekey import code_key
from escalation_tools.features.sets import feature_set
from escalation_tools.training.hearing import FeatureCache
from escalation_tools.training.material import Material
from escalation_tools.training.recipe import EncoderRecipe, ModelRecipe, ViewRecipe


class Parts:
    def __init__(self, recipe: ModelRecipe, material: Material, cache: Path) -> None:
        self.bases = [load_model(name) for name in recipe.base]
        self.front_ends: dict[str, dict[str, Any]] = {}
        self.lent: dict[str, Path] = {}
        """The bases' files, by name."""
        for base in self.bases:
            self.front_ends |= base.description.front_ends
            self.lent |= {n: path for n, path in base.files.items() if n != "reference.npz"}
        self.networks: dict[str, Path] = {}
        for name in {view.front_end for view in recipe.views} - set(self.front_ends):
            self.front_ends[name] = feature_set(name).settings
            if name == "encoder" and recipe.encoder:
                self.networks["encoder.onnx"] = _encoder(recipe.encoder, material, cache)
            elif network := feature_set(name).network(cache):
                self.networks[network.name] = network
        self.features = FeatureCache(self.front_ends, self.lent | self.networks, cache)
        self.kept = [view for base in self.bases for view in base.views]
        for view in self.kept[1:]:  # A second gate could only shut out more speech.
            view.gate, view.settings = None, replace(view.settings, gated=False)
        self.own = [self._view(view) for view in recipe.views]

    @property
    def views(self) -> list[ViewSettings]:
        return [*(view.settings for view in self.kept), *self.own]

    def _view(self, recipe: ViewRecipe) -> ViewSettings:
        names = self.features.front_ends[recipe.front_end].names
        if unknown := set(recipe.contours) - set(map(contour_of, names)):
            raise DataError(f"{recipe.front_end} has no contour {min(unknown)!r}")
        features = [n for n in names if not recipe.contours or contour_of(n) in recipe.contours]
        return ViewSettings(
            name=f"{'own-' * bool(self.bases)}{recipe.front_end}-{recipe.window_s}s",
            front_end=recipe.front_end,
            window_s=recipe.window_s,
            # Across corpora the encoder's deviations add nothing to its means.
            features=[name for name in features if not name.startswith("deviation[")],
            gated=recipe.gated,
        )


def _encoder(recipe: EncoderRecipe, material: Material, cache: Path) -> Path:
    """Builds that differ only in their seed or heads share it."""
    heard = [(each.maker, each.clip.path.stem) for group in material.groups for each in group]
    code = code_key("escalation_tools.encoder.making")
    key = hashlib.sha256(repr((recipe, heard, code)).encode()).hexdigest()[:16]
    if not (path := cache / f"encoder-{key}" / "encoder.onnx").exists():
        from escalation_tools.encoder.making import make_encoder  # Brings torch.

        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            make_encoder(recipe, material.split(0)[0], draft)
    return path
