"""``python -m escalation_monitor``."""

from escalation_monitor.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
