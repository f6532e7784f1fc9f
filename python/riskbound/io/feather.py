"""Feather, which is Arrow's own format. Its streams, as Hugging Face saves them, are read too."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from riskbound.io.typed_files import TypedFile

_FILE_MARK = b"ARROW1"
"""A file starts with this, and a stream does not."""
_MOST_BLANK_ROWS = 1 << 20


class FeatherFile(TypedFile):
    """An Arrow IPC file or stream."""

    format_name = "Feather"

    def _read_schema(self) -> Any:
        with pa.OSFile(str(self.path)) as file:
            return _reader(file).schema

    def _batches(self, rows: int) -> Iterator[tuple[Any, float]]:
        with pa.OSFile(str(self.path)) as file:
            for batch, share in _stored_batches(file):
                # Arrow trusts a file's offsets, and damaged ones would crash the process.
                batch.validate(full=True)
                # Rows that are all null take no bytes, so a small file can claim any number.
                if len(batch) > _MOST_BLANK_ROWS and not batch.get_total_buffer_size():
                    raise ValueError(f"it claims {len(batch):,} rows that hold nothing")
                for start in range(0, len(batch), rows):
                    yield batch.slice(start, rows), share


def _stored_batches(file: Any) -> Iterator[tuple[Any, float]]:
    reader = _reader(file)
    if not isinstance(reader, pa.ipc.RecordBatchFileReader):
        return ((batch, file.tell() / file.size()) for batch in reader)
    count = reader.num_record_batches
    return ((reader.get_batch(at), (at + 1) / count) for at in range(count))


def _reader(file: Any) -> Any:
    is_file = file.read(len(_FILE_MARK)) == _FILE_MARK
    file.seek(0)
    return pa.ipc.open_file(file) if is_file else pa.ipc.open_stream(file)
