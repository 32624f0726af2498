"""Speed is measured here, as ratios within one run, and never in tests."""
