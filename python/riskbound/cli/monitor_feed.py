"""Feeding a monitor the examples in those files that it has not counted."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from riskbound import Monitor
from riskbound.cli import console
from riskbound.cli.batch_answers import BatchAnswers
from riskbound.cli.batch_files import BatchFiles
from riskbound.cli.input_files import InputFiles
from riskbound.cli.loaded_examples import LoadedExamples
from riskbound.cli.log_parts import LabelledParts, PartsWithLabelsApart
from riskbound.cli.new_batches import Triage, triage
from riskbound.cli.stored_files import files_among
from riskbound.io.folders import Files
from riskbound.io.indexed import scores_path
from riskbound.io.names import Names
from riskbound.io.options import ReadOptions, is_table
from riskbound.io.parts import find_parts, partition_keys


def feed(monitor: Monitor, files: InputFiles, answers: BatchAnswers) -> Triage:
    """Update the monitor, and what it remembers of files. After an error, do not save it."""
    named = [scores_path(files.data, files.scores), *files.more_data]
    # On a quiet day, a folder may hold nothing but markers.
    given = [path for path in named if any(files_among([path]))]
    if not given:
        return Triage()
    if files.format is None and is_table(given[0]):
        triaged = _feed_log(monitor, given, files, answers)
    else:
        triaged = _feed_other(monitor, files, answers)
    triaged.check_unchanged()
    monitor.files = triaged.records
    return triaged


def _feed_log(
    monitor: Monitor, given: Sequence[Path], files: InputFiles, answers: BatchAnswers
) -> Triage:
    """Each part is a batch."""
    # The paths may overlap, so each is searched on its own and a part is kept once.
    by_real_path = {part.resolve(): part for path in given for part in find_parts([path])}
    parts = list(by_real_path.values())
    # The labels of a whole log grow with it, so they say nothing about one part.
    labels = _label_files(files) if parts == [files.path] else []
    kind = LabelledParts if files.labels is None else PartsWithLabelsApart
    log = kind(parts, files, monitor.certificate)
    batches = [BatchFiles(part, [part], labels) for part in parts]
    triaged = triage(batches, monitor, answers, lambda batch: log.has_examples(batch.path))
    if new := [batch.path for batch in triaged.new]:
        _warn_if_sorted_by_label(monitor, files, new[0])
        _update(monitor, log.read(new))
    return triaged


def _warn_if_sorted_by_label(monitor: Monitor, files: InputFiles, part: Path) -> None:
    keys = Names(list(partition_keys(part)))
    headers = ReadOptions(label_columns=tuple(files.label_columns)).label_headers
    is_sorted = any(keys.find(header) is not None for header in headers)
    if is_sorted and monitor.certificate.contents.grouping != "class":
        console.note(
            "warning: the log is partitioned by its label, so its rows are not in their order of "
            "arrival, and a run of a hard class can set off a false alarm"
        )


def _feed_other(monitor: Monitor, files: InputFiles, answers: BatchAnswers) -> Triage:
    """In folders of maps, each with its mask is a batch. Anything else is one batch as a whole."""
    whole = BatchFiles(files.path, list(map(Path, files_among([files.path]))), _label_files(files))
    stamp = whole.stamp()
    examples = files.for_certificate(monitor.certificate, with_labels=True)
    maps, masks = examples.data.scores, examples.data.labels
    if isinstance(maps, Files) and isinstance(masks, Files):
        return _feed_maps(monitor, examples, maps, masks, answers)
    triaged = triage([whole], monitor, answers)
    if triaged.new:
        _update(monitor, examples)
    # The files were read before they were hashed, so the earlier stamp is the one to check.
    return replace(triaged, stamps=[stamp for _ in triaged.new])


def _feed_maps(
    monitor: Monitor, examples: LoadedExamples, maps: Files, masks: Files, answers: BatchAnswers
) -> Triage:
    pairs = zip(maps.paths, masks.paths, strict=True)
    triaged = triage([BatchFiles(path, [path], [mask]) for path, mask in pairs], monitor, answers)
    if triaged.new:
        scores = replace(maps, paths=tuple(batch.path for batch in triaged.new))
        labels = replace(masks, paths=tuple(batch.label_files[0] for batch in triaged.new))
        data = replace(examples.data, scores=scores, labels=labels, ids=None)
        _update(monitor, replace(examples, data=data))
    return triaged


def _label_files(files: InputFiles) -> list[Path]:
    if files.labels is None:
        return []
    is_log = files.format is None and is_table(files.labels)
    return find_parts([files.labels]) if is_log else list(map(Path, files_among([files.labels])))


def _update(monitor: Monitor, examples: LoadedExamples) -> None:
    data = examples.data
    with examples.naming_examples(), console.progress("Monitoring"):
        monitor.update(data.scores, data.labels, data.groups, **examples.row_arguments)
