"""From examples back to the rows that the user gave."""

from typing import Any

import numpy as np

from riskbound.certificate import Certificate
from riskbound.data.dataset import Dataset
from riskbound.data.row_data import RowData
from riskbound.engine.randomness import chosen_to_fit
from riskbound.support.arrays import Indices, Mask


def as_rows(dataset: Dataset, positions: Indices) -> Mask:
    """Which of the given rows belong to these examples."""
    is_among = np.zeros(dataset.examples, np.bool_)
    is_among[positions] = True
    units = dataset.units if dataset.flat_lists is None else dataset.flat_lists.units
    return is_among if units is None else is_among[units.codes]


def rows_fitted_on(certificate: Certificate, outputs: Any, labels: Any, rows: RowData) -> Mask:
    """Of the rows that a certificate was made from, those that were set aside to fit its family."""
    contents = certificate.contents
    dataset = certificate.rule.open_labelled(outputs, labels, rows, (), contents.weighting)
    if contents.bound.ordered:
        dataset = dataset.with_units_in_order()
    return as_rows(dataset, chosen_to_fit(dataset.examples, contents.fitted_on, contents.seed))
