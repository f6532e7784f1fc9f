"""The calibrations whose results are recorded. They use only the documented API.

Add cases freely, but change none: a recorded result stands for what a release did.
"""

from functools import partial

import numpy as np

import riskbound as rb
from released import facts, plugins, runs, samples
from released.samples import (
    classes,
    converted,
    in_dtype,
    masks,
    of_different_sizes,
    values,
    with_groups,
    with_lone_channel,
    with_names,
    with_unknown_labels,
)
from riskbound import families, losses

BINS = [2.0, 4.0, 6.0, 9.0]
COSTS = [1.0, 0.5, 4.0, 1.0, 2.0]
NAMES = ["owl", "cat", "hen", "dog", "fox"]
TAGS = ["sea", "sky", "car", "road", "tree", "boat"]
TREE = rb.Tree.from_paths(["pet.cat", "pet.dog", "wild.fox", "wild.bird.hawk", "wild.bird.owl"])
THRESHOLDS = np.arange(-32, 1) / 32
MARGINS = np.arange(-8, 33) / 8
BOUNDS = {
    "gaffke": "gaffke",
    "binomial": "binomial",
    "bentkus": "bentkus",
    "hoeffding-bentkus": "hoeffding-bentkus",
    "hoeffding": "hoeffding",
    "bernstein": "bernstein",
    "clt": "clt",
    "wsr": "wsr",
    "pinelis-utev": rb.bounds.PinelisUtev(cv=2.5),
    "conformal": "conformal",
}

BINARY = masks(1200)
MULTILABEL = masks(600, 6)
IMAGES = masks(200, 6, 7)
VOLUMES = masks(150, 3, 4, 5)
MULTICLASS = classes(900, 5)
RARE_CLASS = classes(900, 5, rare_last_class=True)
LABEL_MAPS = classes(150, 4, 3, 5)
POINTS = values(500)
QUANTILES = values(500, width=2)
TRIPLES = values(500, width=3)
PIXEL_TRIPLES = values(150, 4, 5, width=3)
DISTOGRAMS = samples.distograms(150, 5, BINS)
LISTS = of_different_sizes(masks(300, 12))
UNEVEN_IMAGES = of_different_sizes(IMAGES)

FNR = {"loss": "fnr", "max_risk": 0.2}
FPR = {"loss": "fpr", "max_risk": 0.2}
FDR = {"loss": "fdr", "max_risk": 0.3}
MISCOVERAGE = {"loss": "miscoverage", "max_risk": 0.2}
INTERVAL = MISCOVERAGE | {"family": "interval"}
SCALED_INTERVAL = MISCOVERAGE | {"family": "scaled-interval"}
COMPONENT_FNR = FNR | {"loss": "component-fnr"}
CLASS_COST = {"loss": losses.ClassCost(COSTS), "max_risk": 0.4}
TREE_DISTANCE = {"loss": losses.TreeDistance(TREE), "max_risk": 0.1}
BIN_DISTANCE = {"loss": losses.BinDistance(BINS), "max_risk": 0.9}
ABSTAINING = {"loss": "selective-error", "family": "best-class", "max_risk": 0.25}
FUNCTION = FNR | {"loss": plugins.missed_share}
BLACK_BOX_FNR = FNR | {"loss": plugins.BlackBoxFnr()}
BLACK_BOX_FPR = FPR | {"loss": plugins.BlackBoxFpr()}
BLACK_BOX_MISCOVERAGE = MISCOVERAGE | {"loss": plugins.BlackBoxMiscoverage()}
BLACK_BOX_FAMILY = {"family": plugins.BlackBoxThreshold()}
WEIGHTS = {"loss": plugins.MissedCost(), "max_risk": 0.2}
STEPS = {"loss": plugins.MissesAny(), "max_risk": 0.2}
FNR_AND_FDR = {"loss": ["fnr", "fdr"], "max_risk": [0.35, 0.35]}
ON_GRID = {"lambdas": THRESHOLDS}
WSR = {"bound": "wsr"}

# One plain problem for each task: its source, and the arguments of `calibrate`.
TASKS = {
    "binary": (BINARY, FNR),
    "multilabel": (MULTILABEL, FNR),
    "segmentation": (IMAGES, FNR),
    "multiclass": (MULTICLASS, MISCOVERAGE),
    "label-map": (LABEL_MAPS, MISCOVERAGE),
    "regression": (QUANTILES, INTERVAL),
    "image-regression": (PIXEL_TRIPLES, SCALED_INTERVAL),
    "distogram": (DISTOGRAMS, BIN_DISTANCE),
}
# One problem on MULTILABEL for each way to find λ̂ with a single monotone loss.
MONOTONE_ROUTES = {
    "rate": FNR,
    "rising rate": FPR,
    "plugin's rate": FNR | {"loss": plugins.MissRate()},
    "weights": WEIGHTS,
    "rising weights": {"loss": plugins.IncludedCost(), "max_risk": 0.15},
    "steps": STEPS,
    "rising steps": {"loss": plugins.FalseCount(), "max_risk": 1.5},
    "function": FUNCTION,
    "black-box loss": BLACK_BOX_FNR,
    "rising black-box loss": BLACK_BOX_FPR,
    "black-box family": FNR | BLACK_BOX_FAMILY,
    "rising with a black-box family": FPR | BLACK_BOX_FAMILY,
}
LEARN_THEN_TEST_ROUTES = {
    "fdr": FDR,
    "selecting plugin": FDR | {"loss": plugins.FalseShareOfAnswers()},
    "fdr with a black-box family": FDR | BLACK_BOX_FAMILY,
}
SEVERAL_RISKS = {
    "two falling": {"loss": ["fnr", "miscoverage"], "max_risk": [0.15, 0.35]},
    "two rising": {"loss": ["fpr", plugins.FalseCount()], "max_risk": [0.3, 0.9]},
    "scan and black box": {
        "loss": [plugins.MissedCost(), plugins.missed_share],
        "max_risk": [0.2, 0.2],
    },
    "falling and rising": {"loss": ["fnr", "fpr"], "max_risk": [0.35, 0.35]},
    "rising and falling": {"loss": ["fpr", "fnr"], "max_risk": [0.35, 0.35]},
    "fnr and fdr": FNR_AND_FDR,
    "fdr, fnr and fpr": {"loss": ["fdr", "fnr", "fpr"], "max_risk": [0.35, 0.4, 0.35]},
}
ROUTES = MONOTONE_ROUTES | LEARN_THEN_TEST_ROUTES | SEVERAL_RISKS

CASES = {}


def add(name, source, settings, run=runs.calibrate):
    assert name not in CASES, name
    CASES[name] = partial(run, source, **settings)


def result(name):
    try:
        return CASES[name]()
    except rb.NotCertifiable:
        return {"not_certifiable": True}


def add_samples():
    """If these cases fail, NumPy draws other numbers than it did, and riskbound is not at fault."""

    def describe(source):
        sample = samples.draw(source, runs.CALIBRATION_DATA_SEED)
        return {"outputs": facts.of_array(sample.outputs), "labels": facts.of_array(sample.labels)}

    for task, (source, _) in TASKS.items():
        add(f"sample: {task}", source, {}, describe)


def add_tasks():
    for task, (source, settings) in TASKS.items():
        grid = MARGINS if "regression" in task else THRESHOLDS
        add(f"{task}: plain", source, settings)
        add(f"{task}: lambdas", source, settings | {"lambdas": grid})
        add(f"{task}: wsr", source, settings | WSR | {"lambdas": grid})
        add(f"{task}: groups", with_groups(source, ["south", "north"]), settings)
        add(f"{task}: one example", source, settings, runs.predict_one)
        add(f"{task}: batches", source, settings, runs.calibrate_in_batches)
        add(f"{task}: audit", source, settings | {"n_calibration": 120}, runs.audit)
        add(f"{task}: float16", in_dtype(source, "float16"), settings)
        add(f"{task}: float32", in_dtype(source, "float32"), settings)
        add(f"{task}: Fortran order", samples.in_fortran_order(source), settings)
        add(f"{task}: strided", samples.as_strided_views(source), settings)
        add(f"{task}: nested lists", samples.as_nested_lists(source), settings)
        add(f"{task}: Dask", samples.as_dask(source), settings)
        if "regression" not in task:
            add(f"{task}: uint8", in_dtype(source, "uint8"), settings)
            add(f"{task}: black-box family", source, settings | BLACK_BOX_FAMILY)


def add_losses():
    mask_sources = {
        "binary": BINARY,
        "multilabel": MULTILABEL,
        "images": IMAGES,
        "volumes": VOLUMES,
    }
    for name, source in mask_sources.items():
        for loss in ("fnr", "fpr", "miscoverage", "fdr"):
            add(f"loss: {loss}, {name}", source, {"loss": loss, "max_risk": 0.25, "delta": 0.05})
    for connectivity in ("full", "face"):
        settings = FNR | {"loss": losses.ComponentFnr(connectivity)}
        add(f"loss: component-fnr, {connectivity}, images", IMAGES, settings)
        add(f"loss: component-fnr, {connectivity}, volumes", VOLUMES, settings)
    add("loss: fnr, multiclass", MULTICLASS, FNR)
    add("loss: fnr, two columns", classes(500, 2), FNR)
    add("loss: class-cost", MULTICLASS, CLASS_COST)
    add("loss: tree-distance", MULTICLASS, TREE_DISTANCE)
    add("loss: selective-error", MULTICLASS, ABSTAINING)
    add("loss: selective-error, lambdas", MULTICLASS, ABSTAINING | ON_GRID)
    add("loss: selective-error, threshold", MULTICLASS, ABSTAINING | {"family": "threshold"})
    capped = {"loss": losses.BinDistance(BINS, cap=3.0), "max_risk": 0.5}
    add("loss: bin-distance, capped", DISTOGRAMS, capped)


def add_families():
    class_families = {
        "nonempty": families.Threshold(nonempty=True),
        "top-k": "top-k",
        "aps": "aps",
        "raps": "raps",
        "raps with parameters": families.Raps(penalty=0.05, free=1),
        "cost-weighted": families.CostWeighted(COSTS),
    }
    for name, family in class_families.items():
        settings = MISCOVERAGE | {"family": family}
        add(f"family: {name}", MULTICLASS, settings)
        add(f"family: {name}, float16", in_dtype(MULTICLASS, "float16"), settings)
        add(f"family: {name}, wsr", MULTICLASS, settings | WSR)
        add(f"family: {name}, class-cost", MULTICLASS, CLASS_COST | {"family": family})
        add(f"family: {name}, per class", MULTICLASS, settings | {"groups": "class"})
        if name != "cost-weighted":
            add(f"family: {name}, label maps", LABEL_MAPS, settings)
    for name in ("nonempty", "top-k"):
        family = {"family": class_families[name]}
        add(f"family: {name}, multilabel", MULTILABEL, FNR | family)
        add(f"family: {name}, multilabel, rising", MULTILABEL, FPR | family)
        add(f"family: {name}, multilabel, fdr", MULTILABEL, FDR | family)
    for name in ("nonempty", "aps"):
        add(
            f"family: {name}, distograms",
            DISTOGRAMS,
            BIN_DISTANCE | {"family": class_families[name]},
        )
    ancestor = {"family": families.Ancestor(TREE)}
    add("family: ancestor", MULTICLASS, TREE_DISTANCE | ancestor)
    add("family: ancestor, wsr", MULTICLASS, TREE_DISTANCE | ancestor | WSR)
    add("family: ancestor, miscoverage", MULTICLASS, MISCOVERAGE | ancestor)
    add(
        "family: best-class",
        MULTICLASS,
        {"loss": "miscoverage", "family": "best-class", "max_risk": 0.45},
    )
    peaks = {"family": families.LocalPeak(radius=1, floor=0.5)}
    add("family: local-peak", IMAGES, FNR | {"family": "local-peak"})
    add("family: local-peak, component-fnr", IMAGES, COMPONENT_FNR | peaks)
    add("family: local-peak, volumes", VOLUMES, FNR | peaks)
    add("family: local-peak, different sizes", UNEVEN_IMAGES, FNR | peaks)
    add("family: interval, points", POINTS, INTERVAL)
    add("family: interval, too wide", QUANTILES, INTERVAL | {"max_risk": 0.5})
    add("family: interval, pixel points", values(150, 4, 5, width=1), INTERVAL)
    add("family: interval, pixel quantiles", values(150, 4, 5, width=2), INTERVAL)
    add("family: scaled-interval", TRIPLES, SCALED_INTERVAL)
    add(
        "family: scaled-interval, min_width",
        TRIPLES,
        MISCOVERAGE | {"family": families.ScaledInterval(1.0)},
    )
    add("family: plugin with levels", MULTILABEL, FNR | {"family": plugins.NearBest()})
    add("family: plugin with levels, steps", MULTILABEL, STEPS | {"family": plugins.NearBest()})
    add("family: plugin with scores", IMAGES, FNR | {"family": plugins.Squared()})
    add(
        "family: plugin with label levels",
        MULTICLASS,
        MISCOVERAGE | {"family": plugins.TrueClassLevels()},
    )
    add("family: plugin with intervals", POINTS, MISCOVERAGE | {"family": plugins.BlackBoxBand()})


def add_routes():
    for name, settings in ROUTES.items():
        add(f"route: {name}", MULTILABEL, settings)
        add(f"route: {name}, lambdas", MULTILABEL, settings | ON_GRID)
        add(f"route: {name}, wsr", MULTILABEL, settings | WSR)
        add(f"route: {name}, groups", with_groups(masks(1200, 6), [20, 3]), settings)
    add("route: binary fdr, lambdas", BINARY, FDR | ON_GRID)
    add("route: binary fnr and fdr", BINARY, FNR_AND_FDR)
    add("route: binary fdr, groups", with_groups(BINARY, ["a", "b"]), FDR)
    add("route: unsorted lambdas", MULTILABEL, FNR | {"lambdas": [-0.25, -0.75, 0.0, -0.5]})
    neither = rb.Loss.from_function(plugins.wrong_share, direction="neither")
    add("route: function that is not monotone", IMAGES, FDR | {"loss": neither})
    rising = rb.Loss.from_function(plugins.included_share, direction="rises", reaches_zero=True)
    add("route: rising function", IMAGES, FPR | {"loss": rising, "bound": "conformal"})
    unbounded = rb.Loss.from_function(plugins.missed_count, upper=np.inf)
    add(
        "route: unbounded loss",
        MULTILABEL,
        {"loss": unbounded, "max_risk": 0.6, "bound": BOUNDS["pinelis-utev"]},
    )


def add_bounds():
    for name, bound in BOUNDS.items():
        choice = {"bound": bound}
        add(f"bound: {name}, binary", BINARY, FNR | choice)
        add(f"bound: {name}, rising", BINARY, FPR | choice)
        add(f"bound: {name}, lambdas", BINARY, FNR | choice | ON_GRID)
        add(f"bound: {name}, black box", BINARY, BLACK_BOX_FNR | choice)
        add(f"bound: {name}, per class", MULTICLASS, MISCOVERAGE | choice | {"groups": "class"})
        add(f"bound: {name}, batches", BINARY, FNR | choice, runs.calibrate_in_batches)
        table = FUNCTION | choice | ON_GRID
        add(f"bound: {name}, table", BINARY, table, runs.calibrate_table)
        if name != "binomial":
            add(f"bound: {name}, shares", MULTILABEL, FNR | choice)
            add(f"bound: {name}, costs", MULTICLASS, CLASS_COST | choice)
        if name != "conformal":
            add(f"bound: {name}, fdr", BINARY, FDR | choice)


def add_groups():
    text = with_groups(MULTILABEL, ["south", "north"], small="isle")
    numbers = with_groups(MULTILABEL, [10, -2], small=7)
    for name in ("rate", "rising rate", "weights", "black-box loss", "black-box family"):
        add(f"small group: {name}, text", text, MONOTONE_ROUTES[name])
        add(f"small group: {name}, numbers, lambdas", numbers, MONOTONE_ROUTES[name] | ON_GRID)
    add("small group: fractions", with_groups(BINARY, [0.5, 1.5], small=2.25), FNR)
    add("small group: wsr", text, FNR | WSR)
    add("small group: conformal", text, FNR | {"bound": "conformal", "max_risk": 0.1})
    add("small group: two falling", text, SEVERAL_RISKS["two falling"])
    add("small group: intervals", with_groups(POINTS, [1, 2], small=3), INTERVAL)
    add("small group: Dask", samples.as_dask(text), FNR)

    per_class = {
        "indices": (MULTICLASS, MISCOVERAGE),
        "rare class": (RARE_CLASS, MISCOVERAGE),
        "names": (with_names(RARE_CLASS, NAMES), FNR | {"classes": NAMES}),
        "one-hot": (samples.with_one_hot_labels(MULTICLASS, 5), MISCOVERAGE),
        "ignore": (with_unknown_labels(MULTICLASS, -1), MISCOVERAGE | {"ignore": -1}),
        "class-cost": (MULTICLASS, CLASS_COST),
        "black-box loss": (RARE_CLASS, BLACK_BOX_MISCOVERAGE),
        "black-box family": (RARE_CLASS, MISCOVERAGE | BLACK_BOX_FAMILY),
        "two risks": (MULTICLASS, {"loss": ["fnr", CLASS_COST["loss"]], "max_risk": [0.3, 0.6]}),
        "masks": (MULTILABEL, FNR),
        "masks, miscoverage": (MULTILABEL, MISCOVERAGE),
        "masks, names": (MULTILABEL, FNR | {"classes": TAGS}),
        "masks, ignore": (with_unknown_labels(MULTILABEL, -1), FNR | {"ignore": -1}),
        "masks, black-box loss": (MULTILABEL, BLACK_BOX_MISCOVERAGE),
        "masks, black-box family": (MULTILABEL, FNR | BLACK_BOX_FAMILY),
        "masks, wsr": (MULTILABEL, FNR | WSR),
        "masks, Dask": (samples.as_dask(MULTILABEL), FNR),
    }
    for name, (source, settings) in per_class.items():
        add(f"per class: {name}", source, settings | {"groups": "class"})
        add(f"per class: {name}, lambdas", source, settings | {"groups": "class"} | ON_GRID)


def add_labels():
    named = {
        "text": (with_names(MULTICLASS, NAMES), MISCOVERAGE | {"classes": NAMES}),
        "numbers": (with_names(MULTICLASS, [5, 1, 4, 2, 3]), FNR | {"classes": [5, 1, 4, 2, 3]}),
        "indices": (MULTICLASS, MISCOVERAGE | {"classes": NAMES}),
        "masks": (MULTILABEL, FNR | {"classes": TAGS}),
    }
    for name, (source, settings) in named.items():
        add(f"classes: {name}", source, settings)
        add(f"classes: {name}, predict_names", source, settings, runs.predict_names)
    add("classes: binary", with_names(BINARY, ["well", "ill"]), FNR | {"classes": ["well", "ill"]})
    add("classes: label maps", with_names(LABEL_MAPS, NAMES), MISCOVERAGE | {"classes": NAMES})

    for task in ("binary", "multilabel", "segmentation", "multiclass", "label-map"):
        source, settings = TASKS[task]
        add(f"ignore: {task}, -1", with_unknown_labels(source, -1), settings | {"ignore": -1})
        unknown = with_unknown_labels(source, 255, np.uint8)
        add(f"ignore: {task}, 255", unknown, settings | {"ignore": 255})
    unknown_pixels = with_unknown_labels(IMAGES, 255, np.uint8)
    for name, settings in {
        "fpr": FPR,
        "fdr": FDR,
        "function": FUNCTION,
        "component-fnr": COMPONENT_FNR,
    }.items():
        add(f"ignore: {name}", unknown_pixels, settings | {"ignore": 255})
    add("ignore: regression", with_unknown_labels(POINTS, -99, float), INTERVAL | {"ignore": -99})
    unsure = with_names(with_unknown_labels(MULTICLASS, 5), [*NAMES, "?"])
    add("ignore: text", unsure, MISCOVERAGE | {"classes": NAMES, "ignore": "?"})
    add(
        "ignore: groups",
        with_groups(with_unknown_labels(BINARY, -1), ["a", "b"]),
        FNR | {"ignore": -1},
    )

    for task in ("label-map", "image-regression", "distogram"):
        source, settings = TASKS[task]
        add(
            f"class_axis: {task}", samples.with_classes_second(source), settings | {"class_axis": 1}
        )
    torch_maps = samples.with_classes_second(with_unknown_labels(LABEL_MAPS, 255))
    torch_settings = MISCOVERAGE | {"class_axis": 1, "ignore": 255}
    add("class_axis: ignore", torch_maps, torch_settings)
    add("class_axis: negative", torch_maps, torch_settings | {"class_axis": -3})
    add("class_axis: aps", torch_maps, torch_settings | {"family": "aps"})
    add("class_axis: Dask", samples.as_dask(torch_maps), torch_settings)
    add("class_axis: list", converted(torch_maps, list, list), torch_settings)
    add("class_axis: batches", torch_maps, torch_settings, runs.calibrate_in_batches)

    one_hot = samples.with_one_hot_labels(MULTICLASS, 5)
    add("one-hot: miscoverage", one_hot, MISCOVERAGE)
    add("one-hot: fnr", one_hot, FNR)
    add("one-hot: aps", one_hot, MISCOVERAGE | {"family": "aps"})
    add("one-hot: class-cost", one_hot, CLASS_COST)
    add("one-hot: selective-error", one_hot, ABSTAINING)
    add("labels: 0 and 255", converted(IMAGES, labels=lambda mask: mask * np.uint8(255)), FNR)
    add("labels: float mask", converted(MULTILABEL, labels=np.float32), FNR)
    add("labels: float indices", converted(MULTICLASS, labels=np.float64), MISCOVERAGE)


def add_shapes():
    lone_channels = {
        "binary": (BINARY, FNR),
        "binary fdr": (BINARY, FDR),
        "images": (IMAGES, FNR),
        "component-fnr": (IMAGES, COMPONENT_FNR),
        "points": (POINTS, INTERVAL),
    }
    for name, (source, settings) in lone_channels.items():
        add(f"lone channel: {name}, outputs", converted(source, with_lone_channel), settings)
        add(f"lone channel: {name}, labels", converted(source, labels=with_lone_channel), settings)
        both = converted(source, with_lone_channel, with_lone_channel)
        add(f"lone channel: {name}, both", both, settings)

    for name, source in {"lists": LISTS, "uneven images": UNEVEN_IMAGES}.items():
        add(f"{name}: fnr", source, FNR)
        add(f"{name}: fpr", source, FPR)
        add(f"{name}: miscoverage", source, MISCOVERAGE)
        add(f"{name}: fdr", source, FDR)
        add(f"{name}: fdr, lambdas", source, FDR | ON_GRID)
        add(f"{name}: wsr", source, FNR | WSR)
        add(f"{name}: conformal", source, FNR | {"bound": "conformal"})
        add(f"{name}: function", source, FUNCTION)
        add(f"{name}: black-box family", source, FNR | BLACK_BOX_FAMILY)
        add(f"{name}: component-fnr", source, COMPONENT_FNR)
        add(f"{name}: fnr and fdr", source, FNR_AND_FDR)
        add(f"{name}: groups", with_groups(source, ["a", "b"], small="c"), FNR)
        add(f"{name}: batches", source, FNR, runs.calibrate_in_batches)
        add(f"{name}: audit", source, FNR | {"n_calibration": 100}, runs.audit)
    add("lists: float32", of_different_sizes(in_dtype(masks(300, 12), "float32")), FNR)
    add(
        "lists: ignore",
        of_different_sizes(with_unknown_labels(masks(300, 12), -1)),
        FNR | {"ignore": -1},
    )
    add("lists: equal lengths", converted(MULTILABEL, list, list), FNR)
    add("lists: equal lengths, top-k", converted(MULTILABEL, list, list), FNR | {"family": "top-k"})
    add("uneven volumes", of_different_sizes(VOLUMES, axes=2), FNR)
    add("uneven label maps", of_different_sizes(LABEL_MAPS), MISCOVERAGE)
    add("uneven pixel intervals", of_different_sizes(PIXEL_TRIPLES), SCALED_INTERVAL)
    add("uneven distograms", of_different_sizes(DISTOGRAMS, axes=2), BIN_DISTANCE)


def add_scores():
    tied = converted(MULTILABEL, lambda scores: np.floor(8 * scores) / 8)
    logits = converted(MULTILABEL, lambda scores: 40 * scores - 25)
    integers = converted(MULTILABEL, lambda scores: (1000 * scores).astype(np.int32) - 500)
    infinite = converted(MULTILABEL, lambda scores: np.where(scores > 0.95, np.inf, scores))
    big_endian = in_dtype(MULTILABEL, ">f4")
    sources = {
        "ties": tied,
        "logits": logits,
        "integers": integers,
        "infinity": infinite,
        "big-endian": big_endian,
    }
    for dtype in ("float16", "float32", "uint8"):
        sources[dtype] = in_dtype(MULTILABEL, dtype)
    for name, source in sources.items():
        add(f"scores: {name}, rising", source, FPR)
        add(f"scores: {name}, top-k", source, FNR | {"family": "top-k"})
        add(f"scores: {name}, function", source, FUNCTION)
        add(f"scores: {name}, fdr", source, FDR)


def add_dask():
    for name in ("fdr", "black-box loss", "steps", "two falling", "fnr and fdr"):
        add(f"Dask: {name}", samples.as_dask(MULTILABEL), ROUTES[name])
    add("Dask: wsr", samples.as_dask(MULTILABEL), FNR | WSR)


def add_large_inputs():
    """Each has more than 2**19 elements, so it is read in several chunks."""
    images = in_dtype(masks(160, 64, 64), "float32")
    add("large: images", images, FNR)
    add("large: images, rising", images, FPR)
    add("large: images, wsr", images, FNR | WSR)
    add("large: images, function", images, FUNCTION)
    add("large: images, fdr", images, FDR)
    add("large: images, Fortran order", samples.in_fortran_order(images), FNR)
    add("large: images, Dask", samples.as_dask(images), FNR)
    add("large: images, batches", images, FNR, runs.calibrate_in_batches)
    add("large: uneven images", of_different_sizes(masks(300, 64, 64)), FNR)
    add("large: binary", masks(600_000), FNR)
    add("large: binary fdr", masks(600_000), FDR)
    add("large: groups", with_groups(masks(30_000, 20), ["a", "b"], small="c"), FNR)
    add("large: aps", classes(12_000, 50), MISCOVERAGE | {"family": "aps"})
    add("large: per class", classes(12_000, 50), MISCOVERAGE | {"groups": "class"})
    add("large: intervals", values(300_000, width=2), INTERVAL)


def add_calibrators_and_audits():
    scanned = ("rate", "rising rate", "weights", "rising weights", "steps", "rising steps")
    for name, settings in (MONOTONE_ROUTES | LEARN_THEN_TEST_ROUTES).items():
        variants = {f"{name}, lambdas": settings | ON_GRID}
        if name in scanned:
            variants[name] = settings
        for variant, arguments in variants.items():
            add(f"batches: {variant}", MULTILABEL, arguments, runs.calibrate_in_batches)
            add(f"audit: {variant}", MULTILABEL, arguments | {"n_calibration": 200}, runs.audit)
            untargeted = {key: value for key, value in arguments.items() if key != "max_risk"}
            add(f"curve: {variant}", MULTILABEL, untargeted, runs.curve)
    add("batches: black box, wsr", MULTILABEL, FUNCTION | ON_GRID | WSR, runs.calibrate_in_batches)
    add("batches: binary fdr", BINARY, FDR | ON_GRID, runs.calibrate_in_batches)
    add(
        "batches: names",
        with_names(MULTICLASS, NAMES),
        FNR | {"classes": NAMES},
        runs.calibrate_in_batches,
    )
    add("curve: wsr", MULTILABEL, {"loss": "fnr"} | WSR, runs.curve)
    add("curve: intervals", POINTS, {"loss": "miscoverage", "family": "interval"}, runs.curve)
    audits = {
        "wsr": FNR | WSR,
        "conformal": FNR | {"bound": "conformal"},
        "function": FUNCTION,
        "fdr": FDR,
    }
    for name, settings in audits.items():
        add(f"audit: {name}", MULTILABEL, settings | {"n_calibration": 200}, runs.audit)
    add("audit: some trials too small", BINARY, FNR | {"n_calibration": 22}, runs.audit)


def add_tables():
    def false_share_of_answers(labels, sets):
        return np.ma.array(plugins.FalseShareOfAnswers()(labels, sets), mask=~sets.any(axis=1))

    tables = {
        "falling": FUNCTION,
        "rising": FPR | {"loss": plugins.included_share},
        "upper": {"loss": plugins.missed_count, "max_risk": 0.6, "upper": 6},
        "descending lambdas": FUNCTION | {"lambdas": THRESHOLDS[::-1]},
    }
    for name, settings in tables.items():
        add(f"table: {name}", MULTILABEL, ON_GRID | settings, runs.calibrate_table)

    # Fixed-sequence testing needs the safest candidate first, which is the largest set for misses.
    largest_first = -np.arange(1, 8) / 8
    misses = {"losses": [plugins.missed_share], "max_risk": 0.25, "lambdas": largest_first}
    two_risks = misses | {
        "losses": [plugins.missed_count, plugins.included_share],
        "max_risk": [1.2, 0.6],
        "upper": [6, 1],
    }
    selected = {
        "losses": [false_share_of_answers],
        "max_risk": 0.25,
        "lambdas": largest_first[::-1],
    }
    for method in ("holm", "bonferroni", "fixed-sequence", "split-fixed-sequence", "pareto"):
        for name, settings in {
            "misses": misses,
            "two risks": two_risks,
            "selected": selected,
        }.items():
            arguments = settings | {"method": method, "objective": "per-example"}
            add(f"learn_then_test: {method}, {name}", MULTILABEL, arguments, runs.learn_then_test)
    options = {
        "no objective": {},
        "function objective": {"objective": "function"},
        "maximize": {"objective": "values", "maximize": True},
        "starts": {"method": "fixed-sequence", "starts": 3},
        "learn_share": {"method": "split-fixed-sequence", "learn_share": 0.5},
        "wsr": WSR,
        "hoeffding-bentkus": {"bound": "hoeffding-bentkus", "delta": 0.01},
    }
    for name, option in options.items():
        add(f"learn_then_test: {name}", MULTILABEL, misses | option, runs.learn_then_test)
    add("refused: learn_then_test", MULTILABEL, misses | {"max_risk": 0.001}, runs.learn_then_test)


def add_refusals():
    small_group = with_groups(MULTILABEL, ["a", "b"], small="c")
    add("refused: few examples", masks(8, 6), FNR)
    add("refused: few examples, black box", masks(8, 6), FUNCTION)
    add("refused: few examples, conformal", masks(3, 6), FNR | {"bound": "conformal"})
    add("refused: few examples, batches", masks(16), FNR, runs.calibrate_in_batches)
    add("refused: few examples, table", masks(8, 6), FUNCTION | ON_GRID, runs.calibrate_table)
    add("refused: below the floor", MULTILABEL, STEPS | {"max_risk": 0.03})
    add("refused: bold lambdas", MULTILABEL, FNR | {"lambdas": [-0.9, -0.8]})
    add("refused: fdr", BINARY, FDR | {"max_risk": 0.001})
    add("refused: risks that conflict", MULTILABEL, FNR_AND_FDR | {"max_risk": [0.05, 0.05]})
    add("refused: small group, fdr", small_group, FDR)
    add("refused: small group, function", small_group, FUNCTION)


add_samples()
add_tasks()
add_losses()
add_families()
add_routes()
add_bounds()
add_groups()
add_labels()
add_shapes()
add_scores()
add_dask()
add_large_inputs()
add_calibrators_and_audits()
add_tables()
add_refusals()
