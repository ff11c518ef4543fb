"""Intervals from backtest errors: their coverage, what calming does to them, and their cost."""

import pandas as pd
from sktime.forecasting.conformal import ConformalIntervals
from sktime.forecasting.naive import NaiveForecaster
from sktime.performance_metrics.forecasting.probabilistic import EmpiricalCoverage
from sktime.split import ExpandingGreedySplitter
from statsforecast.models import Naive, Theta

from benchmarks.measuring import measure, report
from sktime_stability import (
    BacktestIntervals,
    OriginInterpolator,
    StatsForecastPanel,
    backtest,
)
from sktime_stability.datasets import load_m3
from sktime_stability.performance_metrics import WassersteinChange, WeightedCRPS

CV = ExpandingGreedySplitter(test_size=6, folds=13, step_length=1)
LEVELS = [*WeightedCRPS().alpha, 0.1, 0.9]
SETTINGS = [(weight / 10, band / 10) for weight in range(7) for band in range(4)]


def _backtest(y: pd.DataFrame, settings: list[tuple[float, float]], methods: list[str]):
    theta = StatsForecastPanel(Theta(season_length=12))
    models = {method: BacktestIntervals(theta, method, sp=12) for method in methods}
    for weight, band in settings:
        models[f"weight {weight}, band {band}"] = OriginInterpolator(
            models["empirical"], weight, dead_band=band
        )
    vintages = backtest(models, y, CV, alpha=LEVELS, errors="raise")
    scores = vintages.score(
        {"CRPS": WeightedCRPS(sp=12), "W1": WassersteinChange(sp=12)}
    )
    return vintages, scores, scores / scores.loc["empirical"] - 1


def quality() -> None:
    """Choose the calming on the origins before M3 monthly's test ones, then score those."""
    y = load_m3()
    time = y.index.get_level_values(-1)
    effect = _backtest(y[time <= time.max() - 18], SETTINGS, ["empirical"])[2]
    print(effect.round(4))
    effect = effect.iloc[1:].reset_index(drop=True)
    # Both bounds should hold with the same room to spare.
    chosen = SETTINGS[
        (
            pd.concat([-effect["W1"] / 0.3 - 1, 1 - effect["CRPS"] / 0.01], axis=1).min(
                axis=1
            )
        ).idxmax()
    ]
    vintages, scores, effect = _backtest(
        y, [chosen], ["empirical", "bootstrap", "normal", "ses"]
    )
    covered = {c: EmpiricalCoverage(coverage=c) for c in (0.8, 0.95)}
    coverage = vintages.score(covered, by="horizon")
    print(
        "| | CRPS | W1 | 80%, steps 1 to 6 | 95%, steps 1 to 6 |\n|---|---|---|---|---|"
    )
    for name in vintages.models:
        cells = [
            f"{scores.loc[name, m]:.4f} ({effect.loc[name, m]:+.1%})" for m in scores
        ]
        cells += [
            " ".join(f"{100 * v:.1f}" for v in coverage.loc[name, c]) for c in covered
        ]
        print("|", name, "|", " | ".join(cells), "|")


def speed() -> None:
    """Both get the same model, and take errors from the last 18 origins of 100 series."""
    y = load_m3(n_series=100).groupby(level=0).tail(48)
    bases = {
        "StatsForecastPanel(Naive())": StatsForecastPanel(Naive()),
        "NaiveForecaster": NaiveForecaster(),
    }

    def intervals(model):
        return lambda: model.fit(y, fh=[1, 2, 3, 4, 5, 6]).predict_interval(
            coverage=0.8
        )

    for name, base in bases.items():
        theirs = measure(intervals(ConformalIntervals(base, initial_window=48 - 18)))
        ours = measure(intervals(BacktestIntervals(base, n_origins=13)))
        report(
            f"Intervals for {name}, 100 series",
            "ConformalIntervals",
            theirs,
            ours,
            "10x",
        )
