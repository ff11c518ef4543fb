"""Members' forecasts as a table with a column for each, where NaN is a missing one."""

from collections.abc import Sequence

import numpy as np

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints, Mask
from sktime_stability._kernels.consensus import row_mean

# Where the history or most members give no limit, this many times more still is one.
_FAR = 100.0


def largest(history: Floats, low: Ints, high: Ints) -> Floats:
    """Largest absolute value in each ``history[low:high]``; 0 if it has none."""
    sizes = np.append(np.abs(history), 0.0)
    found = np.fmax.reduceat(sizes, np.column_stack([low, high]).ravel())[::2]
    return np.where(high > low, np.nan_to_num(found), 0.0)


def without_wild(
    members: Floats, kept: Mask, starts: Ints, peak: Floats, ratio: float
) -> Floats:
    """Blank vintages over `ratio` times both the history's peak and most kept members.

    So a rise that the members agree on gets through, and a sound member is always left.
    """
    size = np.fmax.reduceat(np.abs(members), starts[:-1], axis=0)
    voters = np.where(
        kept | np.isnan(size[:, kept]).all(axis=1, keepdims=True), size, np.nan
    )
    middle = np.maximum((~np.isnan(voters)).sum(axis=1, keepdims=True) - 1, 0) // 2
    usual = np.nan_to_num(
        np.take_along_axis(np.sort(voters, axis=1), middle, axis=1)[:, 0]
    )
    normal = np.where(
        peak > 0, np.clip(usual, peak, _FAR * peak), np.maximum(usual, _FAR)
    )
    sound = size / ratio <= normal[:, None]
    wild = ~sound & sound.any(axis=1, keepdims=True)
    if not wild.any():
        return members
    return np.where(runs.spread(wild, starts), np.nan, members)


def within_reach(combined: Floats, members: Floats, peak: Floats) -> Mask:
    """Whether a combination is no further from its members than the history's peak."""
    low, high = np.fmin.reduce(members, axis=1), np.fmax.reduce(members, axis=1)
    return (combined >= low - peak) & (combined <= high + peak)


def mean_of(members: Floats, kept: Mask) -> Floats:
    """Each row's mean of the kept members, or of the rest where none has a forecast."""
    result = row_mean(members[:, kept], np.ones(kept.sum()))
    if (lacking := np.isnan(result)).any():
        result[lacking] = row_mean(members[lacking], np.ones(len(kept)))
    return result


def mean_offsets(offsets: Sequence[Floats | None], weights: Floats) -> Floats:
    """The weighted mean of the members' tables, over those that have a whole row."""
    total = mass = np.zeros((len(weights), 1))
    for table, weight in zip(offsets, weights.T, strict=True):
        if table is not None:
            used = (weight * ~np.isnan(table).any(axis=1))[:, None]
            total, mass = total + np.where(used > 0, table, 0.0) * used, mass + used
    return total / np.where(mass > 0, mass, np.nan)
