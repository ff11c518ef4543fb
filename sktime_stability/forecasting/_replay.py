"""The forecasts that a model would have made at earlier origins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sktime_stability._checks import warn
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability._kernels.layout import Layout
from sktime_stability._kernels.scales import naive_scale
from sktime_stability.evaluation._job import Job, Source
from sktime_stability.evaluation._rolling import Schedule, roll
from sktime_stability.forecasting._history import extend
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._panel import Panel, name_series


@dataclass(frozen=True, eq=False)
class Seen:
    """The `rows` of one forecast, and the range of `past` that it saw of each series."""

    rows: Panel
    past: Panel
    low: Ints
    high: Ints

    @cached_property
    def scale(self) -> Floats:
        """The one-step scale of each row and variable."""
        scales = [naive_scale(x, self.low, self.high, 1, 1) for x in self.past.values.T]
        return runs.spread(np.column_stack(scales), self.rows.starts)

    @cached_property
    def basis(self) -> Basis:
        """The same as vintages. Totals that the model adds get the latest origin."""
        rows, time = self.rows, self.past.time
        series = np.flatnonzero(np.diff(rows.starts))
        low, high = self.low[series], self.high[series]
        first, last = time.take([low, high - 1], mode="clip")
        latest = time[self.high[self.high > self.low] - 1].max(initial=time.min())
        origin = np.where(high > low, last, latest)
        layout = Layout(series, origin, np.unique(rows.starts), rows.time)
        first_seen = np.where(high > low, first, origin + 1)
        return Basis(rows.keys, layout, rows.clock, self.past, first_seen=first_seen)


def replay(
    forecaster: Any,
    y: Any,
    X: Any,
    steps: Ints,
    targets: Panel,
    earlier: int | Sequence[Any],
    levels: Floats,
) -> list[tuple[Floats, Seen]]:
    """Earlier forecasts of `targets`, oldest first, each with what it saw.

    `earlier` is the distance between origins, or their actual training sets. Each
    variable's quantiles at the `levels` follow the point forecasts.
    """
    if not isinstance(earlier, int) and X is None:
        for window in reversed(earlier):
            y = extend(window, y)
    past = Panel.read(y, "y")
    if not past.keys.equals(targets.keys):  # the model adds totals, say
        past = past.on(past.keys.union(targets.keys), past.clock, "y")
    observed = np.diff(past.starts) > 0
    targets = targets.on(past.keys, past.clock, "The forecast")
    low, high = _windows(past, steps, earlier)
    back = (np.diff(past.starts)[:, None] - high)[observed].min(axis=0)
    kept = back <= steps.max() - steps.min()
    if not kept.any():
        return []
    low, high, back = low[:, kept], high[:, kept], back[kept]
    n_folds, n_rows = len(back), len(targets.time)

    fh = [steps] * n_folds
    if X is not None and len(steps) <= steps.max() - steps.min():
        # X need not cover the dates that a horizon with gaps skips.
        fh = [
            own if len(own := steps[np.isin(steps - b, steps)]) else steps[:1]
            for b in back
        ]
    first = np.repeat(targets.starts[:-1], n_folds)
    count = (
        np.repeat(np.diff(targets.starts), n_folds)
        * ((high > low) | ~observed[:, None]).ravel()
    )
    rows = runs.ranges(first, first + count)
    places: Any = (
        rows + np.repeat(np.tile(np.arange(n_folds), len(low)), count) * n_rows
    )
    wanted = Panel(
        past.keys,
        runs.starts_of(count),
        targets.time[rows],
        places[:, None],
        past.clock,
    )
    job = Job.plan(Source.read(y, "y", like=past)[0], past, X, low, high, fh, wanted)
    rolled = roll(forecaster, job, Schedule(strict=False, levels=tuple(levels)))

    series = runs.run_ids(targets.starts)
    if rolled.failures:
        failed = series[[failure.row % n_rows for failure in rolled.failures]]
        warn(
            f"Series {name_series(past.keys, failed)} are calmed less, or not at all, "
            f"because the model fails at earlier origins: {rolled.failures[-1].error}"
        )
    table = rolled.table(
        n_folds * n_rows, past.values.shape[1] * (1 + len(levels))
    ).reshape(n_folds, n_rows, -1)
    low, high = (past.starts[:-1, None] + bound for bound in (low, high))
    return [
        (table[f], Seen(targets, past, low[:, f], high[:, f])) for f in range(n_folds)
    ]


def _windows(
    past: Panel, steps: Ints, earlier: int | Sequence[Any]
) -> tuple[Ints, Ints]:
    """Training positions by series and earlier origin."""
    lengths = np.diff(past.starts)[:, None]
    if isinstance(earlier, int):
        depth = (steps.max() - steps.min()) // earlier
        high = np.maximum(lengths - earlier * np.arange(depth, 0, -1), 0)
        return np.zeros_like(high), high
    low, high = np.zeros((2, len(lengths), len(earlier)), dtype=np.int64)
    for fold, window in enumerate(earlier):
        seen = Panel.read(window, "y").on(past.keys, past.clock, "y")
        series = np.flatnonzero(np.diff(seen.starts))
        first, last = (
            seen.time[seen.starts[series]],
            seen.time[seen.starts[series + 1] - 1],
        )
        low[series, fold] = past.end_at(series, first - 1) - past.starts[series]
        high[series, fold] = past.end_at(series, last) - past.starts[series]
    return low, high
