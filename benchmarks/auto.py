"""What AutoStabilizer does on the test origins of M3 and Tourism."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sktime.forecasting.base import BaseForecaster
from sktime.performance_metrics.forecasting import MeanAbsoluteScaledError
from sktime.split import ExpandingGreedySplitter
from statsforecast.models import AutoETS, Theta

from benchmarks.equal_accuracy import compare
from sktime_stability import AutoStabilizer, StatsForecastPanel, backtest
from sktime_stability.datasets import load_m3, load_tourism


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
        _report(name, model, load_m3(), 12, 13)


def elsewhere() -> None:
    """The same with Theta, on other data."""
    for name, y, sp, n_origins in [
        ("Tourism monthly", load_tourism(), 12, 13),
        ("Tourism quarterly", load_tourism("quarterly"), 4, 3),
        ("M3 quarterly", load_m3("quarterly"), 4, 3),
        ("M3 yearly", load_m3("yearly"), 1, 3),
        ("M3 other", load_m3("other"), 1, 13),
    ]:
        _report(name, StatsForecastPanel(Theta(season_length=sp)), y, sp, n_origins)


def _report(name: str, model: Any, y: pd.DataFrame, sp: int, n_origins: int) -> None:
    models = {
        "base": model,
        "interpolation": AutoStabilizer(model, 0.01, sp, anticipate=False),
        "default": AutoStabilizer(model, 0.01, sp),
    }
    cv = ExpandingGreedySplitter(test_size=6, folds=n_origins, step_length=1)
    vintages = backtest(models, y, cv)
    table = compare(vintages, sp)
    table["MASC / full"] = compare(vintages, sp, ("MASE", "MASC"))["MASC / full"]
    table["MASC removed"] = 1 - table["MASC"] / table.loc["base", "MASC"]
    table["MASE lost"] = table["MASE"] / table.loc["base", "MASE"] - 1
    each = (
        vintages.score(MeanAbsoluteScaledError(sp=sp), by="series")
        .iloc[:, 0]
        .unstack(0)
    )
    table["harmed"] = each.gt(1.05 * each["base"], axis=0).mean()
    print(name, table.round(4).to_string(), sep="\n", flush=True)
