"""Train boosted trees for two quantiles, and widen them until they cover 90% of the true values.

    python examples/regressor.py

The data are simulated, with noise that grows with the first feature. It needs the `sklearn` extra.
"""

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor

from riskbound.sklearn import RiskControlledRegressor

rng = np.random.default_rng(1)
X = rng.uniform(0, 10, (8000, 2))
y = rng.normal(20 + 5 * np.sin(X[:, 0]) + X[:, 1], 0.5 + 0.3 * X[:, 0])
given, held_out = np.arange(4000), np.arange(4000, 8000)

lower, upper = (
    GradientBoostingRegressor(loss="quantile", alpha=alpha, random_state=0)
    for alpha in (0.05, 0.95)
)
model = RiskControlledRegressor((lower, upper), max_risk=0.1, calibration_size=0.5, random_state=0)
model.fit(X[given], y[given])
result = model.evaluate(X[held_out], y[held_out])

print(model.certificate_)
print(f"Held out:   risk {result.risk:.4f}, mean size {result.mean_size:.2f}.")
shown = held_out[:3]
for (low, high), value in zip(model.predict_interval(X[shown]), y[shown], strict=True):
    print(f"  {low:.1f} to {high:.1f}, truly {value:.1f}")
