"""The configuration: its keys (settings), its file (reading), and the command line (loading)."""
