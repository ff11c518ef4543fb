"""
Calm Theta on M3
================

How far do Theta's forecasts jump from one month to the next, and what does it
cost to calm them?
"""

from sktime.forecasting.theta import ThetaForecaster
from sktime.performance_metrics.forecasting import MeanAbsoluteScaledError
from sktime.split import ExpandingGreedySplitter

from sktime_stability import OriginInterpolator, backtest
from sktime_stability.datasets import load_m3
from sktime_stability.performance_metrics import MeanAbsoluteScaledChange

theta = ThetaForecaster(sp=12)
models = {"theta": theta, "calm": OriginInterpolator(theta, weight=0.2, dead_band=0.2)}
cv = ExpandingGreedySplitter(test_size=6, folds=13, step_length=1)
vintages = backtest(models, load_m3(n_series=50), cv)
scores = vintages.score(
    {"error": MeanAbsoluteScaledError(sp=12), "jumps": MeanAbsoluteScaledChange(sp=12)}
)

change = scores.loc["calm"] / scores.loc["theta"] - 1
print(vintages, scores.round(3), sep="\n\n")
print(f"\nJumps change by {change['jumps']:+.0%}, and error by {change['error']:+.1%}.")
