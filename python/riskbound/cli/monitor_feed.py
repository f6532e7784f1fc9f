"""Feeding a monitor the examples in those files that it has not counted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from riskbound import Monitor
from riskbound.cli import console
from riskbound.cli.batch_files import BatchFiles, files_in
from riskbound.cli.input_files import InputFiles
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.cli.new_batches import Changed, Sorting, sort_out
from riskbound.errors import InputError
from riskbound.io.folders import Files
from riskbound.io.indexed import scores_path
from riskbound.io.names import Names
from riskbound.io.options import ReadOptions, is_table
from riskbound.io.parts import find_parts, partition_keys
from riskbound.io.text_files import NoRows


def feed(monitor: Monitor, files: InputFiles, changed: Changed) -> Sorting:
    """Update the monitor, and what it remembers of files. After an error, do not save it."""
    is_log = files.format is None and is_table(files.path)
    sorting = (_feed_log if is_log else _feed_other)(monitor, files, changed)
    sorting.check_unchanged()
    monitor.files = sorting.counted
    return sorting


def _feed_log(monitor: Monitor, files: InputFiles, changed: Changed) -> Sorting:
    """Each part is a batch. The new ones are read as one table, as a unit may span them."""
    given = [scores_path(files.data, files.scores), *files.more_data]
    # Looking into each path on its own lets them overlap.
    parts = [part for path in given for part in find_parts([path])]
    if not parts:
        raise InputError(f"{files.path} holds no tables")
    # The labels of a whole log grow with it, so they say nothing about one part.
    labels = _label_files(files) if parts == [files.path] else []
    batches = [BatchFiles(part, [part], labels) for part in parts if part.stat().st_size]
    sorting = sort_out(batches, monitor.files, changed)
    if new := [batch.path for batch in sorting.new]:
        _warn_if_sorted_by_label(monitor, files, new[0])
        only_new = replace(files, data=new[0], more_data=new[1:], scores=None)
        try:
            examples = only_new.for_certificate(monitor.certificate, with_labels=True)
        except InputError:
            if not _have_no_rows(new):
                raise
        else:
            _update(monitor, examples)
    return sorting


def _warn_if_sorted_by_label(monitor: Monitor, files: InputFiles, part: Path) -> None:
    keys = Names(list(partition_keys(part)))
    headers = ReadOptions(label_columns=tuple(files.label_columns)).label_headers
    is_sorted = any(keys.find(header) is not None for header in headers)
    if is_sorted and monitor.certificate.contents.grouping != "class":
        console.note(
            "warning: the log is partitioned by its label, so its rows are not in their order of "
            "arrival, and a run of a hard class can set off a false alarm"
        )


def _have_no_rows(parts: Sequence[Path]) -> bool:
    """A log must have some rows, but the parts that a quiet day adds to it need not."""
    from riskbound.io.sources import BlockSource, open_source

    for part in parts:
        try:
            with suppress(NoRows):
                source = open_source(part, ReadOptions())
                sheets = source.blocks(()) if isinstance(source, BlockSource) else [source.load(())]
                if any(sheet.table.num_rows for sheet in sheets):
                    return False
        except InputError:
            return False
    return True


def _feed_other(monitor: Monitor, files: InputFiles, changed: Changed) -> Sorting:
    """In folders of maps, each with its mask is a batch. Anything else is one batch as a whole."""
    whole = BatchFiles(files.path, files_in([files.path]), _label_files(files))
    stamp = whole.stamp()
    examples = files.for_certificate(monitor.certificate, with_labels=True)
    maps, masks = examples.data.scores, examples.data.labels
    if isinstance(maps, Files) and isinstance(masks, Files):
        return _feed_maps(monitor, examples, maps, masks, changed)
    sorting = sort_out([whole], monitor.files, changed)
    if sorting.new:
        _update(monitor, examples)
    # Here the reading began before the hashing.
    return sorting._replace(stamps=[stamp for _ in sorting.new])


def _feed_maps(
    monitor: Monitor, examples: LoadedExamples, maps: Files, masks: Files, changed: Changed
) -> Sorting:
    batches = [BatchFiles(pair[0], pair) for pair in zip(maps.paths, masks.paths, strict=True)]
    sorting = sort_out(batches, monitor.files, changed)
    if sorting.new:
        map_paths, mask_paths = zip(*(batch.files for batch in sorting.new), strict=True)
        scores, labels = replace(maps, paths=map_paths), replace(masks, paths=mask_paths)
        data = replace(examples.data, scores=scores, labels=labels, ids=None)
        _update(monitor, replace(examples, data=data))
    return sorting


def _label_files(files: InputFiles) -> list[Path]:
    if files.labels is None:
        return []
    is_log = files.format is None and is_table(files.labels)
    return find_parts([files.labels]) if is_log else files_in([files.labels])


def _update(monitor: Monitor, examples: LoadedExamples) -> None:
    found = examples.data
    with examples.naming_examples(), console.progress("Monitoring"):
        monitor.update(found.scores, found.labels, found.groups, **examples.row_arguments)
