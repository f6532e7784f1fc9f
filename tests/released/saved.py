"""The certificates and monitors that releases wrote, and the data to try each one on."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import riskbound as rb
from released import cases, facts, plugins, runs, samples
from released.samples import classes, draw, masks, with_groups

FOLDER = Path(__file__).with_name("files")
# A monitor's later batches have the seeds that follow this one.
STREAM_SEED = 10


@dataclass(frozen=True)
class SavedCertificate:
    source: Callable | None
    """The data that it takes, or None for the certificate of a table, which cannot predict."""
    settings: dict | None = None
    """The arguments of `calibrate` that made it, or None if it was made in another way."""
    unregistered: dict = field(default_factory=dict)
    """The plugins that `rb.load` must be given."""


@dataclass(frozen=True)
class SavedMonitor:
    certify: Callable
    before_saving: list[Callable]
    """The source of each batch that it had seen when it was saved."""
    after_loading: list[Callable]
    takes_losses: bool = False


UNREGISTERED = {
    "family": plugins.NearBest(stretch=np.float32(0.1), handicaps=(0, 0.01, 0, 0, 0.02, -np.inf)),
    "loss": plugins.MissedCost(unit=0.05),
}
TORCH_MAPS = samples.with_classes_second(samples.with_unknown_labels(cases.LABEL_MAPS, 255))
NUMBERED_GROUPS = with_groups(cases.BINARY, [10, -2], small=7)
SITES = with_groups(masks(4000), ["north", "south"])

CERTIFICATES = {
    "v1-plain": SavedCertificate(masks(100, 3)),
    "v1-groups": SavedCertificate(with_groups(masks(100, 3), ["north", "south"], small="isle")),
    "v1-classes": SavedCertificate(classes(100, 3)),
    "v1-tree": SavedCertificate(classes(100, 3)),
    "v1-table": SavedCertificate(None),
    "v1-columns": SavedCertificate(cases.QUANTILES),
    "v1-binary": SavedCertificate(
        samples.with_names(cases.BINARY, ["well", "ill"]), cases.FDR | {"classes": ["well", "ill"]}
    ),
    "v1-numbered-groups": SavedCertificate(NUMBERED_GROUPS, cases.FPR),
    "v1-per-label": SavedCertificate(cases.MULTILABEL, cases.FNR | {"groups": "class"}),
    "v1-costs": SavedCertificate(
        cases.MULTICLASS,
        cases.CLASS_COST
        | {"family": rb.families.CostWeighted(cases.COSTS), "bound": cases.BOUNDS["pinelis-utev"]},
    ),
    "v1-segmentation": SavedCertificate(
        cases.IMAGES, cases.COMPONENT_FNR | {"family": rb.families.LocalPeak(radius=1)}
    ),
    "v1-lone-channel": SavedCertificate(
        samples.converted(cases.IMAGES, samples.with_lone_channel), cases.FNR
    ),
    "v1-lists": SavedCertificate(cases.LISTS, cases.FNR),
    "v1-label-map": SavedCertificate(
        TORCH_MAPS, cases.MISCOVERAGE | {"family": "aps", "class_axis": 1, "ignore": 255}
    ),
    "v1-regression": SavedCertificate(cases.POINTS, cases.INTERVAL | {"bound": "conformal"}),
    "v1-image-regression": SavedCertificate(cases.PIXEL_TRIPLES, cases.SCALED_INTERVAL),
    "v1-distogram": SavedCertificate(
        cases.DISTOGRAMS, cases.BIN_DISTANCE | {"family": rb.families.Threshold(nonempty=True)}
    ),
    "v1-wsr": SavedCertificate(cases.MULTILABEL, cases.FNR | cases.WSR),
    "v1-unregistered": SavedCertificate(
        cases.MULTILABEL, UNREGISTERED | {"max_risk": 0.1}, UNREGISTERED
    ),
    "v1-function": SavedCertificate(
        cases.MULTILABEL, cases.FUNCTION, {"loss": plugins.missed_share}
    ),
}


def drifted(source):
    """The source with lower scores, so that more true labels are missed."""
    return samples.converted(source, lambda scores: 0.8 * scores)


def missed_counts(lam):
    """A source whose labels are the losses of the rule `score >= -λ`."""

    def source(rng):
        sample = cases.MULTILABEL(rng)
        return samples.Sample(None, plugins.missed_count(sample.labels, sample.outputs >= -lam))

    return source


MONITORS = {
    "v1-monitor-plain": SavedMonitor(
        lambda: runs.certify(cases.MULTILABEL, **cases.FNR),
        before_saving=[cases.MULTILABEL, drifted(masks(30, 6))],
        after_loading=[masks(50, 6), drifted(cases.MULTILABEL)],
    ),
    "v1-monitor-alarm": SavedMonitor(
        lambda: runs.certify(SITES, loss=["fnr", "fpr", "fdr"], max_risk=[0.3, 0.35, 0.35]),
        before_saving=[SITES, drifted(with_groups(masks(4000), ["south"]))],
        after_loading=[SITES, drifted(with_groups(masks(4000), ["north"]))],
    ),
    "v1-monitor-classes": SavedMonitor(
        lambda: runs.certify(
            cases.RARE_CLASS, **cases.MISCOVERAGE, groups="class", classes=cases.NAMES
        ),
        before_saving=[cases.RARE_CLASS],
        after_loading=[cases.RARE_CLASS, drifted(drifted(classes(3000, 5)))],
    ),
    "v1-monitor-table": SavedMonitor(
        lambda: runs.certify_table(
            cases.MULTILABEL, loss=plugins.missed_count, max_risk=0.6, upper=6, **cases.ON_GRID
        ),
        before_saving=[missed_counts(-0.5)],
        after_loading=[missed_counts(-0.5), missed_counts(-0.8)],
        takes_losses=True,
    ),
}


def path_of(name):
    return FOLDER / f"{name}.json"


def load_certificate(name, path):
    return rb.load(path, **CERTIFICATES[name].unregistered)


def certificate_facts(name, cert):
    attributes = {
        "max_risk": cert.max_risk,
        "delta": cert.delta,
        "bound": cert.bound.name,
        "method": cert.method,
        "seed": cert.seed,
        "classes": cert.classes,
        "losses": [loss.name for loss in cert.losses],
    }
    found = facts.of_certificate(cert) | attributes
    source = CERTIFICATES[name].source
    if source is None:
        return found
    sample = draw(source, runs.FRESH_DATA_SEED)
    return found | {"family": cert.family.name} | facts.of_use(cert, sample)


def feed(name, monitor, source, seed):
    batch = draw(source, seed)
    if MONITORS[name].takes_losses:
        monitor.update_losses(batch.labels)
    else:
        monitor.update(batch.outputs, batch.labels, groups=batch.groups)


def start_monitor(name):
    """A new monitor, run up to the point at which the file was saved."""
    monitor = rb.Monitor(MONITORS[name].certify(), delta=0.05)
    for seed, source in enumerate(MONITORS[name].before_saving, STREAM_SEED):
        feed(name, monitor, source, seed)
    return monitor


def carry_on(name, monitor):
    """The monitor's facts as it stands, and then after each later batch."""
    stream = MONITORS[name]
    stages = [facts.of_monitor(monitor)]
    for seed, source in enumerate(stream.after_loading, STREAM_SEED + len(stream.before_saving)):
        feed(name, monitor, source, seed)
        stages.append(facts.of_monitor(monitor))
    return stages


def write_table(path, **columns):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, fmt="%.17g", delimiter=",", header=",".join(columns), comments="")


def command_line(*arguments):
    """Run the command line, and return what it printed."""
    return subprocess.check_output([sys.executable, "-m", "riskbound", *arguments])
