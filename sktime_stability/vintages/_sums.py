"""Sums of series' histories."""

import numpy as np
import pandas as pd

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Ints
from sktime_stability.vintages._hierarchy import Tree
from sktime_stability.vintages._panel import Panel


def sum_series(panel: Panel, group: Ints, keys: pd.Index, mean: bool = False) -> Panel:
    """Sum, or average, the series of each group, date by date. Group -1 is left out.

    Missing values are skipped, and a date with none but those is missing.
    """
    group = runs.spread(group, panel.starts)
    rows = np.flatnonzero(group >= 0)
    codes, dates = pd.factorize(panel.time[rows], sort=True)
    cell, pairs = pd.factorize(group[rows] * len(dates) + codes, sort=True)
    sums = np.empty((len(pairs), panel.values.shape[1]))
    for total, column in zip(sums.T, panel.values.T, strict=True):
        known = ~np.isnan(values := column[rows])
        count = np.bincount(cell, known)
        total[:] = np.bincount(cell, np.where(known, values, 0.0))
        total /= np.where(count > 0, count if mean else 1.0, np.nan)
    series, date = np.divmod(pairs, max(len(dates), 1))
    starts = np.searchsorted(series, np.arange(len(keys) + 1))
    return Panel(keys, starts, dates[date], sums, panel.clock)


def with_total_histories(past: Panel) -> Panel:
    """The history, in which a total that has none gets the sum of its items'."""
    tree, is_empty = Tree(past.keys), np.diff(past.starts) == 0
    for own, group in tree.totals():
        if (own & is_empty).any():
            past = past.union(
                sum_series(past, tree.above(own & is_empty, group), past.keys)
            )
    return past
