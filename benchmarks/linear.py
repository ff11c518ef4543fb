"""The pooled linear model, on all M3 monthly series."""

import pandas as pd
from sktime.performance_metrics.forecasting import MeanAbsolutePercentageError
from sktime.split import ExpandingGreedySplitter

from benchmarks.measuring import check_equal, measure, report
from sktime_stability import StableLinearForecaster, backtest
from sktime_stability.datasets import load_m3
from sktime_stability.performance_metrics import MeanAbsolutePercentageChange

CV = ExpandingGreedySplitter(test_size=6, folds=13, step_length=1)
PUBLISHED = {
    "sMAPE": MeanAbsolutePercentageError(symmetric=True),
    "sMAPC": MeanAbsolutePercentageChange(symmetric=True),
}


def before_test(y: pd.DataFrame) -> pd.DataFrame:
    """The data without any of the test origins' targets."""
    times = y.index.get_level_values(-1)
    return y[times <= times.max() - 18]


def quality() -> None:
    """Choose the most accurate settings with sMAPC up to 2 on earlier origins; test them."""
    y = load_m3()
    candidates = {
        f"{length} lags, sp={sp}, λ={weight}": StableLinearForecaster(
            weight, length, sp
        )
        for length in (13, 25, 37)
        for sp in (1, 12)
        for weight in (0.5, 0.55, 0.6)
    }
    earlier = 100 * backtest(candidates, before_test(y), CV).score(PUBLISHED)
    best = candidates[earlier[earlier["sMAPC"] <= 2]["sMAPE"].idxmin()]
    print(earlier.round(3).to_string(), f"Chosen: {best}", sep="\n")
    models = {
        "chosen": best,
        "chosen, λ=0": best.clone().set_params(stability_weight=0),
        "defaults, sp=12": StableLinearForecaster(sp=12),
        "defaults": StableLinearForecaster(),
    }
    print((100 * backtest(models, y, CV).score(PUBLISHED)).round(3).to_string())


def speed() -> None:
    """Backtest at 13 origins, with a direct linear model for each of 6 steps."""
    from mlforecast import MLForecast
    from sklearn.linear_model import LinearRegression

    y = load_m3()
    sales = y.reset_index()
    for length in (15, 25):
        model = StableLinearForecaster(window_length=length, sp=12)
        peer = MLForecast([LinearRegression()], freq=1, lags=range(1, length + 1))
        ours = measure(lambda m=model: backtest(m, y, CV, errors="raise").to_frame(), 3)
        theirs = measure(
            lambda m=peer: m.cross_validation(
                sales, n_windows=13, h=6, step_size=1, max_horizon=6
            ),
            3,
        )
        # The models differ, but they must have forecast the same rows.
        keys = ["unique_id", "cutoff", "ds"]
        check_equal(*(m.result.sort_values(keys)["y"] for m in (ours, theirs)))
        job = f"`StableLinearForecaster`, {length} lags"
        report(job, "mlforecast's direct `cross_validation`", theirs, ours, "3x")
