"""The configured contacts, and the outputs that reach them."""

from collections import Counter
from importlib import import_module
from typing import Protocol

from escalation_monitor.config.settings import Config, ContactSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.messages import News
from escalation_monitor.outputs.wording import Wording

KINDS = ("webhook", "apprise")
"""Each is a table of the configuration, and a module here with a function ``outputs``."""


class Output(Protocol):
    name: str

    def send(self, message: News) -> None:
        """Deliver it or raise DeliveryError, in bounded time. Several threads call it at once."""


class ContactOutput(Output, Protocol):
    hears_ends: bool


def named(config: Config) -> dict[str, ContactSettings]:
    """Every contact, by its name."""
    return {name: settings for _, _, name, settings in _tables(config)}


def open_outputs(config: Config, wording: Wording) -> dict[str, list[ContactOutput]]:
    """The outputs of each contact. A kind is imported only if it is used, to save memory."""
    opened = []
    for kind, number, name, settings in _tables(config):
        module = import_module(f"{__package__}.{kind}")
        try:
            opened.append((name, module.outputs(name, settings, wording)))
        except ConfigError as error:
            raise ConfigError(f"{kind}[{number}].{error}") from None
    names = Counter(["mqtt"] * bool(config.mqtt))
    for name, outputs in opened:
        names.update({name, *(each.name for each in outputs)})
    for name, count in names.items():
        if count > 1:
            raise ConfigError(f"{count} outputs are called {name!r}; give each its own name")
    return dict(opened)


def _tables(config: Config) -> list[tuple[str, int, str, ContactSettings]]:
    return [
        (kind, number, settings.name or f"{kind} {number}", settings)
        for kind in KINDS
        for number, settings in enumerate(getattr(config, kind), 1)
    ]
