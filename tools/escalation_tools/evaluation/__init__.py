"""Catches and false alerts on labelled recordings."""
