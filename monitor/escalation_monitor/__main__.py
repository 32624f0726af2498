"""``python -m escalation_monitor``."""

from escalation_monitor.commands.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
