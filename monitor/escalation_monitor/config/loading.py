"""Moved to commands/options.py."""

from escalation_monitor.commands.options import add_options, ambient_token, load_config

__all__ = ["add_options", "ambient_token", "load_config"]
