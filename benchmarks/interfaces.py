"""Each stabilizer through each interface, against its base model through the same one."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sktime.forecasting.model_evaluation import evaluate
from sktime.split import ExpandingGreedySplitter
from statsforecast.models import SimpleExponentialSmoothingOptimized, WindowAverage

import sktime_stability as st
from benchmarks.measuring import measure
from sktime_stability import transformations as tr
from sktime_stability.datasets import make_sparse_demand
from sktime_stability.performance_metrics import (
    MeanAbsoluteScaledChange,
    WeightedMeanAbsolutePercentageError,
)

FH = [1, 2, 3, 4]
CV = ExpandingGreedySplitter(test_size=4, folds=6, step_length=1)
METRICS = [WeightedMeanAbsolutePercentageError(), MeanAbsoluteScaledChange()]
BASE = st.StatsForecastPanel(SimpleExponentialSmoothingOptimized())
OTHER = st.StatsForecastPanel(WindowAverage(7))
# With each, the stored forecasts' counterpart, if it has one.
FEATURES: dict[str, tuple[Any, Any]] = {
    "The base model": (BASE, None),
    "`OriginInterpolator`": (
        st.OriginInterpolator(BASE, dead_band=0.2),
        tr.VintageInterpolator(dead_band=0.2),
    ),
    "`AutoStabilizer`": (st.AutoStabilizer(BASE), None),
    "`StableEnsemble` of two": (
        st.StableEnsemble({"a": BASE, "b": OTHER}),
        tr.VintageEnsemble(),
    ),
    "`ReconcilingStabilizer`": (
        st.ReconcilingStabilizer(BASE, OTHER),
        tr.VintageReconciler(),
    ),
    "`BacktestIntervals`": (st.BacktestIntervals(BASE), None),
    "`StableLinearForecaster`": (st.StableLinearForecaster(sp=7), None),
}


def _jobs(model: Any, y: pd.DataFrame) -> dict[str, Callable[[], Any]]:
    is_last = y.index.get_level_values(-1) == y.index.get_level_values(-1).max()
    fitted = model.clone()

    def first() -> Any:
        return fitted.fit(y[~is_last], fh=FH).predict()

    return {
        "`fit`, `predict`": first,
        "`update`, `predict`": lambda: fitted.update(y[is_last]).predict(),
        "`evaluate`": lambda: evaluate(
            model, st.TrackOrigins(CV), y, scoring=METRICS, error_score="raise"
        ),
        "`backtest`, `score`": lambda: st.backtest(model, y, CV).score(METRICS),
    }


def _commands(table: pd.DataFrame, y: pd.DataFrame) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "runs.csv", index=False)
        y.reset_index().to_csv(Path(folder) / "sales.csv", index=False)
        program = [sys.executable, "-m", "sktime_stability.cli"]
        files = ["runs.csv", "--history", "sales.csv", "--id-col", "shop", "item"]
        commands = {
            "score": [],
            "report": ["-o", "page.html"],
            "stabilize": ["--published", "all.csv"],
        }
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        return {
            name: measure(partial(run, [*program, name, *files, *rest])).seconds
            for name, rest in commands.items()
        }


def speed() -> None:
    """Print seconds for 20 and 2,000 series of 60 periods; in brackets, over the base model's."""
    warnings.simplefilter("ignore")
    st.backtest(
        FEATURES["`AutoStabilizer`"][0], make_sparse_demand(1, 2, 40), CV
    ).score(METRICS)
    for n_shops, n_items in ((2, 10), (20, 100)):
        y = make_sparse_demand(n_shops, n_items, 60, random_state=7)
        total = y.groupby("ds").sum().assign(shop="__total", item="__total")
        totals = pd.concat([y, total.reset_index().set_index(y.index.names)])
        stored = st.backtest({"a": BASE, "b": OTHER}, totals, CV)
        rows = {}
        for name, (model, transformer) in FEATURES.items():
            rows[name] = {
                way: measure(job).seconds for way, job in _jobs(model, y).items()
            }
            if transformer is not None:
                rows[name]["`Vintages.transform`"] = measure(
                    partial(stored.transform, transformer)
                ).seconds
        seconds = pd.DataFrame(rows).T
        ratios = (seconds / seconds.iloc[0]).map(
            lambda r: f" ({r:.1f})" if r == r else ""
        )
        cells = seconds.map(lambda s: f"{s:.2g}" if s == s else "") + ratios
        print(f"| {n_shops * n_items:,} series |", " | ".join(cells.columns), "|")
        print("|---" * (1 + cells.shape[1]) + "|")
        for name, row in cells.iterrows():
            print("|", name, "|", " | ".join(row), "|")
        print(
            {k: round(v, 1) for k, v in _commands(stored.to_frame(), y).items()},
            flush=True,
        )
