"""The speech encoder: its network, its speech gate and its export. Needs torch."""
