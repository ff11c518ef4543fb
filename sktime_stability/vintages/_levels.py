"""Vintages of items, summed to every level above them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.layout import Layout
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._hierarchy import pools
from sktime_stability.vintages._panel import Panel
from sktime_stability.vintages._sums import sum_series
from sktime_stability.vintages._table import index_rows


def at_levels(
    forecasts: Mapping[str, Floats],
    basis: Basis,
    by: list[str],
    *,
    of_quantiles: bool = False,
) -> tuple[Mapping[str, Floats], Basis]:
    """The forecasts, with the items summed to each level if `by` needs that."""
    if "level" not in by or not basis.tree.is_item.all():
        return forecasts, basis
    if of_quantiles:
        raise ValueError(
            "Quantiles do not add up, so by='level' needs forecasts of the totals. "
            "Add '__total' series, as sktime's Aggregator does."
        )
    return with_totals(basis, forecasts)[::-1]


def with_totals(
    basis: Basis, forecasts: Mapping[str, Floats]
) -> tuple[Basis, dict[str, Floats]]:
    """Vintages of items, followed by their sums at every level above them."""
    levels = [_level(basis, depth) for depth in range(basis.keys.nlevels)]
    bases = [basis, *(level for level, _ in levels)]
    layouts, offsets = (
        [b.layout for b in bases],
        np.cumsum([len(b.keys) for b in bases]),
    )
    keys = basis.keys.append([b.keys for b in bases[1:]])

    def extended(values: Floats) -> Floats:
        return np.concatenate([values, *(matrix @ values for _, matrix in levels)])

    def joined(parts: list, name: str) -> np.ndarray:
        arrays = [getattr(part, name) for part in parts]
        if name == "starts":
            return runs.starts_of(np.concatenate(list(map(np.diff, arrays))))
        return np.concatenate(arrays)

    series = [
        own.series + n for own, n in zip(layouts, [0, *offsets[:-1]], strict=True)
    ]
    origin, starts, target = (
        joined(layouts, n) for n in ("origin", "starts", "target")
    )
    layout = Layout(np.concatenate(series), origin, starts, target)
    whole = replace(basis, keys=keys, layout=layout)
    if basis.history is not None:
        pasts = [basis.known[0], *(b.history for b in bases[1:])]
        starts, time, values = (
            joined(pasts, name) for name in ("starts", "time", "values")
        )
        whole = replace(whole, history=Panel(keys, starts, time, values, basis.clock))
    if basis.has_actuals:
        whole = replace(whole, stated_actual=extended(basis.actual))
    if basis.first_seen is not None:
        whole = replace(whole, first_seen=joined(bases, "first_seen"))
    return whole, {name: extended(values) for name, values in forecasts.items()}


def _level(basis: Basis, depth: int) -> tuple[Basis, sparse.csr_array]:
    """The totals at a depth, and the matrix that sums the items' rows into theirs."""
    layout, group = basis.layout, basis.tree.groups(depth)
    keys = basis.tree.total_keys(np.unique(group, return_index=True)[1], depth)
    _, first, pool = np.unique(
        pools(layout, group), return_index=True, return_inverse=True
    )
    vintage = runs.run_ids(layout.starts)[first]
    level, order = index_rows(
        keys,
        group[layout.series[vintage]],
        layout.origin[vintage],
        layout.target[first],
        basis.clock,
    )
    row = pool if order is None else np.argsort(order)[pool]
    if basis.history is not None:
        level = replace(level, history=sum_series(basis.known[0], group, keys))
    if basis.first_seen is not None:
        start = level.layout.origin.copy()
        above = runs.run_ids(level.layout.starts)[row[layout.starts[:-1]]]
        np.minimum.at(start, above, basis.first_seen)
        level = replace(level, first_seen=start)
    return level, sparse.csr_array((np.ones(len(row)), (row, np.arange(len(row)))))
