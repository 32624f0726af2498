"""Keeps users' text as text."""

from typing import Any


def printable(line: str) -> str:
    """Names come from files and other machines, and must not steer a terminal."""
    return "".join(each if each.isprintable() else " " for each in line)


def spreadsheet_cell(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
