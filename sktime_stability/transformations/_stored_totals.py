"""Stored forecasts of totals, as even shares on the rows of their items."""

from dataclasses import dataclass

import numpy as np

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints, Mask
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._hierarchy import number, pools


@dataclass(frozen=True, eq=False)
class StoredTotals:
    """For each item's row: its `pool`, the `row` of its total or -1, and the pool's `size`.

    `part` is the share of the total that is due to the pool's items: less than 1 if a
    live item has no row, and NaN if there is no history to tell how much less.
    """

    pool: Ints
    row: Ints
    size: Ints
    part: Floats | float
    has_history: bool

    @classmethod
    def at(cls, basis: Basis, depth: int) -> "StoredTotals":
        """Those at a depth. sktime drops a total that equals another, so any such serves."""
        totals, layout, tree = basis.totals, basis.layout, basis.tree
        assert totals is not None
        group = tree.groups(depth)
        pool, is_item = (
            pools(layout, group),
            layout.per_row(tree.is_item[layout.series]),
        )
        size = np.where(is_item, np.bincount(pool, is_item)[pool], 1).astype(np.int64)
        bounds, items = totals.items.indptr, totals.items.indices
        low, high = (
            f.reduceat(pool[items], bounds[:-1]) for f in (np.minimum, np.maximum)
        )
        whole = (low == high) & (np.diff(bounds) == size[items[bounds[:-1]]])
        named = layout.per_row(tree.is_total_at(depth)[layout.series])[totals.rows]
        row = np.full(pool.max() + 1, -1)
        for serves in (whole, whole & named):
            row[low[serves]] = totals.rows[serves]
        members = layout.per_row(np.bincount(group, tree.is_item)[group[layout.series]])
        part = (
            _part(basis, group, pool, size, is_item)
            if (is_item & (size < members)).any()
            else 1.0
        )
        return cls(
            pool,
            np.where(size > 1, row[pool], -1),
            size,
            part,
            basis.history is not None,
        )

    def even_shares(self, totals: Floats, items: Floats) -> Floats:
        """Each item's even share of its total, or NaN if it cannot be reconciled."""
        even = runs.take(totals, self.row) * self.part / self.size
        if not self.has_history:  # nothing can stand in for a missing item
            gaps = np.isnan(items) & (self.row >= 0)
            even[np.bincount(self.pool, gaps)[self.pool] > 0] = np.nan
        return even


def _part(basis: Basis, group: Ints, pool: Ints, size: Ints, is_item: Mask) -> Floats:
    layout, tree = basis.layout, basis.tree
    if basis.history is None:
        run = number(group[layout.series], layout.origin)
        live = np.bincount(run, tree.is_item[layout.series])[run]
        return np.where(size < layout.per_row(live), np.nan, 1.0)
    history, everyone = basis.known[0], np.arange(len(basis.keys))
    values, first = np.abs(history.values[:, 0]), history.starts[:-1]
    sums, counts = (
        np.append(0, np.cumsum(x)) for x in (np.nan_to_num(values), ~np.isnan(values))
    )
    own, due, n_live = np.zeros((3, len(layout.series)))
    for origin in np.unique(layout.origin):
        now, end = (
            layout.origin == origin,
            history.end_at(everyone, 0 * everyone + origin),
        )
        live = tree.is_item & (end > first) & (history.ends >= origin)
        live[layout.series[now]] = tree.is_item[layout.series[now]]
        mean = (
            live
            * (sums[end] - sums[first])
            / np.maximum(counts[end] - counts[first], 1)
        )
        own[now] = mean[layout.series[now]]
        due[now], n_live[now] = (
            np.bincount(group, x)[group[layout.series[now]]] for x in (mean, live)
        )
    held, due = np.bincount(pool, layout.per_row(own))[pool], layout.per_row(due)
    lacks = is_item & (size < layout.per_row(n_live)) & (due > 0)
    return np.where(lacks, held / np.where(lacks, due, 1), 1.0)
