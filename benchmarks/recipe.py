"""The best recipe against the published results, and against plain interpolation."""

from typing import Any

import pandas as pd
from sktime.forecasting.compose import EnsembleForecaster
from sktime.split import ExpandingGreedySplitter
from statsforecast.models import Theta

from benchmarks.data import load_favorita
from benchmarks.equal_accuracy import compare
from sktime_stability import (
    AutoStabilizer,
    StableNBEATS,
    StatsForecastPanel,
    Vintages,
    backtest,
)
from sktime_stability.datasets import load_m3, load_tourism

# Chosen on the origins before M3 monthly's test ones, for an sMAPC of 0.5.
BUDGET = 0.045


def ensemble(sp: int) -> EnsembleForecaster:
    """The mean of Theta and the network."""
    theta = StatsForecastPanel(Theta(season_length=sp))
    return EnsembleForecaster(
        [("theta", theta), ("network", StableNBEATS(window_length=3 * sp))]
    )


def _backtest(
    model: Any, y: pd.DataFrame, sp: int, n_origins: int, budgets: list[float]
) -> Vintages:
    cv = ExpandingGreedySplitter(test_size=6, folds=n_origins, step_length=1)
    calm = {f"budget {b:.1%}": AutoStabilizer(model, b, sp) for b in budgets}
    return backtest(
        {"base": model, **calm}, y, cv, strategy="no-update_params", errors="raise"
    )


def _report(name: str, scores: pd.DataFrame) -> None:
    print(name, scores.round(4).to_string(), sep="\n", flush=True)


def m3() -> None:
    """M3 monthly, by the published protocol."""
    _report(
        "M3 monthly",
        compare(_backtest(ensemble(12), load_m3(), 12, 13, [0.01, BUDGET]), 12),
    )


def favorita() -> None:
    """Train on the last 800 days, and scale by the whole history, as published."""
    whole = load_favorita(1684)
    y = whole[whole.index.get_level_values(-1) >= 1684 - 800]
    network = StableNBEATS("median", window_length=112, batch_size=256, n_seeds=3)
    table = _backtest(network, y, 7, 11, [0.005]).to_frame()
    _report("Favorita", compare(Vintages.from_frame(table, whole), 7, ("MASE", "MASC")))


def held_out() -> None:
    """The M3 monthly recipe, unchanged, on data that played no part in choosing it."""
    for name, y, sp, n_origins in [
        ("Tourism monthly", load_tourism(), 12, 13),
        ("Tourism quarterly", load_tourism("quarterly"), 4, 3),
        ("M3 quarterly", load_m3("quarterly"), 4, 3),
    ]:
        _report(
            name, compare(_backtest(ensemble(sp), y, sp, n_origins, [0.01, BUDGET]), sp)
        )
