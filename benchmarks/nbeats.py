"""StableNBEATS on all M3 monthly series: trained once, then run over 13 origins."""

import time
from typing import Any

import pandas as pd
import torch
from sktime.performance_metrics.forecasting import (
    MeanAbsoluteScaledError,
    MeanSquaredScaledError,
)

from benchmarks.data import load_favorita
from benchmarks.linear import CV, PUBLISHED, before_test
from sktime_stability import StableLinearForecaster, StableNBEATS, Vintages, backtest
from sktime_stability.datasets import load_m3
from sktime_stability.performance_metrics import (
    MeanAbsoluteScaledChange,
    WassersteinChange,
    WeightedCRPS,
)

SEEDS = range(3)
SCHEMES = [
    "task_aware",
    "random",
    "cosine",
    "weighted_cosine",
    "uncertainty",
    "gradnorm",
]


def _backtest(models: dict[str, Any], y: pd.DataFrame, **options: Any) -> Vintages:
    """Train on a GPU if there is one, several models at a time."""
    if torch.cuda.is_available():
        print(f"Trained on {torch.cuda.get_device_name()}")
        options |= {"backend": "loky", "backend_params": {"n_jobs": 12}}
        for model in models.values():
            if isinstance(model, StableNBEATS):
                model.set_params(device="cuda")
    return backtest(
        models, y, CV, strategy="no-update_params", errors="raise", **options
    )


def quality() -> None:
    """The defaults against λ = 0, on the CPU."""
    y = load_m3()
    for name, model in {
        "defaults": StableNBEATS(),
        "λ = 0": StableNBEATS(stability_weight=0),
    }.items():
        start = time.process_time()
        vintages = backtest({name: model}, y, CV, strategy="no-update_params")
        seconds = time.process_time() - start
        table = 100 * vintages.score(PUBLISHED)
        print(table.assign(cpu_seconds=seconds).round(3).to_string(), flush=True)


def heads() -> None:
    """Each head and change at its default λ, against λ = 0 with the same seeds."""
    metrics = PUBLISHED | {
        "CRPS": WeightedCRPS(sp=12),
        "W1": WassersteinChange(sp=12),
        "W1 center": WassersteinChange(sp=12, emphasis="center"),
        "W1 tails": WassersteinChange(sp=12, emphasis="tails"),
    }
    changes = {
        "gaussian": ["kl", "w2", "mean"],
        "spline": ["w1", "w1_center", "w1_tails"],
    }
    models = {}
    for head, names in changes.items():
        models[f"{head} free"] = StableNBEATS(head, stability_weight=0)
        models |= {f"{head} {name}": StableNBEATS(head, name) for name in names}
    alpha = metrics["CRPS"].alpha
    table = _backtest(models, load_m3(), alpha=alpha).score(metrics)
    free = table.loc[[f"{name.split()[0]} free" for name in table.index]]
    print((100 * table).round(3).to_string())
    print((100 * (table / free.to_numpy() - 1)).round(2).to_string(), flush=True)


def _over_seeds(weights: list[Any], y: pd.DataFrame) -> pd.DataFrame:
    models = {
        f"{weight} {seed}": StableNBEATS(
            stability_weight=weight, n_seeds=1, random_state=seed
        )
        for weight in weights
        for seed in SEEDS
    }
    table = 100 * _backtest(models, y).score(PUBLISHED)
    table = table.groupby(lambda name: name.split()[0], sort=False).agg(["mean", "std"])
    print(table.round(3).to_string(), flush=True)
    return table


def schemes() -> None:
    """Single networks under each scheme, against the λ most accurate on earlier origins."""
    y = load_m3()
    earlier = _over_seeds([0, 0.1, 0.15, 0.2, 0.25], before_test(y))
    tuned = float(earlier["sMAPE", "mean"].idxmin())
    _over_seeds([0, tuned, *SCHEMES], y)


def demand() -> None:
    """The defaults on sparse daily sales, with the sum of forecasts over that of sales."""
    models = {head: StableNBEATS(head) for head in ("point", "gaussian", "spline")}
    models["linear"] = StableLinearForecaster(sp=7)
    # With so strong a pull, the linear model is exponential smoothing.
    models["smoothing"] = StableLinearForecaster(0, ridge=1e15)
    vintages = _backtest(models, load_favorita(400))
    table = vintages.score(
        {
            "MASE": MeanAbsoluteScaledError(sp=7),
            "RMSSE": MeanSquaredScaledError(sp=7, square_root=True),
            "MASC": MeanAbsoluteScaledChange(sp=7),
        }
    )
    sums = vintages.to_frame()[[*models, "y"]].sum()
    print(table.assign(total=sums / sums["y"]).round(3).to_string(), flush=True)
