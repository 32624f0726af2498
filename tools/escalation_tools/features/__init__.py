"""Vectors for clips: extracted and cached, or read from files."""
