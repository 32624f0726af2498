"""Hears talk turning into a row and tells the people who can help."""

import importlib
import os
from typing import TYPE_CHECKING

# Each of these is read once, when its library is imported, so they cannot wait for main().
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The matrices are small: a pool of BLAS threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

__all__ = ["Alert", "Detector", "EscalationError", "Reading", "Status", "analyze"]

if TYPE_CHECKING:
    from escalation_monitor.api import Detector, analyze
    from escalation_monitor.errors import EscalationError
    from escalation_monitor.messages import Alert, Reading, Status
else:
    _HOMES = {"Detector": "api", "analyze": "api", "EscalationError": "errors"}

    def __getattr__(name: str) -> object:
        """Import on first use, so that commands which score nothing need not load numpy."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'messages')}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
