"""A model is a folder: a JSON description, ONNX files and arrays. Nothing in it is a pickle."""

from os import PathLike
from pathlib import Path

import msgspec
import numpy as np

from escalation_monitor.detection.description import FORMAT, Description
from escalation_monitor.detection.frontends import load_frontend
from escalation_monitor.detection.view import View
from escalation_monitor.detection.windows import wanted_by
from escalation_monitor.errors import ModelError

SHIPPED = ("default", "compare", "open")
PARTS = ("*.onnx", "*.npz")


class Model:
    """Safe to share among threads and sources."""

    def __init__(self, description: Description, folder: Path) -> None:
        self.description, self.folder = description, folder
        self.name, self.terms = description.name, description.terms
        self.fingerprint = description.fingerprint
        homes = [folder, *(_lender(*each) for each in description.borrows.items())]
        parts = (path for home in homes[::-1] for kind in PARTS for path in home.glob(kind))
        self.files = {path.name: path for path in parts}
        """Its networks and arrays, wherever they lie."""

        def home(file: str) -> Path:
            return self.files[file].parent if file in self.files else folder

        self.front_ends = {
            name: load_frontend(settings, home(settings.get("file", "")))
            for name, settings in description.front_ends.items()
        }
        self.views = [View(view, home(f"{view.name}.npz")) for view in description.views]
        self.wanted = wanted_by(description.views, self.front_ends)


def _lender(name: str, fingerprint: str) -> Path:
    if name not in SHIPPED or read_description(name).fingerprint != fingerprint:
        raise ModelError(f"this model needs the files of another release's {name!r}")
    return find_model(name)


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


def read_description(name_or_folder: str | PathLike[str]) -> Description:
    document = msgspec.json.decode((find_model(name_or_folder) / "manifest.json").read_bytes())
    if document["format"] > FORMAT:
        raise ModelError(
            f"model {name_or_folder} has format {document['format']}, and this release reads "
            f"up to {FORMAT}: upgrade escalation-monitor"
        )
    return msgspec.convert(document, Description)


def load_model(name_or_folder: str | PathLike[str]) -> Model:
    try:
        model = Model(read_description(name_or_folder), find_model(name_or_folder))
        for view in model.views:
            # Parts that do not fit each other show now, not at the first row.
            blank = np.zeros((1, len(view.settings.features)), np.float32)
            view.hears_speech(blank)
            view.score(blank)
    except ModelError:
        raise
    except Exception as error:  # From numpy, zipfile, msgspec or onnxruntime.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise ModelError(f"model {name_or_folder} is damaged: {cause}") from error
    return model
