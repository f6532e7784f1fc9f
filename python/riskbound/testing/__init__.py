"""Property checks that tell whether a loss or a family keeps the laws that the guarantee needs."""

from riskbound.errors import require

require("hypothesis", extra="testing")

from riskbound.testing import strategies  # noqa: E402
from riskbound.testing.checks import check_family, check_loss, parametrize_with_checks  # noqa: E402
from riskbound.testing.laws import LAWS, Law  # noqa: E402

__all__ = ["LAWS", "Law", "check_family", "check_loss", "parametrize_with_checks", "strategies"]
