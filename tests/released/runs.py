"""One function for each entry point: it runs on a source's sample, and returns the facts."""

import pickle

import numpy as np

import riskbound as rb
from released import facts
from released.samples import draw

CALIBRATION_DATA_SEED = 1
FRESH_DATA_SEED = 2
# Every call gets a seed, so that the methods that shuffle or split repeat.
METHOD_SEED = 7
# A curve has about 200 points, and every 20th keeps its line in the record short.
CURVE_STRIDE = 20


def certify(source, **settings):
    sample = draw(source, CALIBRATION_DATA_SEED)
    settings.setdefault("groups", sample.groups)
    return rb.calibrate(sample.outputs, sample.labels, seed=METHOD_SEED, **settings)


def calibrate(source, **settings):
    cert = certify(source, **settings)
    return facts.of_certificate(cert) | facts.of_use(cert, draw(source, FRESH_DATA_SEED))


def predict_one(source, **settings):
    """The set of a single example, which is given without axis 0."""
    example = draw(source, FRESH_DATA_SEED).outputs[0]
    return {"sets": facts.of_sets(certify(source, **settings).predict(example))}


def predict_names(source, **settings):
    outputs = draw(source, FRESH_DATA_SEED).outputs[:5]
    return {"names": certify(source, **settings).predict_names(outputs)}


def merged_calibrator(source, settings):
    """A calibrator of two uneven batches, merged with one that another process could have sent."""
    sample = draw(source, CALIBRATION_DATA_SEED)
    half = len(sample.labels) // 2
    calibrator, shard = rb.Calibrator(**settings), rb.Calibrator(**settings)
    calibrator.update(sample.outputs[:7], sample.labels[:7])
    calibrator.update(sample.outputs[7:half], sample.labels[7:half])
    shard.update(sample.outputs[half:], sample.labels[half:])
    calibrator.merge(pickle.loads(pickle.dumps(shard)))
    return calibrator


def calibrate_in_batches(source, *, max_risk, bound="gaffke", **settings):
    calibrator = merged_calibrator(source, settings)
    cert = calibrator.calibrate(max_risk=max_risk, bound=bound, seed=METHOD_SEED)
    return facts.of_certificate(cert) | facts.of_use(cert, draw(source, FRESH_DATA_SEED))


def curve(source, *, bound="gaffke", **settings):
    result = merged_calibrator(source, settings).curve(delta=0.05, bound=bound, seed=METHOD_SEED)
    return {
        "lambdas": facts.of_array(result.lambdas),
        "risk": result.risk[::CURVE_STRIDE],
        "upper_bound": result.upper_bound[::CURVE_STRIDE],
    }


def audit(source, **settings):
    sample = draw(source, CALIBRATION_DATA_SEED)
    result = rb.audit(sample.outputs, sample.labels, trials=5, seed=METHOD_SEED, **settings)
    return {
        "lams": result.lams,
        "risk": result.risks,
        "mean_size": result.sizes,
        "violations": result.violations,
        "uncertified": result.uncertified,
    }


def loss_table(source, loss, lambdas):
    """A function's losses under the rule `score >= -λ`, of shape (examples, lambdas)."""
    sample = draw(source, CALIBRATION_DATA_SEED)
    return np.ma.column_stack([loss(sample.labels, sample.outputs >= -lam) for lam in lambdas])


def certify_table(source, *, loss, lambdas, **settings):
    table = loss_table(source, loss, lambdas).data
    return rb.calibrate_table(table, lambdas, seed=METHOD_SEED, **settings)


def calibrate_table(source, **settings):
    return facts.of_certificate(certify_table(source, **settings))


def learn_then_test(source, *, losses, lambdas, objective=None, **settings):
    """`objective` is "function", "values" or "per-example", for the form in which it is given."""
    tables = [loss_table(source, loss, lambdas) for loss in losses]
    table = tables[0] if len(tables) == 1 else np.ma.stack(tables, axis=-1)
    sizes = loss_table(source, lambda labels, sets: sets.sum(axis=1), lambdas).data
    objectives = {None: None, "function": abs, "values": lambdas, "per-example": sizes}
    selection = rb.learn_then_test(
        table if np.ma.is_masked(table) else table.data,
        list(lambdas),
        objective=objectives[objective],
        seed=METHOD_SEED,
        **settings,
    )
    return {
        "best": selection.best,
        "safe": selection.safe,
        "n": selection.n,
        "p_values": selection.p_values,
        "risk": np.ravel(selection.risks),
    }
