"""How much a forecast depends on the seed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from sktime_stability._checks import check_count, warn
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.cells import mean_by
from sktime_stability.diagnostics._inputs import read_by
from sktime_stability.diagnostics._seeds import global_seed, reseeded
from sktime_stability.evaluation import _backtest, backtest
from sktime_stability.performance_metrics import MeanAbsoluteScaledChange
from sktime_stability.performance_metrics._comparison import (
    BaseChangeMetric,
    weigh_steps,
)
from sktime_stability.vintages import Vintages
from sktime_stability.vintages._accuracy import pools_rows
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._container import unpack
from sktime_stability.vintages._groups import Groups, Scores, group_by
from sktime_stability.vintages._scoring import UNDEFINED, _index, _named


@dataclass(frozen=True, eq=False)
class Replicability:
    """What :func:`replicability` found.

    Attributes
    ----------
    vintages : Vintages
        Every refit, as a model ``<name>_seed<number>``.
    refits : dict
        The names of each forecaster's refits.
    seeded : dict
        The parameters of each forecaster that were given new seeds. If there are none
        and the change is 0, it is deterministic, or fixes a seed in its own code.
    scores : pandas.DataFrame
        A row for each forecaster and group, and a column for each metric: its mean over
        all pairs of refits. ``n_missing`` counts the forecasts that refits lack, and
        ``n_undefined_<metric>`` the cases, in all pairs, that cannot be scaled.

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from sktime.forecasting.naive import NaiveForecaster
    >>> from sktime.split import SingleWindowSplitter
    >>> from sktime_stability.diagnostics import replicability
    >>> cv = SingleWindowSplitter(fh=[1, 2])
    >>> replicability({"naive": NaiveForecaster()}, load_airline(), cv, n_seeds=2).refits
    {'naive': ['naive_seed0', 'naive_seed1']}
    """

    scores: pd.DataFrame
    seeded: dict[str, list[str]]
    refits: dict[str, list[str]] = field(repr=False)
    vintages: Vintages = field(repr=False)


def replicability(
    forecaster: Any,
    y: Any,
    cv: Any,
    X: Any = None,
    *,
    metrics: Any = None,
    by: str | Sequence[str] | None = None,
    n_seeds: int = 5,
    random_state: int = 0,
    **options: Any,
) -> Replicability:
    """Refit with different seeds, and measure the change between refits at one origin.

    Every parameter named ``random_state``, ``random_seed`` or ``seed`` is set anew, at
    any depth. The global generators of Python, numpy and torch are seeded too, and
    put back afterwards. Refits share no fits.

    Parameters
    ----------
    forecaster : sktime forecaster, or dict of them by name
    y, cv, X
        As in :func:`~sktime_stability.backtest`. One origin is enough.
    metrics : change metric, or a list or dict of them, optional
        By default ``MeanAbsoluteScaledChange()``. Another refit takes the place of the
        previous vintage.
    by : {"series", "origin", "horizon"} or a list of these, optional
        Break the scores down.
    n_seeds : int, default=5
        How many backtests to run.
    random_state : int, default=0
        What the seeds are drawn from.
    **options
        Those of ``backtest``, such as ``backend``.

    Returns
    -------
    Replicability

    Examples
    --------
    >>> from sklearn.tree import ExtraTreeRegressor
    >>> from sktime.datasets import load_airline
    >>> from sktime.forecasting.compose import make_reduction
    >>> from sktime.split import SingleWindowSplitter
    >>> from sktime_stability.diagnostics import replicability
    >>> tree = {"tree": make_reduction(ExtraTreeRegressor(), window_length=12)}
    >>> result = replicability(tree, load_airline(), SingleWindowSplitter(fh=[1, 2, 3]))
    >>> result.seeded
    {'tree': ['estimator__random_state']}
    >>> bool(result.scores.loc["tree", "MeanAbsoluteScaledChange"] > 0)
    True
    """
    check_count("n_seeds", n_seeds, low=2)
    check_count("random_state", random_state, low=0)
    named, metrics = _backtest._named(forecaster), _change_metrics(metrics)
    by = read_by(by)
    refits = {name: [f"{name}_seed{i}" for i in range(n_seeds)] for name in named}
    forecasts: dict[str, Floats] = {}
    failures, seeded = [], {}
    seeds = np.random.SeedSequence(random_state).generate_state(n_seeds).tolist()
    for number, seed in enumerate(seeds):
        models = {}
        for name, model in named.items():
            models[refits[name][number]], seeded[name] = reseeded(model, seed)
        # Within one backtest, forecasters with equal parameters would share their fits.
        with global_seed(seed):
            run = backtest(models, y, cv, X, **options)
        values, basis = unpack(run)
        forecasts.update(values)
        failures += [run.failures] if len(run.failures) else []
    vintages = Vintages(
        basis,
        {refit: forecasts[refit] for own in refits.values() for refit in own},
        failures=pd.concat(failures, ignore_index=True) if failures else None,
    )
    return Replicability(
        _score(vintages, refits, metrics, by), seeded, refits, vintages
    )


def _change_metrics(metrics: Any) -> dict[str, Any]:
    named = _named(MeanAbsoluteScaledChange() if metrics is None else metrics)
    for name, metric in named.items():
        if not isinstance(metric, BaseChangeMetric) or metric.depth != 1:
            raise TypeError(
                f"{name} cannot compare two refits. Pass a change metric, such as "
                "MeanAbsoluteChange(), and leave against, lag and direction alone."
            )
    return named


def _score(
    vintages: Vintages,
    refits: dict[str, list[str]],
    metrics: dict[str, Any],
    by: list[str],
) -> pd.DataFrame:
    forecasts, basis = unpack(vintages)
    groups, labels = group_by(basis, by)
    models = [[forecasts[refit] for refit in own] for own in refits.values()]
    gaps = [np.bincount(groups.of_row, np.isnan(own).sum(axis=0)) for own in models]
    columns, counts = {}, {"n_missing": np.concatenate(gaps).astype(np.int64)}
    for name, metric in metrics.items():
        scores = [_between(metric, own, basis, groups) for own in models]
        columns[name], undefined = map(np.concatenate, zip(*scores, strict=True))
        counts[f"n_undefined_{name}"] = undefined
        if undefined.any():
            warn(
                f"{name} leaves out {undefined.sum():,} cases, counted in the column "
                f"n_undefined_{name}, because {UNDEFINED}."
            )
    columns |= {name: count for name, count in counts.items() if count.any()}
    return pd.DataFrame(columns, index=_index(list(refits), labels, groups.n))


def _between(metric: Any, refits: list[Floats], basis: Basis, groups: Groups) -> Scores:
    groups = replace(groups, always_pool=pools_rows(metric))
    plan = weigh_steps(groups, basis, metric.horizon_weight).plan(metric.pooled)
    pairs = [
        metric._scores(new, old, basis, plan) for old, new in combinations(refits, 2)
    ]
    values, undefined = map(np.array, zip(*pairs, strict=True))
    group = np.tile(np.arange(groups.n), len(pairs))
    return Scores(mean_by(group, values.ravel(), groups.n), undefined.sum(axis=0))
