"""Reading losses that the user has worked out, as a certificate counts them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riskbound.certificate import Certificate
from riskbound.certificate.example_losses import ExampleLosses, from_rows, unit_entries
from riskbound.contracts import Loss, offers
from riskbound.data.groups import codes_among
from riskbound.data.row_data import RowData
from riskbound.data.units import Units
from riskbound.data.weights import UNLIMITED, Weighting, checked_weights
from riskbound.errors import InputError
from riskbound.scoring.ranges import Range
from riskbound.support import arrays
from riskbound.support.arrays import Array, Floats


def loss_table(losses: Any, ranges: Sequence[Range]) -> Floats:
    """Checked losses of shape (rows, risks), with NaN for the masked ones."""
    is_masked = np.ma.isMaskedArray(losses)
    values = arrays.to_array(losses.filled(0) if is_masked else losses, "losses")
    values, risks = np.atleast_1d(arrays.to_numeric(values, "losses")), len(ranges)
    if values.shape not in ((0,), (len(values), risks)) and (values.ndim, risks) != (1, 1):
        form = "(examples,)" if risks == 1 else f"(examples, {risks}), a column for each risk"
        raise InputError(
            f"losses must have the shape {form}; got {values.shape}. Pass only those of the one λ "
            "or candidate that is in use"
        )
    values = values.reshape(-1, risks)
    skipped = np.ma.getmaskarray(losses if is_masked else values).reshape(values.shape)
    # A masked entry must pass the check of the range, which need not hold 0.
    values = np.where(skipped, [within.lower for within in ranges], values)
    columns = zip(values.T, ranges, strict=True)
    table = np.stack([within.clipped(column, "losses") for column, within in columns], axis=1)
    return np.where(skipped, np.nan, table)


def given_losses(
    certificate: Certificate, losses: Sequence[Loss], table: Floats, rows: RowData
) -> ExampleLosses:
    """From the losses of rows to those of examples, in the order in which they first appear."""
    count, weighting = len(table), certificate.contents.weighting
    groups = _group_codes(certificate, rows.groups, count)
    weights = _weights(weighting, rows.sample_weight, count)
    units = _units(certificate, losses, rows.units, groups)
    of_rows = ExampleLosses(table, groups, np.arange(count), weights)
    return from_rows(of_rows, units, [None for _ in table.T], weighting)


def _group_codes(certificate: Certificate, groups: Any, count: int) -> Array:
    # With no labels to show the classes, they are given as groups too.
    if certificate.contents.grouping:
        if groups is None:
            raise InputError("this certificate has a λ for each group; pass groups= as well")
        return codes_among(certificate.rule.groups, groups, count)
    if groups is not None:
        raise InputError("this certificate was not calibrated on groups; leave out groups=")
    return np.zeros(count, np.int64)


def _weights(weighting: Weighting | None, sample_weight: Any, count: int) -> Floats | None:
    if weighting is None or not weighting.is_pooled:
        return checked_weights(sample_weight, count, weighting)
    if sample_weight is None:
        raise InputError(
            "this certificate's risk is pooled, and losses do not show what they were taken over; "
            "pass each one's number of true elements as sample_weight="
        )
    return checked_weights(sample_weight, count, UNLIMITED)


def _units(
    certificate: Certificate, losses: Sequence[Loss], ids: Any, groups: Array
) -> Units | None:
    contents = certificate.contents
    if ids is None:
        # The loss of a list is a whole unit's already.
        are_lists = contents.schema is not None and contents.schema.is_ragged
        if contents.rows is not None and not are_lists:
            raise InputError(
                "this certificate's risk is per unit; pass units= as well. If each loss is a "
                "whole unit's, give each an id of its own"
            )
        return None
    units = Units.of(ids, len(groups))
    if contents.grouping == "group":
        units.group_of_each(groups)  # It raises if a unit is in two groups.
    if any(offers(loss, "tail") for loss in losses):
        entries, _, _ = unit_entries(units, groups, np.arange(len(groups)))
        if np.bincount(entries).max() > 1:
            raise InputError(
                "whether a unit's mean exceeds a level cannot be told from whether its rows do; "
                "pass one 0 or 1 for each unit, or use update()"
            )
    return units
