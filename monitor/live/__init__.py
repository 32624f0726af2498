"""The running monitor: listeners score the sources, and the board tells everyone the result."""
