"""Joins sources, detection, incidents and outputs into a running monitor."""
