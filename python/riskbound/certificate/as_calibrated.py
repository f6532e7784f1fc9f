"""A verdict on a promise must be about the risk that was certified."""

from typing import Any

from riskbound.certificate.contents import Contents
from riskbound.errors import InputError


def check_as_calibrated(contents: Contents, units: Any, sample_weight: Any) -> None:
    """Refuse units and weights that the certificate lacks, as they make another risk of it."""
    # With a table of losses, or lists, nothing says what the user's rows are.
    is_per_row = contents.rows is None and contents.schema and not contents.schema.is_ragged
    if units is not None and is_per_row:
        raise InputError("this certificate's risk is not per unit; leave out units=")
    if sample_weight is not None and contents.weighting is None:
        raise InputError("this certificate's risk is not weighted; leave out sample_weight=")
