"""StableEnsemble against other ways to combine, on M3 monthly and Favorita."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.compose import AutoEnsembleForecaster, EnsembleForecaster
from sktime.performance_metrics.forecasting import MeanAbsoluteScaledError
from sktime.split import ExpandingGreedySplitter
from statsforecast import models as sf

from benchmarks.data import load_favorita
from benchmarks.measuring import measure, report
from sktime_stability import (
    OriginInterpolator,
    StableEnsemble,
    StatsForecastPanel,
    backtest,
)
from sktime_stability.combination import (
    BatesGrangerCombiner,
    BestPickCombiner,
    OLSCombiner,
)
from sktime_stability.datasets import load_m3
from sktime_stability.performance_metrics import MeanAbsoluteScaledChange


class Exploding(sf.Naive):
    """The last value, times 10 for each step ahead."""

    def predict(self, h: int, X: Any = None, level: Any = None) -> dict[str, Any]:
        """Forecast."""
        return {"mean": super().predict(h)["mean"] * 10.0 ** np.arange(1, h + 1)}


def _origins(n: int) -> ExpandingGreedySplitter:
    return ExpandingGreedySplitter(test_size=6, folds=n, step_length=1)


def _members(sp: int) -> dict[str, Any]:
    members = {
        "Theta": sf.Theta(season_length=sp),
        "SES": sf.SimpleExponentialSmoothingOptimized(),
        "Seasonal SES": sf.SeasonalExponentialSmoothingOptimized(season_length=sp),
        "Drift": sf.RandomWalkWithDrift(),
    }
    return {name: StatsForecastPanel(model) for name, model in members.items()}


def _ensembles(
    members: dict[str, Any], sp: int
) -> Iterator[tuple[str, StableEnsemble]]:
    wild = members | {"wild": StatsForecastPanel(Exploding())}
    yield "Plain mean", StableEnsemble(members, screen=False, sp=sp)
    yield "Default", StableEnsemble(members, sp=sp)
    yield "Default, with an exploding member", StableEnsemble(wild, sp=sp)
    yield (
        "Bates-Granger by series",
        StableEnsemble(members, BatesGrangerCombiner(), pooling=0, sp=sp),
    )
    yield (
        "Best-pick by series",
        StableEnsemble(members, BestPickCombiner(), False, 0, pace=1, sp=sp),
    )
    for where, pooling in (("pooled", 1), ("by series", 0)):
        for how, pace in (("default pace", 0.1), ("refitted", 1)):
            yield (
                f"OLS {where}, {how}",
                StableEnsemble(members, OLSCombiner(), False, pooling, pace, sp),
            )


def _compare(y: pd.DataFrame, sp: int, n_origins: int) -> None:
    members, cv = _members(sp), _origins(n_origins)
    ours = dict(_ensembles(members, sp))
    # Members that never revise leave the weights as the only cause of change.
    still = {
        name: OriginInterpolator(model, weight=1) for name, model in members.items()
    }
    for name in [n for n in ours if n.startswith("OLS")]:
        ours[f"{name}, on members that never revise"] = (
            ours[name].clone().set_params(forecasters=still)
        )
    metrics = {
        "MASE": MeanAbsoluteScaledError(sp=sp),
        "MASC": MeanAbsoluteScaledChange(sp=sp),
    }
    print(
        backtest(members | ours, y, cv).score(metrics).round(4).to_string(), flush=True
    )

    # sktime's tuned ensemble takes a good part of a second for each series and origin.
    ids = y.index.unique(0)
    sample = y.loc[ids[:: len(ids) // 50][:50]]
    wild = list(ours["Default, with an exploding member"].forecasters.items())
    models = {
        "Plain mean": ours["Plain mean"],
        "Default": ours["Default"],
        "sktime's AutoEnsembleForecaster": AutoEnsembleForecaster(
            wild[:-1], random_state=0
        ),
        "sktime's EnsembleForecaster": EnsembleForecaster(wild[:-1]),
        "sktime's EnsembleForecaster, with an exploding member": EnsembleForecaster(
            wild
        ),
    }
    print("On 50 of the series:")
    print(backtest(models, sample, cv).score(metrics).round(4).to_string(), flush=True)


def quality() -> None:
    """Print MASE and MASC of the members and of each way to combine them."""
    print("M3 monthly")
    _compare(load_m3(), sp=12, n_origins=13)
    print("Favorita")
    _compare(load_favorita(n_days=182), sp=7, n_origins=11)


def speed() -> None:
    """A backtest of the ensemble, against its members at the origins that it needs."""
    y, members = load_m3(n_series=200), _members(sp=12)
    # It learns from 13 origins whose horizon has passed, and there are 5 more since.
    theirs = measure(lambda: backtest(members, y, _origins(13 + 18)))
    ours = measure(lambda: backtest(StableEnsemble(members, sp=12), y, _origins(13)))
    report(
        "`StableEnsemble` of four models",
        "its members' fits",
        theirs,
        ours,
        "within 1.25x",
    )
