"""Backtests of many models on many series."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sktime_stability._checks import check_choice, check_count, some, warn
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability.evaluation import _dispatch, _models, _origins
from sktime_stability.evaluation._job import Job, Source
from sktime_stability.evaluation._rolling import Rolled, Schedule
from sktime_stability.vintages import Vintages
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._container import FAILURE_COLUMNS
from sktime_stability.vintages._folds import check_univariate
from sktime_stability.vintages._panel import Panel, name_series
from sktime_stability.vintages._splitter import check_splitter
from sktime_stability.vintages._table import index_rows


def backtest(
    forecasters: Any,
    y: Any,
    cv: Any,
    X: Any = None,
    *,
    strategy: str = "refit",
    refit_every: int = 1,
    errors: str = "record",
    backend: str | None = None,
    backend_params: dict[str, Any] | None = None,
    progress: bool = False,
) -> Vintages:
    """Forecast at every origin of a splitter, and keep all the forecasts.

    The forecasts are those of sktime's ``evaluate``. Models that differ only in a
    stabilizer's settings share the fits of their base model.

    Parameters
    ----------
    forecasters : sktime forecaster, or dict of them by name
        A lone forecaster is named after its class.
    y : sktime series, panel or hierarchy
        One variable. Series may differ in length and dates.
    cv : sktime splitter
        The origins and horizon.
    X : sktime series, panel or hierarchy, optional
        Exogenous data for all rows of `y`, taken as known in advance.
    strategy : {"refit", "update", "no-update_params"}, default="refit"
        What happens at each new origin, as in ``evaluate``.
    refit_every : int, default=1
        With "refit", retrain only at every k-th origin. In between, a model gets
        the new data through ``update(update_params=False)``. One whose ``update``
        ignores new data is retrained at every origin, with a warning.
    errors : {"record", "raise"}, default="record"
        With "record", a forecast that fails is missing, and is listed in
        ``Vintages.failures``. If all fail, the error is raised.
    backend : {None, "loky", "multiprocessing", "threading", "joblib", "dask", "ray"}
        Where to run, as in sktime. Local models are split by series. A global model
        always sees the whole panel.
    backend_params : dict, optional
        The backend's options, as in sktime, such as ``{"n_jobs": 4}``.
    progress : bool, default=False
        Whether to show a progress bar, which needs tqdm.

    Returns
    -------
    Vintages

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from sktime.forecasting.naive import NaiveForecaster
    >>> from sktime.split import ExpandingWindowSplitter
    >>> from sktime_stability import backtest
    >>> cv = ExpandingWindowSplitter(fh=[1, 2, 3], initial_window=132)
    >>> backtest({"naive": NaiveForecaster()}, load_airline(), cv)
    Vintages: 1 series, 10 origins (1959-12 to 1960-09), horizon 1 to 3, 30 rows
      models: naive
      actuals: 30 rows; history: 144 values
    """
    named = _named(forecasters)
    schedule = _schedule(strategy, refit_every, errors)
    check_splitter(cv)
    _dispatch.check_backend(backend)
    past = check_univariate(Panel.read(y, "y"), "y")
    origins = _origins.split(cv, past)
    basis, job = _plan(y, X, past, origins)
    Vintages(
        basis, dict.fromkeys(named, np.empty(0))
    )  # refuses bad names before any fit

    tasks: dict[Hashable, _dispatch.Task] = {}
    recipes = {}
    for name, forecaster in named.items():
        base, revisers = _take_apart(forecaster, schedule)
        key = _models.signature(base)
        if key not in tasks:
            tasks[key] = _task(len(tasks), name, base, job, basis, schedule)
        recipes[name] = tasks[key].number, revisers
    rolled = _dispatch.run(list(tasks.values()), backend, backend_params, progress)
    raw = [result.table(basis.layout.n_rows, 1)[:, 0] for result in rolled]

    forecasts: dict[str, Floats] = {}
    for name, (number, revisers) in recipes.items():
        forecasts[name] = raw[number]
        for reviser in revisers:
            forecasts |= reviser.revise({name: forecasts[name]}, basis)
    failures = _failures(
        {name: rolled[number] for name, (number, _) in recipes.items()},
        origins.skipped,
        basis,
    )
    return Vintages(basis, forecasts, failures=failures)


def _named(forecasters: Any) -> dict[str, Any]:
    if isinstance(forecasters, list | tuple) or forecasters == {}:
        raise TypeError(
            "Pass a forecaster, or a dict such as {'naive': NaiveForecaster()}."
        )
    if not isinstance(forecasters, Mapping):
        forecasters = {type(forecasters).__name__: forecasters}
    for name, forecaster in forecasters.items():
        _models.check_forecaster(forecaster, f"The model {name!r}")
    return dict(forecasters)


def _schedule(strategy: str, refit_every: int, errors: str) -> Schedule:
    check_choice("strategy", strategy, ["refit", "update", "no-update_params"])
    check_choice("errors", errors, ["record", "raise"])
    check_count("refit_every", refit_every)
    if refit_every > 1 and strategy != "refit":
        raise ValueError(
            "refit_every applies only to strategy='refit'. Drop one of them."
        )
    every = refit_every if strategy == "refit" else None
    return Schedule(every, strategy == "update", raise_errors=errors == "raise")


def _plan(y: Any, X: Any, past: Panel, origins: _origins.Origins) -> tuple[Basis, Job]:
    low, high, test, n_test, _ = origins
    starts = runs.starts_of(n_test.ravel())
    series, fold = np.divmod(runs.run_ids(starts), n_test.shape[1])
    last = past.starts[series] + high[series, fold] - 1
    if (test <= last).any():
        raise ValueError("cv tests on training data. Give it an fh of 1 or more.")
    steps = [np.unique((test - last)[fold == f]) for f in range(n_test.shape[1])]

    basis, order = index_rows(
        past.keys, series, past.time[last], past.time[test], past.clock
    )
    order = np.arange(len(test)) if order is None else order
    head = order[basis.layout.starts[:-1]]
    first_seen = past.time[past.starts[series[head]] + low[series[head], fold[head]]]
    actual = past.values[test[order], 0]
    basis = replace(basis, history=past, first_seen=first_seen, stated_actual=actual)

    if X is not None:
        _check_covered(Source.read(X, "X", like=past)[1], past, origins)
    places: Any = np.argsort(order)[:, None]
    wanted = Panel(past.keys, starts, past.time[test], places, past.clock)
    return basis, Job.plan(Source.read(y, "y")[0], past, X, low, high, steps, wanted)


def _check_covered(exogenous: Panel, past: Panel, origins: _origins.Origins) -> None:
    found = exogenous.find(np.arange(len(past.keys)), past.time, past.starts)
    # Rows after a series' last target are never used.
    needed = np.zeros(len(past.keys), dtype=np.int64)
    np.maximum.at(needed, runs.run_ids(past.starts)[origins.test], origins.test + 1)
    lacking = (found < 0) & (np.arange(len(found)) < runs.spread(needed, past.starts))
    if lacking.any():
        raise ValueError(
            f"X has no row for {past.describe(int(lacking.argmax()))}. Give it a row "
            "for each row of y."
        )


def _take_apart(forecaster: Any, schedule: Schedule) -> tuple[Any, list[Any]]:
    """A stabilizer's base model, and the transformers that do the rest afterwards."""
    revisers: list[Any] = []
    while hasattr(forecaster, "take_apart"):
        base, reviser = forecaster.take_apart()
        if schedule.update_params and not _models.takes_new_data(base):
            break  # the stabilizer refits such a base itself
        forecaster, revisers = base, [reviser, *revisers]
    return forecaster, revisers


def _task(
    number: int, name: str, forecaster: Any, job: Job, basis: Basis, schedule: Schedule
) -> _dispatch.Task:
    if not forecaster.get_tag("capability:exogenous"):
        job = replace(job, X=None)
    if schedule.refit_every != 1 and not _models.takes_new_data(forecaster):
        if schedule.refit_every is not None:
            warn(f"{name!r} is retrained at every origin: its update ignores new data.")
            schedule = replace(schedule, refit_every=1)
        elif not (schedule.update_params and hasattr(forecaster, "take_apart")):
            warn(
                f"The update of {name!r} ignores new data, so it will look more stable "
                "than it is. Use strategy='refit'."
            )
    if _models.scope(forecaster) == "panel" and _origins_differ(basis):
        warn(
            f"{name!r} sees the whole panel, but the series' origins differ within a "
            "fold, so it may learn from dates after a series' origin. Use a cv that "
            "cuts all series at one date."
        )
    return _dispatch.Task(number, forecaster, job, schedule)


def _origins_differ(basis: Basis) -> bool:
    return len(np.unique(basis.layout.origin)) > basis.layout.rounds.max() + 1


def _failures(
    rolled: Mapping[str, Rolled], skipped: dict[int, str], basis: Basis
) -> Any:
    layout, tables = basis.layout, []

    def table(name: str, series: Ints, origin: Any, errors: list[str]) -> pd.DataFrame:
        columns = [name, basis.keys[series].tolist(), origin, errors]
        return pd.DataFrame(dict(zip(FAILURE_COLUMNS, columns, strict=True)))

    affected = [np.array(list(skipped), dtype=np.int64)]
    for name, result in rolled.items():
        if result.failures:
            rows, errors = zip(*sorted(result.failures), strict=True)
            vintage = np.searchsorted(layout.starts, rows, side="right") - 1
            origin = basis.clock.decode(layout.origin[vintage]).astype(object)
            tables.append(table(name, layout.series[vintage], origin, list(errors)))
            affected.append(layout.series[vintage])
    if not any(result.rows for result in rolled.values()):
        raise RuntimeError(
            f"Every forecast failed, the first with {tables[0]['error'].iloc[0]} "
            "Pass errors='raise' for the traceback."
        )
    if skipped:
        tables += [
            table(name, affected[0], None, list(skipped.values())) for name in rolled
        ]
    if not tables:
        return None
    failures, series = pd.concat(tables, ignore_index=True), np.concatenate(affected)
    models = failures["model"].unique()
    warn(
        f"{len(np.unique(series)):,} of {len(basis.keys):,} series lack forecasts from "
        f"{some(map(repr, models), len(models))}: {name_series(basis.keys, series)}. "
        f"The rest is kept, and .failures lists all causes. The first: {failures['error'].iloc[0]}"
    )
    return failures
