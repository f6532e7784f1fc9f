"""A scikit-learn classifier whose decisions or sets come with a certificate."""

from riskbound.errors import require

require("sklearn", extra="sklearn")

from riskbound.sklearn.classifier import RiskControlledClassifier  # noqa: E402

__all__ = ["RiskControlledClassifier"]
