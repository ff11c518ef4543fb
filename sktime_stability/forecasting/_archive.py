"""A learning stabilizer's own backtest, which grows by one vintage at each origin."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability.evaluation._job import Source
from sktime_stability.evaluation._models import reads_token
from sktime_stability.evaluation._planner import Planner, Result
from sktime_stability.evaluation._rolling import Schedule
from sktime_stability.evaluation._stage import Stage, lead_in
from sktime_stability.forecasting._history import History, extend
from sktime_stability.forecasting._horizon import rows_ahead
from sktime_stability.transformations._learning import (
    Evidence,
    Learner,
    gather,
    known_by,
)
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._clock import read_times
from sktime_stability.vintages._folds import Fold, stack
from sktime_stability.vintages._panel import Panel, index_series
from sktime_stability.vintages._table import index_rows


@dataclass(frozen=True, eq=False)
class Archive:
    """Past vintages of the models inside a stabilizer, and the data to judge them by.

    `table` is indexed by series, origin and target. Its first column is the start
    of the training window, and the rest are the models. The origins just before the
    first one have not played out by then, so they wait in `pending`, as the training
    data and the distances back, until a later origin can use them. It
    `is_fresh` if it holds a forecast made since it was last learned from.
    """

    y: Any
    table: pd.DataFrame | None
    pending: tuple[Any, Any, Ints] | None
    is_fresh: bool = False

    @classmethod
    def start(
        cls,
        models: Mapping[str, Any],
        y: Any,
        X: Any,
        steps: Ints,
        step: int,
        learner: Learner,
        where: dict[str, Any],
    ) -> "Archive":
        """Backtest the models at the last origins whose horizon lies inside `y`."""
        # A stabilizer's forecast of one step depends on the others, and a model's does not.
        if learner.reads == "latest" and not any(map(reads_token, models.values())):
            steps = steps[steps < steps.min() + step]
        done, since = lead_in(steps, step, learner.n_origins)
        table = _backtest(models, y, X, steps, done, where)
        if learner.reads == "played out":
            return cls(y, table, (y, X, since))
        # Only the dates inside y are used now. The rest are redone once their X is known.
        ahead = None if X is None else _carried_on(X, int(steps.max()))
        table = _joined(table, _backtest(models, y, ahead, steps, since, where))
        return cls(y, table, None if X is None else (y, X, since))

    def advanced(
        self, models: Mapping[str, Any], y: Any, steps: Ints, where: dict[str, Any]
    ) -> "Archive":
        """The archive at a later origin."""
        table = self.table
        if self.pending is not None:
            first, X, since = self.pending
            table = _joined(table, _backtest(models, first, X, steps, since, where))
        return Archive(extend(self.y, y), table, None)

    def with_vintage(
        self, forecasts: Mapping[str, Floats], rows: Panel, window: Any, X: Any
    ) -> "Archive":
        """The archive with the models' forecasts for these rows, made from this window."""
        train = Panel.read(window, "y")
        names = list(forecasts)
        own = replace(rows, values=np.column_stack([forecasts[name] for name in names]))
        own = own.on(train.keys, train.clock, "The forecast")
        basis, order = stack([Fold.of(train, own)], None)
        table = _table(basis, dict(zip(names, own.values[order].T, strict=True)))
        pending = self.pending
        if pending is not None and pending[1] is not None:
            pending = pending[0], extend(pending[1], X), pending[2]
        return Archive(self.y, _joined(self.table, table), pending, is_fresh=True)

    def evidence(
        self, history: History, learner: Learner
    ) -> tuple["Archive", Evidence | None]:
        """The archive less what is too old to need, and the evidence at the history's origins."""
        if self.table is None:
            return self, None
        table, index = self.table, self.table.index
        series, keys = index_series(index, index.nlevels - 2)
        past = Panel.read(self.y, "y")
        clock = past.clock
        origin, target = (
            clock.encode(read_times(index.get_level_values(i), ""), "")
            for i in (-2, -1)
        )
        basis, order = index_rows(keys, series, origin, target, clock)
        del series, origin, target
        if order is not None:
            table = table.iloc[order]
        layout = basis.layout
        first_seen = clock.encode(pd.Index(table.iloc[layout.starts[:-1], 0]), "")
        basis = replace(basis, history=past.on(keys, clock, "y"), first_seen=first_seen)

        now = clock.encode(pd.Index(history.origin_of(keys)), "")
        used, until = known_by(learner, basis, now[layout.series])
        kept = layout.target[layout.starts[1:] - 1] > now[layout.series]
        kept[used] = True
        forecasts = {
            name: table.iloc[:, i].to_numpy()
            for i, name in enumerate(table.columns)
            if i
        }
        table = table if kept.all() else table[layout.per_row(kept)]
        return replace(self, table=table), gather(forecasts, basis, used, until)


def _carried_on(X: Any, n_steps: int) -> Any:
    """X, with each series' last row repeated on the dates that follow."""
    source, rows = Source.read(X, "X")
    ahead = rows_ahead(rows, np.arange(1, n_steps + 1), getattr(X.index, "freq", None))
    last = source.frame.iloc[np.repeat(rows.starts[1:] - 1, n_steps)]
    return extend(X, last.set_axis(ahead.index(X.index.names)))


def _table(basis: Basis, forecasts: Mapping[str, Floats]) -> pd.DataFrame:
    table = pd.DataFrame(dict(forecasts), index=basis.index())
    start = basis.clock.decode(basis.layout.per_row(np.asarray(basis.first_seen)))
    table.insert(0, "window start", start, allow_duplicates=True)
    return table


def _joined(old: pd.DataFrame | None, new: pd.DataFrame | None) -> pd.DataFrame | None:
    if old is None or new is None:
        return new if old is None else old
    # Comparing whole keys is costly, and only those of the same origins can be equal.
    stale = old.index.get_level_values(-2).isin(new.index.unique(-2))
    if stale.any():
        stale[stale] = old.index[stale].isin(new.index)
    return pd.concat([old[~stale] if stale.any() else old, new])


def _backtest(
    models: Mapping[str, Any],
    y: Any,
    X: Any,
    steps: Ints,
    back: Ints,
    where: dict[str, Any],
) -> pd.DataFrame | None:
    if (found := forecast_back(models, y, X, steps, back, where)) is None:
        return None
    return _table(found[0], {name: result.values for name, result in found[1].items()})


def forecast_back(
    models: Mapping[str, Any],
    y: Any,
    X: Any,
    steps: Ints,
    back: Ints,
    where: dict[str, Any],
    levels: tuple[float, ...] = (),
) -> tuple[Basis, dict[str, Result]] | None:
    """The models' forecasts from origins this far back from each series' end, if any exist."""
    past = Panel.read(y, "y")
    lengths = np.diff(past.starts)
    if len(back) and (beyond := int(steps.max() - back.min())) > 0:
        future = rows_ahead(
            past, np.arange(1, beyond + 1), getattr(y.index, "freq", None)
        )
        past = past.union(
            replace(future, values=np.full((len(future.time), 1), np.nan))
        )
    stage = Stage.before(
        Source.read(y, "y")[0], X, past, 0 * lengths, lengths, steps, back
    )
    if stage is None:
        return None
    return stage.basis, Planner(Schedule(levels=levels), inner=True).forecast(
        models, stage, **where
    )
