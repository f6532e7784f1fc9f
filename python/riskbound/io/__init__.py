"""Reading scores and labels from files, and writing prediction sets to them."""

from riskbound.io.file_data import FileData
from riskbound.io.indexed import read
from riskbound.io.options import TABLES, LabelKind
from riskbound.io.writing import check_output, write_masks, write_sets

__all__ = ["TABLES", "FileData", "LabelKind", "check_output", "read", "write_masks", "write_sets"]
