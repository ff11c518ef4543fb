"""What the forecasts of all models share: rows, dates, history and actuals."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints, Mask
from sktime_stability._kernels.layout import Layout
from sktime_stability._kernels.scales import naive_scale
from sktime_stability.vintages._clock import Clock
from sktime_stability.vintages._hierarchy import Totals, Tree
from sktime_stability.vintages._panel import Panel, join_levels, name_series
from sktime_stability.vintages._steps import horizons


@dataclass(frozen=True, eq=False)
class Basis:
    """Everything but the forecasts. Derived values are worked out once, on demand.

    `history` has the same keys and one column. `stated_actual` has a value for
    each row. Each vintage saw its series' history up to its origin: from
    `first_seen`, or the last `window_length` values, or by default all of it.
    """

    keys: pd.Index
    layout: Layout
    clock: Clock
    history: Panel | None = None
    stated_actual: Floats | None = None
    first_seen: Ints | None = None
    window_length: int | None = None
    _scales: dict[tuple[int, int], Floats] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def has_actuals(self) -> bool:
        return self.history is not None or self.stated_actual is not None

    @cached_property
    def actual(self) -> Floats:
        """The actual of each row, or NaN."""
        stated, layout = self.stated_actual, self.layout
        if stated is not None and (self.history is None or not np.isnan(stated).any()):
            return stated
        if self.history is None:
            raise ValueError(
                "This needs actuals. Add a column y to the table, or pass "
                "history=... to Vintages.from_frame."
            )
        rows = self.history.find(layout.series, layout.target, layout.starts)
        found = runs.take(self.history.values[:, 0], rows)
        return found if stated is None else np.where(np.isnan(stated), found, stated)

    @property
    def actual_if_any(self) -> Floats:
        """The actuals, or NaN for each row if there are none."""
        return self.actual if self.has_actuals else np.full(self.layout.n_rows, np.nan)

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.keys)

    @cached_property
    def totals(self) -> Totals | None:
        """The rows that are totals of others, if there are any."""
        return Totals.find(self.tree, self.layout)

    @cached_property
    def horizon(self) -> Ints:
        """Steps from each row's origin to its target."""
        return horizons(self.layout, self.clock, self.history)

    @cached_property
    def known(self) -> tuple[Panel, Ints, Ints]:
        """The history, and the range of its rows that each vintage saw."""
        if self.history is None:
            raise ValueError(
                "Scaled metrics and dead bands need each series' past values. Pass "
                "history=... to Vintages.from_frame."
            )
        history, layout = self._completed(self.history), self.layout
        low = history.starts[layout.series]
        high = history.end_at(layout.series, layout.origin)
        if self.first_seen is not None:
            low = history.end_at(layout.series, self.first_seen - 1)
        if self.window_length is not None:
            low = np.maximum(low, high - self.window_length)
        return history, low, high

    def _completed(self, history: Panel) -> Panel:
        """Add the table's actuals, where the history stops before the last origin."""
        layout = self.layout
        if self.stated_actual is None:
            return history
        series, origin = layout.series[layout.is_last], layout.origin[layout.is_last]
        if (history.find(series, origin, np.arange(len(series) + 1)) >= 0).all():
            return history
        order, _ = layout.by_target
        of_row = layout.per_row(layout.series)
        # Values that don't follow on from the history would hide a hole in it.
        follows = ~np.isin(of_row, self.without_recent_history())
        order = order[(follows & ~np.isnan(self.stated_actual))[order]]
        starts = np.searchsorted(of_row[order], np.arange(len(self.keys) + 1))
        time, values = layout.target[order], self.stated_actual[order, None]
        stated = replace(history, starts=starts, time=time, values=values)
        return history.union(stated)

    def scale(self, sp: int, power: int = 1) -> Floats:
        """Each vintage's in-sample naive error; NaN if its history is too short."""
        if (sp, power) not in self._scales:
            history, low, high = self.known
            self._scales[sp, power] = naive_scale(
                history.values[:, 0], low, high, sp, power
            )
        return self._scales[sp, power]

    @cached_property
    def never_negative(self) -> Mask:
        """Whether the history that each vintage saw, if there is one, has no value below 0."""
        if self.history is None:
            return np.ones(len(self.layout.series), dtype=bool)
        history, low, high = self.known
        seen = np.append(0, np.cumsum(history.values[:, 0] < 0))
        return seen[low] == seen[high]

    def index(self) -> pd.MultiIndex:
        """The rows as a pandas index of series, ``cutoff`` and ``ds``."""
        layout, decode = self.layout, self.clock.decode
        times = [decode(layout.per_row(layout.origin)), decode(layout.target)]
        names = [*self.keys.names, "cutoff", "ds"]
        return join_levels(self.keys, layout.per_row(layout.series), times, names)

    def take(self, vintages: Ints, until: Ints | None = None) -> tuple["Basis", Ints]:
        """Keep these vintages, in rising order, each `until` a target. Also returns their rows."""
        layout = self.layout
        low, high = layout.starts[vintages], layout.starts[vintages + 1]
        if until is not None:
            high = runs.search(layout.target, low, high, until + 1)
        rows = runs.ranges(low, high)
        kept = Layout(
            layout.series[vintages],
            layout.origin[vintages],
            runs.starts_of(high - low),
            layout.target[rows],
        )
        basis = replace(
            self,
            layout=kept,
            history=None if self.history is None else self.known[0],
            stated_actual=self.actual[rows] if self.has_actuals else None,
            first_seen=None if self.first_seen is None else self.first_seen[vintages],
        )
        return basis, rows

    def without_recent_history(self) -> Ints:
        """The series whose history is absent, or ends before their first origin."""
        layout, history = self.layout, self.history
        first = layout.series_starts[:-1]
        series = layout.series[first]
        if history is None:
            return series
        end = history.starts[series + 1]
        is_empty = end == history.starts[series]
        return series[is_empty | (history.time[end - 1] < layout.origin[first])]

    def describe(self, row: int) -> str:
        """Name a row, for a message."""
        layout = self.layout
        vintage = runs.run_of([row], layout.starts)
        return (
            f"series {name_series(self.keys, layout.series[vintage])}, "
            f"origin {self.clock.label(layout.origin[vintage[0]])}, "
            f"target {self.clock.label(layout.target[row])}"
        )

    def check_finite(self, values: Floats, what: str) -> Floats:
        """Refuse infinite values, of which there is one for each row."""
        infinite = np.isinf(values)
        if infinite.any():
            raise ValueError(
                f"{what} is infinite for {self.describe(int(infinite.argmax()))}. "
                "Replace it, with NaN if it is unknown."
            )
        return values
