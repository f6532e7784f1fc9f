"""scikit-learn estimators whose decisions, sets or intervals come with a certificate."""

from riskbound.errors import require

require("sklearn", extra="sklearn")

from riskbound.sklearn.classifier import RiskControlledClassifier  # noqa: E402
from riskbound.sklearn.regressor import RiskControlledRegressor  # noqa: E402

__all__ = ["RiskControlledClassifier", "RiskControlledRegressor"]
