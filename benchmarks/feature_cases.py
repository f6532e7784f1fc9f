"""Each family, loss and option at least once, on about 10⁸ scores in shapes that are not round."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np
from inputs import class_paths, distograms, quantiles, scored_classes, scored_masks

import riskbound as rb
from riskbound import families, losses, simulate


@dataclass(frozen=True)
class Case:
    shape: str
    outputs: Any
    labels: Any
    name: str
    loss: rb.Loss
    family: rb.Family = field(default_factory=families.Threshold)
    columns: dict = field(default_factory=dict)
    """The arguments that have a value for each row."""
    options: dict = field(default_factory=dict)

    def first(self, count):
        columns = {name: column[:count] for name, column in self.columns.items()}
        outputs, labels = self.outputs[:count], self.labels[:count]
        return replace(self, outputs=outputs, labels=labels, columns=columns)

    @staticmethod
    def parameters_of(plugin):
        """Those that do not have their default."""
        return [each.name for each in fields(plugin) if getattr(plugin, each.name) != each.default]


def tags():
    rng, rows = np.random.default_rng(1), 1_370_000
    scores, labels = scored_masks((rows, 73), 0.05)
    case = partial(Case, "1,370,000 × 73", scores, labels)
    yield case("`fnr`", losses.Fnr())
    yield case("`fpr`", losses.Fpr())
    yield case("`miscoverage`", losses.Miscoverage())
    yield case("`fdr`", losses.Fdr())
    yield case("`no-hit`", losses.NoHit())
    yield case("`any-false`", losses.AnyFalse())
    gains = labels * rng.integers(1, 4, (rows, 1), np.uint8)
    yield replace(case("`missed-gain`", losses.MissedGain()), labels=gains)
    yield case("`nonempty`", losses.Fnr(), families.Threshold(nonempty=True))
    yield case("`top-k`", losses.Fnr(), families.TopK())
    yield case("`learned`", losses.Fnr(), families.Learned())
    fnr = partial(case, loss=losses.Fnr())
    yield fnr("37 groups", columns={"groups": rng.integers(37, size=rows)})
    yield fnr('`groups="class"`', options={"groups": "class"})
    yield fnr("units, shuffled", columns={"units": rng.integers(rows // 7, size=rows) * 1009})
    weights = {"sample_weight": rng.random(rows)}
    yield fnr("continuous weights", columns=weights, options={"max_weight": 1})
    yield fnr("pooled recall", options={"average": "pooled", "max_weight": 20})


def classes():
    width = 777
    case = partial(Case, "129,000 × 777 classes", *scored_classes(129_000, width))
    miscoverage = losses.Miscoverage()
    yield case("`miscoverage` on classes", miscoverage)
    yield case("`top-k` on classes", miscoverage, families.TopK())
    yield case("`aps`", miscoverage, families.Aps())
    yield case("`raps`", miscoverage, families.Raps(penalty=0.001))
    yield case("`aps` for each class", miscoverage, families.Aps(), options={"groups": "class"})
    costs = np.linspace(0.1, 1, width)
    yield case("`class-cost`", losses.ClassCost(costs), families.CostWeighted(costs))
    tree = rb.Tree.from_paths(class_paths(width))
    yield case("`tree-distance`", losses.TreeDistance(tree), families.Ancestor(tree))
    yield case("`best-class`", losses.SelectiveError(), families.BestClass())


def single_scores():
    rows = 10**8
    scores, labels = scored_masks((rows,), 0.3)
    case = partial(Case, "10⁸ rows", scores, labels)
    yield case("`fnr` on one score", losses.Fnr())
    yield case("`selective-error`", losses.SelectiveError())
    lengths = np.random.default_rng(2).integers(5, 96, rows // 45)
    units = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[:rows]
    yield case("lists, `no-hit`", losses.NoHit(), columns={"units": units})
    yield case("lists, `top-k`", losses.Fnr(), families.TopK(), columns={"units": units})


def images():
    case = partial(Case, "1,600 × 250² tumors", *simulate.tumors(1600, size=250))
    yield case("`fnr` on images", losses.Fnr())
    yield case("`local-peak`", losses.Fnr(), families.LocalPeak())
    yield case("`component-fnr`", losses.ComponentFnr())
    yield case("`learned` on images", losses.Fnr(), families.Learned())
    case = partial(Case, "900 × 100² × 11 label maps", *scored_classes((900, 100, 100), 11))
    yield case("label maps", losses.Miscoverage())
    yield case("label maps, each class", losses.Miscoverage(), options={"groups": "class"})


def numbers():
    outputs, truths = quantiles((5 * 10**7,))
    case = partial(Case, "50,000,000 × 2 quantiles", outputs[:, ::2].copy(), truths)
    yield case("`interval`", losses.Miscoverage(), families.Interval())
    case = partial(Case, "530 × 250² × 3 quantiles", *quantiles((530, 250, 250)))
    yield case("`scaled-interval`", losses.Miscoverage(), families.ScaledInterval())
    scores, truths, bins = distograms(382, 64, 64)
    case = partial(Case, "382 × 64² × 64 bins", scores, truths / 5)
    loss = losses.BinDistance(bins / 5, cap=1)
    yield case("`bin-distance`", loss, families.Threshold(nonempty=True))


def cases(words):
    """All the cases; or, given any words, those that have one of them in their name."""
    for source in tags, classes, single_scores, images, numbers:
        for case in source():
            if not words or any(word in case.name for word in words):
                yield case
