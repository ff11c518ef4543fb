"""What stable forecasts are worth in stock and profit."""

import numpy as np
import pandas as pd
from sktime.split import ExpandingGreedySplitter
from statsforecast.models import AutoETS

from benchmarks.backtests import MASE
from sktime_stability import MAPA, StatsForecastPanel, Vintages, backtest
from sktime_stability._kernels.newsvendor import STRATEGIES
from sktime_stability.datasets import load_m3, make_sparse_demand, make_two_forecasters
from sktime_stability.decisions import newsvendor, order_up_to, simulate_inventory
from sktime_stability.performance_metrics import (
    Congruence,
    WassersteinChange,
    WeightedCRPS,
)
from sktime_stability.transformations import VintageInterpolator

N_SERIES, N_ORIGINS, WARMUP, LEAD_TIME = 50, 30, 12, 2


def m3_forecasts() -> Vintages:
    """ETS and MAPA on a seeded sample of M3 monthly, refitted at every origin."""
    y = load_m3()
    ids = np.random.default_rng(0).choice(y.index.levels[0], N_SERIES, replace=False)
    models = {
        "ETS": StatsForecastPanel(AutoETS(season_length=12)),
        "MAPA": MAPA(sp=12),
    }
    cv = ExpandingGreedySplitter(test_size=6, folds=N_ORIGINS, step_length=1)
    return backtest(models, y[y.index.isin(ids, level=0)], cv)


def inventory(vintages: Vintages | None = None) -> None:
    """Print accuracy, congruence and stock, and each model's gap from ETS."""
    vintages = (vintages or m3_forecasts()).transform(
        {
            "w 0.2": VintageInterpolator(weight=0.2),
            "w 0.5": VintageInterpolator(weight=0.5),
            "w 0.8": VintageInterpolator(weight=0.8),
            "band 0.3": VintageInterpolator(weight=0.0, dead_band=0.3),
        }
    )
    table, y = vintages.to_frame(), load_m3()
    counted = table[table["cutoff"] >= table["cutoff"].min() + WARMUP]
    metrics = {"MASE": MASE, "congruence": Congruence(scaled=True, sp=12)}
    each = Vintages.from_frame(counted, y).score(metrics, by="series")
    each = each.join(
        simulate_inventory(vintages, 0.95, LEAD_TIME, warmup=WARMUP, by="series")
    )
    gaps = each.sub(each.loc["ETS"], level="unique_id").groupby("model", sort=False)
    print(f"{N_SERIES} series, {len(vintages.failures)} failed fits")
    print(each.groupby("model", sort=False).mean().round(4).to_string())
    print(
        "Standard error of the gap from ETS", gaps.sem().round(4).to_string(), sep="\n"
    )


def two_forecasters() -> None:
    """Print the two forecasters' scores, and their profits at two margins."""
    vintages = make_two_forecasters()
    metrics = {
        "CRPS": WeightedCRPS(scaled=False),
        "adjacent W1": WassersteinChange(scaled=False),
        "W1 from 3 steps to 1": WassersteinChange(scaled=False, lag=2),
    }
    print(vintages.score(metrics).round(3).to_string())
    rows = {}
    for cost in (2, 8):
        for strategy in STRATEGIES:
            profit = newsvendor(
                vintages, 10, cost, premium=0.5, fee=0.5, strategy=strategy, by="target"
            )["profit"]
            stable, unstable = profit["stable"], profit["unstable"]
            rows[cost, strategy] = {
                "stable": stable.mean(),
                "unstable": unstable.mean(),
                "gain, %": 100 * (stable.mean() / unstable.mean() - 1),
                "wins, %": 100 * (stable > unstable).mean(),
                "losses, %": 100 * (stable < unstable).mean(),
            }
    print(pd.DataFrame(rows).T.round(2).to_string())


def moving_means(n_series: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Sparse demand, and the mean of its last 14 periods at 52 origins for 6 steps."""
    demand = make_sparse_demand(1, n_series, 86)["y"].to_numpy().reshape(n_series, -1)
    index = pd.MultiIndex.from_product(
        map(range, demand.shape), names=["unique_id", "ds"]
    )
    table = pd.MultiIndex.from_product(
        [range(n_series), range(28, 80), range(1, 7)],
        names=["unique_id", "cutoff", "ds"],
    ).to_frame(index=False)
    table["ds"] += table["cutoff"]
    sums = demand.cumsum(axis=1)
    table["mean"] = ((sums[:, 28:80] - sums[:, 14:66]) / 14).repeat(6)
    return table, pd.DataFrame({"y": demand.ravel()}, index)


def service() -> None:
    """Print the service that is reached on sparse demand, by the safety stock's source."""
    table, history = moving_means(2000)
    vintages, rows = Vintages.from_frame(table, history), {}
    ahead = (
        history["y"]
        .groupby("unique_id")
        .transform(lambda y: y.rolling(3).sum().shift(-3))
    )
    for level in (0.8, 0.95):
        orders = order_up_to(vintages, level, LEAD_TIME).loc["mean"]
        met = orders["level"] + 1e-9 >= ahead.reindex(orders.index)
        rows[level] = met.groupby(orders["source"], observed=True).mean()
    print(pd.DataFrame(rows).round(3).to_string())
