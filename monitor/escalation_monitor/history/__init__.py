"""What the monitor remembers: how it is stored (store), written (journal) and read (export)."""

FOLDER = "history"
