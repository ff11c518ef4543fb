"""Quantiles of many overlapping ranges of one array, without sorting each."""

import numpy as np

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints


def range_quantiles(values: Floats, low: Ints, high: Ints, levels: Floats) -> Floats:
    """Quantiles of each ``values[low[i]:high[i]]``, with a column for each level.

    The k-th smallest of n is at level k / (n + 1), the chance that a new value falls
    below it. No range may be empty, and neighbouring ranges should lie close together.
    """
    result = np.empty((len(low), len(levels)))
    for part in runs.slices(len(low)):
        first, size = low[part].min(), (high[part] - low[part])[:, None]
        place = np.clip((size + 1) * levels - 1, 0, size - 1)
        below = place.astype(np.int64)
        ranks = np.stack([below, np.minimum(below + 1, size - 1)])
        bounds = (edge[part, None] - first for edge in (low, high))
        lower, upper = _kth_smallest(values[first : high[part].max()], ranks, *bounds)
        result[part] = lower + (place - below) * (upper - lower)
    return result


def _kth_smallest(values: Floats, k: Ints, *bounds: Ints) -> Floats:
    """Find each answer's rank among all the values, bit by bit: a wavelet matrix."""
    order = np.argsort(values)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    (low, high), found = bounds, np.zeros_like(k)
    for bit in reversed(range((len(values) - 1).bit_length())):
        is_set = rank & (1 << bit) > 0
        n_clear = np.concatenate([[0], np.cumsum(~is_set)])
        before, until = n_clear[low], n_clear[high]
        passes = k >= until - before
        k = k - passes * (until - before)
        found = 2 * found + passes
        # Values with the bit set move to the back, and each range follows its answer.
        rank = np.concatenate([rank[~is_set], rank[is_set]])
        low = np.where(passes, n_clear[-1] + low - before, before)
        high = np.where(passes, n_clear[-1] + high - until, until)
    return values[order[found]]
