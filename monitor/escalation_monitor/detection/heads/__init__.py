"""Heads turn a vector of features into a score or a level."""
