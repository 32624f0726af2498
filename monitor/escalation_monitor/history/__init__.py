"""What the monitor remembers. ``journal`` is its way in; ``review`` and ``export`` read it."""

FOLDER = "history"
MAIN, BACKUP = "main.sqlite3", "backup.sqlite3"
