"""``escalation-tools benchmark``. Each benchmark is a module of ``benchmarks``."""

import argparse
import importlib

BENCHMARKS = {
    "speed": "CPU, memory and delay of the shipped models, beside openSMILE on each window",
    "detection": "levels, long rows, female and male voices, and marks, on RAVDESS",
    "clients": "many websocket clients, some of them stalled",
    "fleet": "a hub with many devices",
    "delivery": "how soon an alert reaches working contacts, while others fail",
    "microphone": "where catches fall off as a microphone gets worse, beside what check says",
    "decoding": "what decoding adds to analyze, and what the API's push costs",
    "history": "alerts during an export, a prune and a review of 500,000",
    "kills": "whether kills at random moments lose a start, an end or an edit",
    "extraction": "cold feature extraction, beside a loop over openSMILE",
    "search": "the search for IDW's c and r",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    listing = "; ".join(f"{name}: {summary}" for name, summary in BENCHMARKS.items())
    parser.add_argument("name", choices=BENCHMARKS, metavar="NAME", help=listing)
    parser.add_argument("rest", nargs=argparse.REMAINDER, metavar="...", help="see NAME --help")


def main(options: argparse.Namespace) -> int:
    module = importlib.import_module(f"escalation_tools.benchmarks.{options.name}")
    parser = argparse.ArgumentParser(
        prog=f"escalation-tools benchmark {options.name}", description=BENCHMARKS[options.name]
    )
    module.add_arguments(parser)
    status: int = module.main(parser.parse_args(options.rest))
    return status
