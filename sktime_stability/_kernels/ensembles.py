"""Members' forecasts as a table with a column for each, where NaN is a missing one."""

import numpy as np

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints, Mask

# A forecast this many times larger than anything in the history has exploded.
WILD = 3.0


def largest(history: Floats, low: Ints, high: Ints) -> Floats:
    """Largest absolute value in each ``history[low:high]``; 0 if it has none."""
    sizes = np.append(np.nan_to_num(np.abs(history)), 0.0)
    found = np.maximum.reduceat(sizes, np.column_stack([low, high]).ravel())[::2]
    return np.where(high > low, found, 0.0)


def without_wild(members: Floats, starts: Ints, peak: Floats) -> Floats:
    """Blank each member's exploded vintages, wherever another member's is sound."""
    size = np.fmax.reduceat(np.abs(members), starts[:-1], axis=0)
    # A history of zeros sets no limit, so there the other members do.
    others = np.nan_to_num(np.fmin.reduce(np.where(size > 0, size, np.nan), axis=1))
    limit = np.where(peak > 0, WILD * peak, 1e3 * np.maximum(others, 1.0))[:, None]
    wild = (size > limit) & (size <= limit).any(axis=1, keepdims=True)
    return np.where(runs.spread(wild, starts), np.nan, members)


def mean_of(members: Floats, kept: Mask) -> Floats:
    """Each row's mean of the kept members, or of the rest where none has a forecast."""

    def mean(table: Floats) -> Floats:
        count = (~np.isnan(table)).sum(axis=1)
        return np.nansum(table, axis=1) / np.where(count > 0, count, np.nan)

    result = mean(members[:, kept])
    if (lacking := np.isnan(result)).any():
        result[lacking] = mean(members[lacking])
    return result
