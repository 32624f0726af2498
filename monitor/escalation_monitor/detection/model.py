"""A model is a folder: a JSON description, ONNX files and arrays. Nothing in it is a pickle."""

import hashlib
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np

from escalation_monitor.detection.description import FORMAT, Description
from escalation_monitor.detection.frontends import load_frontend
from escalation_monitor.detection.view import View
from escalation_monitor.errors import ModelError

SHIPPED = ("default", "compare", "open")


class Model:
    """Safe to share among threads and sources."""

    def __init__(self, description: Description, folder: Path) -> None:
        self.description, self.folder = description, folder
        self.manifest = description
        self.name, self.terms = description.name, description.terms
        self.front_ends = {
            name: load_frontend(settings, folder)
            for name, settings in description.front_ends.items()
        }
        self.views = [View(settings, folder) for settings in description.views]
        self.wanted: dict[str, dict[int, list[int]]] = {name: {} for name in self.front_ends}
        for view in description.views:
            positions = {name: i for i, name in enumerate(self.front_ends[view.front_end].names)}
            self.wanted[view.front_end][view.window_s] = [positions[f] for f in view.features]

    @property
    def fingerprint(self) -> str:
        """Differs between models whose scores or points cannot be compared."""
        scoring = (self.description.front_ends, self.description.views, self.description.fusion)
        return hashlib.sha256(msgspec.json.encode(scoring)).hexdigest()[:16]


def find_model(name_or_folder: str | PathLike[str]) -> Path:
    """A shipped model's name wins over a folder of that name: write ``./open`` for the folder."""
    package = Path(__file__).parents[1]
    # A wheel carries the models inside the package. A checkout has them at its top.
    shipped = package / "models" if (package / "models").is_dir() else package.parents[1] / "models"
    folder = shipped / name_or_folder if name_or_folder in SHIPPED else Path(name_or_folder)
    if not (folder / "manifest.json").is_file():
        choices = ", ".join(SHIPPED)
        raise ModelError(
            f"no model {name_or_folder}: give {choices} or a folder with manifest.json"
        )
    return folder


def load_model(name_or_folder: str | PathLike[str]) -> Model:
    folder = find_model(name_or_folder)
    try:
        document = msgspec.json.decode((folder / "manifest.json").read_bytes())
        if document["format"] > FORMAT:
            raise ModelError(
                f"model {name_or_folder} has format {document['format']}, and this release reads "
                f"up to {FORMAT}: upgrade escalation-monitor"
            )
        model = Model(msgspec.convert(document, Description), folder)
        for view in model.views:
            # Parts that do not fit each other show now, not at the first row.
            blank = np.zeros((1, len(view.settings.features)), np.float32)
            view.judge(blank[0])
            view.score(blank)
    except ModelError:
        raise
    except Exception as error:  # From numpy, zipfile, msgspec or onnxruntime.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise ModelError(f"model {name_or_folder} is damaged: {cause}") from error
    return model
