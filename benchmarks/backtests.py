"""Backtests and tuning, on M3 monthly series."""

import warnings
from typing import Any

import numpy as np
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.model_selection import ForecastingGridSearchCV
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.statsforecast import StatsForecastAutoTheta
from sktime.forecasting.theta import ThetaForecaster
from sktime.performance_metrics.forecasting import MeanAbsoluteScaledError
from sktime.split import ExpandingGreedySplitter
from statsforecast import StatsForecast
from statsforecast.models import AutoTheta, Theta
from statsmodels.tools.sm_exceptions import ConvergenceWarning
from utilsforecast.losses import mase

from benchmarks.measuring import Measured, check_equal, measure, report
from sktime_stability import (
    OriginInterpolator,
    ParetoSearchCV,
    StatsForecastPanel,
    TrackOrigins,
    backtest,
)
from sktime_stability.datasets import load_m3

# Theta's optimiser stops early on a few series, on both sides alike.
warnings.filterwarnings("ignore", category=ConvergenceWarning)

CV = ExpandingGreedySplitter(test_size=6, folds=13, step_length=1)
MASE = MeanAbsoluteScaledError(sp=12)


def _ours(model: Any, y: Any, repeats: int = 1) -> Measured:
    return measure(lambda: backtest(model, y, CV).score(MASE).iloc[0, 0], repeats)


def _stock(model: Any, y: Any, cv: Any = CV) -> Measured:
    return measure(
        lambda: (
            evaluate(model, cv, y, scoring=MASE, error_score="raise").iloc[:, 0].mean()
        )
    )


def _compare(
    job: str, peer: str, theirs: Measured, ours: Measured, target: str
) -> None:
    check_equal(ours.result, theirs.result)
    report(job, peer, theirs, ours, target)


def theta() -> None:
    """Backtest and score Theta on 200 series at 13 origins."""
    y, job = load_m3(n_series=200), "Theta with `StatsForecastPanel`"
    # sktime's adapter wraps AutoTheta; naming the model makes it plain Theta.
    adapter = StatsForecastAutoTheta(season_length=12, model="STM")
    ours = _ours(StatsForecastPanel(AutoTheta(season_length=12, model="STM")), y)
    _compare(job, "`evaluate` with sktime's adapter", _stock(adapter, y), ours, "8x")

    model, sales = Theta(season_length=12), y.reset_index()

    def nixtla() -> float:
        table = StatsForecast([model], freq=1).cross_validation(
            df=sales, h=6, n_windows=13
        )
        return mase(table, ["Theta"], 12, sales)["Theta"].mean()

    ours = _ours(StatsForecastPanel(model), y, 3)
    _compare(
        job,
        "`cross_validation` and utilsforecast",
        measure(nixtla, 3),
        ours,
        "within 1.25x",
    )
    calm = _ours(OriginInterpolator(StatsForecastPanel(model), dead_band=0.2), y, 3)
    report(
        "`OriginInterpolator` on that, in `backtest`",
        "its base model",
        ours,
        calm,
        "within 1.1x",
    )


def any_forecaster() -> None:
    """The same with sktime's own Theta, and with a stabilizer on it."""
    y, model = load_m3(n_series=200), ThetaForecaster(sp=12)
    stock = _stock(model, y)
    _compare("sktime's `ThetaForecaster`", "`evaluate`", stock, _ours(model, y), "1.3x")
    naive = NaiveForecaster(strategy="drift")
    _compare(
        "sktime's `NaiveForecaster`",
        "`evaluate`",
        _stock(naive, y),
        _ours(naive, y),
        "1.3x",
    )
    calm = _stock(OriginInterpolator(model, dead_band=0.2), y, TrackOrigins(CV))
    report(
        "`OriginInterpolator` on Theta, in `evaluate`",
        "its base model",
        stock,
        calm,
        "within 1.1x",
    )


def tuning() -> None:
    """Tune 20 settings of a stabilizer, on 20 series."""
    y, calm, fh = (
        load_m3(n_series=20),
        OriginInterpolator(ThetaForecaster(sp=12)),
        np.arange(1, 7),
    )
    grid = {"weight": [0, 0.2, 0.4, 0.6, 0.8], "dead_band": [0, 0.1, 0.2, 0.4]}
    stock = ForecastingGridSearchCV(
        calm, TrackOrigins(CV), grid, scoring=MASE, backend=None
    )
    theirs = measure(lambda: stock.fit(y, fh=fh).cv_results_[f"mean_test_{MASE.name}"])
    ours = measure(
        lambda: (
            ParetoSearchCV(calm, CV, grid, MASE, max_accuracy_loss=0.01)
            .fit(y, fh=fh)
            .cv_results_["accuracy"]
        )
    )
    _compare("Tune 20 settings", "`ForecastingGridSearchCV`", theirs, ours, "15x")
