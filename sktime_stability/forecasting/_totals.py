"""The forecast of each group's total, handed to its items in even shares."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster

from sktime_stability._checks import warn
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Ints
from sktime_stability.evaluation._models import reads_token, scope
from sktime_stability.forecasting._base import DATA_TAGS, BaseStabilizer
from sktime_stability.forecasting._history import extend
from sktime_stability.forecasting._horizon import plain_horizon, rows_ahead, steps_of
from sktime_stability.forecasting._members import predict_apart, predict_whole
from sktime_stability.vintages._hierarchy import TOTAL, Tree, number
from sktime_stability.vintages._levels import sum_series
from sktime_stability.vintages._panel import Panel, name_series
from sktime_stability.vintages._token import carry_token


@dataclass(frozen=True, eq=False)
class Grouping:
    """The total that each series is in, or -1, and the totals' names.

    Only items that end together share a total, so that one that was retired neither
    swells the others' total nor takes a share of it. A lone item has none.
    """

    series: pd.Index
    total: Ints
    names: pd.Index

    @classmethod
    def of(cls, past: Panel, depth: int) -> "Grouping":
        tree, end = Tree(past.keys), past.time[past.starts[1:] - 1]
        group = tree.groups(depth)
        cohort = number(group, end, tree.is_item)
        items = np.flatnonzero(tree.is_item & (np.bincount(cohort)[cohort] > 1))
        _, first, place = np.unique(
            cohort[items], return_index=True, return_inverse=True
        )
        first = items[first]
        latest = pd.Series(end[first]).groupby(group[first]).transform("max")
        # A stabilizer of the totals knows them from one origin to the next by name.
        names = [
            (" / ".join(map(str, key[:depth])) if depth else TOTAL)
            + ("" if own == last else f" until {past.clock.label(own)}")
            for key, own, last in zip(past.keys[first], end[first], latest, strict=True)
        ]
        rank, names = pd.factorize(pd.Index(names, dtype=object), sort=True)
        total = np.full(len(end), -1)
        total[items] = rank[place]
        return cls(past.keys, total, names.rename("total"))

    def matches(self, other: "Grouping") -> bool:
        return self.names.equals(other.names) and np.array_equal(
            self.total, other.total
        )

    def frame(self, data: pd.DataFrame, what: str, mean: bool = False) -> pd.DataFrame:
        """The totals, or the means, of the items' data, as an sktime panel."""
        panel = Panel.read(data, what)
        total = np.append(self.total, -1)[self.series.get_indexer(panel.keys)]
        sums = sum_series(panel, total, self.names, mean)
        index = sums.index(["total", data.index.names[-1] or "time"])
        return pd.DataFrame(sums.values, index, data.columns)

    def exogenous(self, X: pd.DataFrame | None) -> pd.DataFrame | None:
        """The mean of each numeric column over each total's items."""
        numbers = None if X is None else X.select_dtypes(["number", "bool"])
        return (
            None if numbers is None or numbers.empty else self.frame(numbers, "X", True)
        )


class _EvenShares(BaseForecaster):
    """Forecasts, for each item, its group's total divided by the number of items in it.

    So it has the rows of `y`, and ``backtest`` runs it like any model. It keeps only
    the totals, and `update` must be given the whole training window.
    """

    _tags = {
        **BaseStabilizer._tags,
        "y_inner_mtype": BaseStabilizer._tags["X_inner_mtype"],
        "capability:missing_values": True,
        "capability:categorical_in_X": True,
    }
    scope = "panel"

    def __init__(self, forecaster: BaseForecaster, depth: int) -> None:
        self.forecaster = forecaster
        self.depth = depth
        super().__init__()

    def __dynamic_tags__(self) -> None:
        own = ("capability:missing_values", "capability:categorical_in_X")
        self.clone_tags(self.forecaster, [tag for tag in DATA_TAGS if tag not in own])

    @property
    def mixes_dates(self) -> bool:
        """Whether series that end on different dates could learn from each other."""
        return scope(self.forecaster) == "panel"

    def _read(self, y: pd.DataFrame, X: Any) -> None:
        past = Panel.read(y, "y")
        check_totals(past)
        self._grouping = grouping = Grouping.of(past, self.depth)
        freq = getattr(self.cutoff, "freq", None)
        self._rows = rows_ahead(past, steps_of(self.fh, self.cutoff), freq)
        self._template, self._totals = y.iloc[:0].copy(), None
        self._template.attrs = {}
        if len(grouping.names):
            self._totals = grouping.frame(y, "y"), grouping.exogenous(X)
            if reads_token(self.forecaster):
                carry_token(y, self._totals[0], lambda old: grouping.frame(old, "y"))

    def _fit(self, y: pd.DataFrame, X: Any, fh: Any) -> "_EvenShares":
        self._read(y, X)
        self.forecaster_ = None
        if self._totals is not None:
            with suppress(Exception):  # predict tries again, total by total
                self.forecaster_ = self.forecaster.clone().fit(
                    *self._totals, fh=plain_horizon(self.fh)
                )
        return self

    def _update(
        self, y: pd.DataFrame, X: Any = None, update_params: bool = True
    ) -> "_EvenShares":
        before, fitted = self._grouping, self.forecaster_
        self._read(y, X)
        if fitted is None or self._totals is None or not before.matches(self._grouping):
            return self._fit(y, X, self.fh)
        fitted.update(*self._totals, update_params=update_params)
        return self

    def _predict(self, fh: Any, X: Any) -> pd.DataFrame:
        total, steps = self._grouping.total, steps_of(fh, self.cutoff)
        even = np.full((len(total), len(steps)), np.nan)
        if self._totals is not None:
            size = np.bincount(total[total >= 0])
            even = runs.take(self._forecast(steps, X) / size[:, None], total)
        index = self._rows.index(self._template.index.names)
        return pd.DataFrame(even.ravel(), index, self._template.columns)

    def _forecast(self, steps: Ints, X: Any) -> np.ndarray:
        """The totals' forecasts, by total and step."""
        assert self._totals is not None
        (y, past_X), X = self._totals, self._grouping.exogenous(X)
        rows = rows_ahead(Panel.read(y, "y"), steps, getattr(self.cutoff, "freq", None))
        values = predict_whole(self.forecaster_, X, rows)
        if values is None or np.isnan(values).any():
            X = None if past_X is None else extend(past_X, X)
            values, error = predict_apart(self.forecaster, y, X, steps, rows)
            if np.isnan(values).all():
                raise RuntimeError(f"The aggregate forecaster {error}")
            if error:
                warn(f"Some items stay as they are: the aggregate forecaster {error}")
        return values.reshape(-1, len(steps))


def check_totals(past: Panel) -> None:
    """Require that the totals in `y`, if it has any, are the sums of their items."""
    tree, end = Tree(past.keys), past.time[past.starts[1:] - 1]
    for own, group in tree.totals():
        totals = np.flatnonzero(own)
        place = np.full(group.max() + 1, -1)
        place[group[totals]] = totals
        above = np.where(tree.is_item, place[group], -1)
        if len(late := np.flatnonzero((above >= 0) & (end > end[above]))):
            raise ValueError(
                f"Series {name_series(past.keys, late)} end after their total. Cut all "
                "series at one date, as ExpandingGreedySplitter does, or drop the totals."
            )
        # A splitter may have cut a retired item short, and not its total.
        ends = end.copy()
        np.minimum.at(ends, above[above >= 0], end[above >= 0])
        both = replace(past, values=np.column_stack([past.values, np.abs(past.values)]))
        sums, size = sum_series(both, above, past.keys).values_at(past).T
        wrong = np.abs(sums - past.values[:, 0]) > 1e-5 * size
        if (wrong := wrong & (past.time <= runs.spread(ends, past.starts))).any():
            row = int(wrong.argmax())
            raise ValueError(
                f"y is {past.values[row, 0]:g} for {past.describe(row)}, but its items add "
                f"up to {sums[row]:g}. Drop the totals, add what is missing as an item, or "
                "move any transformer inside the stabilizer."
            )
