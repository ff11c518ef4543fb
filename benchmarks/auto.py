"""What AutoStabilizer does on the 13 test origins of M3 monthly."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sktime.forecasting.base import BaseForecaster
from statsforecast.models import AutoETS, Theta

from benchmarks.backtests import CV, MASE
from benchmarks.equal_accuracy import compare
from sktime_stability import AutoStabilizer, StatsForecastPanel, backtest
from sktime_stability.datasets import load_m3


class PooledRegression(BaseForecaster):
    """One least-squares fit to the last 15 values of all series, run recursively.

    sktime's global ``make_reduction`` gives the same, but takes a minute for each fit.
    """

    _tags = {"y_inner_mtype": "pd-multiindex", "X_inner_mtype": "pd-multiindex"}

    def _fit(self, y: pd.DataFrame, X: Any, fh: Any) -> "PooledRegression":
        self.series_ = {name: own.to_numpy() for name, own in y["y"].groupby(level=0)}
        rows = np.vstack([sliding_window_view(s, 16) for s in self.series_.values()])
        self.weights_ = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=None)[0]
        return self

    def _predict(self, fh: Any, X: Any) -> pd.DataFrame:
        values = np.array([s[-15:] for s in self.series_.values()])
        for _ in range(max(fh)):
            values = np.column_stack([values, values[:, -15:] @ self.weights_])
        index = pd.MultiIndex.from_product(
            [list(self.series_), fh.to_absolute_index(self.cutoff)]
        )
        return pd.DataFrame({"y": values[:, 14 + fh.to_numpy()].ravel()}, index)


def quality() -> None:
    """Print each model's change in MASE and MASC, with a budget of 1%."""
    models = {
        "Theta": StatsForecastPanel(Theta(season_length=12)),
        "ETS(A,Ad,A)": StatsForecastPanel(
            AutoETS(season_length=12, model="AAA", damped=True)
        ),
        "Pooled regression": PooledRegression(),
    }
    for name, model in models.items():
        calm = {
            "interpolation": AutoStabilizer(model, 0.01, sp=12, anticipate=False),
            "default": AutoStabilizer(model, 0.01, sp=12),
        }
        vintages = backtest({"base": model} | calm, load_m3(), CV)
        table = compare(vintages, 12)
        table["MASC removed"] = 1 - table["MASC"] / table.loc["base", "MASC"]
        table["MASE lost"] = table["MASE"] / table.loc["base", "MASE"] - 1
        each = vintages.score({"MASE": MASE}, by="series")["MASE"].unstack(0)
        table["harmed"] = each.gt(1.05 * each["base"], axis=0).mean()
        print(name, table.round(4).to_string(), sep="\n", flush=True)
