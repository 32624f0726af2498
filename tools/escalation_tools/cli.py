"""The ``escalation-tools`` command."""

import sys
from collections.abc import Sequence

from escalation_monitor.commands.cli import dispatch

COMMANDS = {
    "import": "describe a corpus, a folder or a sheet as a manifest",
    "extract": "compute and cache the features of a manifest's clips",
    "experiment": "run a paper's protocol and write its report",
    "export": "make a model from one result of an experiment",
    "build": "build a model for live sound from a recipe",
    "evaluate": "measure catches and false alerts on labelled recordings",
    "benchmark": "measure speed and memory",
    "soak": "push a day of audio through the live path, and watch for leaks",
}


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return dispatch("escalation-tools", "escalation_tools", COMMANDS, arguments)
    except ModuleNotFoundError as error:
        extra = "encoder" if error.name in ("torch", "onnxscript") else "tools"
        advice = f'in the project\'s folder, run: pip install ".[{extra}]"'
        print(f"escalation-tools: {error.name} is not installed; {advice}", file=sys.stderr)
        return 1
