"""Revisions, and the scale that makes those of different series comparable."""

import numpy as np

from sktime_stability._kernels import measures, runs, slopes
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.cells import Cells
from sktime_stability._kernels.layout import Layout
from sktime_stability.vintages._basis import Basis

# Until an actual is in, a scale's square takes in this share of the later ones' squares.
_FLOOR = 0.01


def revisions(values: Floats, basis: Basis) -> Floats:
    """Each row's revision: NaN if it has none, and 0 if it is mere rounding."""
    return measures.revision(values, runs.take(values, basis.layout.earlier()))


def scale_at_origin(values: Floats, basis: Basis) -> Floats:
    """Each vintage's scale: that of RMSSE or, with no history, the series' size so far.

    A scale that saw later values would play down the very spikes that a test is
    about, and bias it by an amount that no number of series averages away.
    """
    if basis.history is not None:
        return np.sqrt(basis.scale(1, power=2))
    layout = basis.layout
    size = _running_mean(Cells(layout.starts).mean(np.square(values)), layout)
    if not basis.has_actuals:
        return np.sqrt(size)
    # Forecasts alone can decay to almost 0, and then one sale would outweigh all else.
    squares = np.square(basis.actual)
    is_in = layout.target <= layout.per_row(np.roll(layout.origin, -1))
    by_next = Cells(layout.starts).mean(np.where(is_in, squares, np.nan))
    seen = _running_mean(
        runs.take(by_next, runs.rows_before(layout.series_starts)), layout
    )
    overall = np.nan_to_num(Cells(layout.series_rows).mean(squares))
    seen_or_floor = np.where(
        np.isnan(seen), _FLOOR * runs.spread(overall, layout.series_starts), seen
    )
    return np.where(seen == 0, 0.0, np.sqrt(size + seen_or_floor))


def _running_mean(of_vintage: Floats, layout: Layout) -> Floats:
    total, count = (
        runs.running_sums(terms, layout.series_starts)
        for terms in (np.nan_to_num(of_vintage), 1.0 - np.isnan(of_vintage))
    )
    return slopes.divide(total, count)
