"""Change metrics, applied between refits in place of origins."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from sktime_stability._checks import warn
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.cells import mean_by
from sktime_stability.diagnostics._inputs import at_levels
from sktime_stability.performance_metrics import MeanAbsoluteScaledChange
from sktime_stability.performance_metrics._comparison import (
    BaseChangeMetric,
    weigh_steps,
)
from sktime_stability.vintages import Vintages
from sktime_stability.vintages._accuracy import needs_quantiles, pools_rows
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._container import unpack_quantiles
from sktime_stability.vintages._groups import Groups, Scores, group_by
from sktime_stability.vintages._quantiles import quantiles_at
from sktime_stability.vintages._scoring import name_metrics, table_index, why_undefined


def change_metrics(metrics: Any) -> dict[str, Any]:
    named = name_metrics(MeanAbsoluteScaledChange() if metrics is None else metrics)
    for name, metric in named.items():
        if not isinstance(metric, BaseChangeMetric) or metric.depth != 1:
            raise TypeError(
                f"{name} cannot compare two refits. Pass a change metric, such as "
                "MeanAbsoluteChange(), and leave against, lag and direction alone."
            )
    return named


def score_refits(
    vintages: Vintages,
    refits: dict[str, list[str]],
    metrics: dict[str, Any],
    by: list[str],
) -> pd.DataFrame:
    of_quantiles = any(map(needs_quantiles, metrics.values()))
    forecasts, basis = at_levels(vintages, by, of_quantiles=of_quantiles)
    groups, labels = group_by(basis, by)
    models = [[forecasts[refit] for refit in own] for own in refits.values()]
    gaps = [np.bincount(groups.of_row, np.isnan(own).sum(axis=0)) for own in models]
    columns, counts = {}, {"n_missing": np.concatenate(gaps).astype(np.int64)}
    for name, metric in metrics.items():
        values = forecasts
        if needs_quantiles(metric):
            values = quantiles_at(
                unpack_quantiles(vintages), metric.quantile_levels, name
            )
        scores = [
            _between(metric, [values[r] for r in own], basis, groups)
            for own in refits.values()
        ]
        columns[name], undefined = map(np.concatenate, zip(*scores, strict=True))
        counts[f"n_undefined_{name}"] = undefined
        if undefined.any():
            warn(
                f"{name} leaves out {undefined.sum():,} cases, counted in the column "
                f"n_undefined_{name}, because {why_undefined(metric)}."
            )
    columns |= {name: count for name, count in counts.items() if count.any()}
    return pd.DataFrame(columns, index=table_index(list(refits), labels, groups.n))


def _between(metric: Any, refits: list[Floats], basis: Basis, groups: Groups) -> Scores:
    groups = replace(groups, always_pool=pools_rows(metric))
    plan = weigh_steps(groups, basis, metric.horizon_weight).plan(metric.pooled)
    pairs = [
        metric.compare(new, old, basis, plan) for old, new in combinations(refits, 2)
    ]
    values, undefined = map(np.array, zip(*pairs, strict=True))
    group = np.tile(np.arange(groups.n), len(pairs))
    return Scores(mean_by(group, values.ravel(), groups.n), undefined.sum(axis=0))
