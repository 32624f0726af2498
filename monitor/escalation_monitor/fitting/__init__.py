"""Fits a model to one room, from its ordinary sound and from marked alerts."""
