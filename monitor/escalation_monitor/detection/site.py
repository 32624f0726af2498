"""Old names, until their users have moved to ``adjustment``."""

from escalation_monitor.detection.adjustment import Adjustment as Site
from escalation_monitor.detection.adjustment import Evidence, Fitting, pack_evidence

__all__ = ["Evidence", "Fitting", "Site", "pack_evidence"]
