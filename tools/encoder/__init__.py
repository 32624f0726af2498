"""The speech encoder: its network, its fine-tuning and its export. Needs torch."""
