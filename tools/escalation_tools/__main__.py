"""``python -m escalation_tools``."""

from escalation_tools.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
