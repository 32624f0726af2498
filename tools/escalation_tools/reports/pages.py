"""Fills the templates in this folder."""

import base64
from pathlib import Path

import jinja2

from escalation_monitor.sources.decoding import player_time
from escalation_tools.experiments.results import Result, join
from escalation_tools.features.sets import FEATURE_SETS

MEASURES = {
    "cc": "CC", "rmse": "RMSE", "accuracy": "Acc.", "uar": "UAR", "f1": "F1",
    "war": "WAR", "uar_raised": "UAR, raised or not",
}  # fmt: skip
METHODS = {"shepard": "IDW, Shepard", "franke": "IDW, Franke", "svr": "SVR", "svm": "SVM"}


def number(value: float | None, measure: str) -> str:
    return "n/a" if value is None else f"{value:.{3 if measure in ('cc', 'rmse') else 1}f}"


def method(result: Result) -> str:
    parameters = ", ".join(f"{name} = {value:g}" for name, value in result.parameters.items())
    return f"{METHODS[result.method]}{', upsampled' * result.upsampling}, {parameters}"


def feature_title(name: str) -> str:
    return FEATURE_SETS[name].title if name in FEATURE_SETS else name


def embedded(image: bytes, form: str) -> str:
    return f"data:image/{form};base64,{base64.b64encode(image).decode()}"


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"MEASURES": MEASURES}
    environment.filters |= {
        "number": number, "method": method, "merged": join, "feature_title": feature_title,
        "clock": player_time,
    }  # fmt: skip
    return environment.get_template(template).render(values)
