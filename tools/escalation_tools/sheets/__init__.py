"""Tables as people really save them, and as we write them back."""

from escalation_tools.sheets.cells import Row, column_name, parse_number, parse_time
from escalation_tools.sheets.reader import read_sheet
from escalation_tools.sheets.writer import write_sheet

__all__ = ["Row", "column_name", "parse_number", "parse_time", "read_sheet", "write_sheet"]
