"""``escalation-monitor devices``"""

import argparse
import re
import shlex

from escalation_monitor.errors import AudioError
from escalation_monitor.sources.capture import NO_MICROPHONE
from escalation_monitor.sources.microphone import list_microphones


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def main(options: argparse.Namespace) -> int:
    microphones = list_microphones()
    if not microphones:
        raise AudioError(NO_MICROPHONE)
    names = [each["name"] for each in microphones]
    print(f"{'RATE':>6}  CHANNELS  DEFAULT  --source")
    for each in microphones:
        # The card's number changes when it is plugged in again, so leave it out if possible.
        short = re.sub(r" \(hw:\d+,\d+\)$", "", each["name"])
        unique = sum(short.casefold() in name.casefold() for name in names) == 1
        source = shlex.quote(f"mic:{short if unique else each['name']}")
        print(f"{each['rate']:6}  {each['channels']:8}  {'yes' * each['default']:7}  {source}")
    return 0
