"""Reading scores and labels from files, and writing prediction sets to them."""

from riskbound.io.dataset import TABLES, Dataset, LabelKind
from riskbound.io.reading import read
from riskbound.io.writing import check_output, write_masks, write_sets

__all__ = ["TABLES", "Dataset", "LabelKind", "check_output", "read", "write_masks", "write_sets"]
