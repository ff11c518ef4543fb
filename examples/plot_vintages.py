"""
See the jumps
=============

Each line is one month's forecast. Where lines for the same date lie apart, a
planner had to change an order.
"""

import matplotlib.pyplot as plt
from sktime.forecasting.theta import ThetaForecaster
from sktime.split import ExpandingGreedySplitter

from sktime_stability import OriginInterpolator, backtest
from sktime_stability.datasets import load_m3

y = load_m3().loc["N1880", "y"]
theta = ThetaForecaster(sp=12)
models = {"Theta": theta, "Calmed": OriginInterpolator(theta, weight=0.7)}
cv = ExpandingGreedySplitter(test_size=6, folds=13, step_length=1)
table = backtest(models, y, cv).to_frame()

figure, axes = plt.subplots(1, 2, figsize=(10, 3.5), sharey=True, layout="constrained")
for name, ax in zip(models, axes, strict=True):
    ax.plot(y.iloc[-22:], color="black", label="actual")
    for _, vintage in table.groupby("cutoff"):
        ax.plot(vintage["ds"], vintage[name], color="tab:blue", alpha=0.5)
    ax.set(title=name, xlabel="month")
axes[0].legend()
plt.show()
