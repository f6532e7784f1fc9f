"""Reading scores and labels from files, and writing prediction sets to them."""

from riskbound.io.boxes import DetectionData
from riskbound.io.coco import read_coco
from riskbound.io.file_data import FileData
from riskbound.io.indexed import read
from riskbound.io.options import TABLES, LabelKind
from riskbound.io.trec import RetrievalData, read_trec
from riskbound.io.writing import check_output, write_masks, write_sets
from riskbound.io.yolo import read_yolo

__all__ = [
    "TABLES",
    "DetectionData",
    "FileData",
    "LabelKind",
    "RetrievalData",
    "check_output",
    "read",
    "read_coco",
    "read_trec",
    "read_yolo",
    "write_masks",
    "write_sets",
]
