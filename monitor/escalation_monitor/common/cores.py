"""How much work can run at once."""

import os
import sys


def cores() -> int:
    """Those that this process may use, which a container or systemd may have limited."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
