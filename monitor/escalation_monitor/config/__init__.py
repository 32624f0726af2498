"""The configuration: its keys (settings), its hours (schedule) and its file (reading)."""
