"""Moved to ``description``."""

from escalation_monitor.detection.description import CALM_SCORE, TOP_SCORE, FusionSettings

__all__ = ["CALM_SCORE", "TOP_SCORE", "FusionSettings"]
