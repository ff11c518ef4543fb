"""Profiles: how a lead time's total is shared among its steps (Levenbach)."""

import numpy as np

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints, Mask
from sktime_stability._kernels.cells import Cells

# A share of 0 has no logarithm, so no share counts as more than this many times another.
MAX_RATIO = 1000.0
_ROUNDING = 1e-12


def totals(terms: Floats | Mask, spans: Cells) -> Floats:
    """Plain sum of each span's terms, none of them NaN."""
    sums = np.add.reduceat(terms, spans.starts[:-1], dtype=float)
    if spans.of_run is None:
        return sums
    return np.bincount(spans.of_run, sums, spans.n).astype(float)


def shares(values: Floats, used: Mask, spans: Cells) -> Floats:
    """Each used value's share of its span, and NaN for the others.

    A negative value counts as 0, and a span of zeros is flat.
    """
    size = np.where(used & (values > 0), values, 0.0)
    size[used & (totals(size, spans) == 0)[spans.of_row]] = 1.0
    return size / np.where(used, totals(size, spans)[spans.of_row], np.nan)


def log_ratio(actual: Floats, forecast: Floats) -> Floats:
    """The profile error of two shares: limited in size, and 0 where they agree."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        error = np.log(np.clip(actual / forecast, 1 / MAX_RATIO, MAX_RATIO))
    error[(actual == forecast) | (np.abs(error) < _ROUNDING)] = 0.0
    return error


def divergence(actual: Floats, forecast: Floats) -> Floats:
    """Terms, none negative, whose sum over a profile is that of ``a * ln(a / f)``."""
    error = log_ratio(actual, forecast)
    return np.where(
        error == 0, 0.0, np.maximum(actual * error + forecast - actual, 0.0)
    )


def seasonal_indices(
    history: Floats, step: Ints, low: Ints, high: Ints, target: Ints, sp: int
) -> Floats:
    """Each target's index in a classical multiplicative decomposition of its window.

    `step` and `target` number the dates of the history and of the targets. The index
    is the mean ratio to a centred moving average; NaN if there is no such ratio.
    """
    result = np.full(len(target), np.nan)
    rows = np.flatnonzero(high - low >= 2 * sp)
    for block in runs.slices(len(rows)):
        own = rows[block]
        first = low[own].min()
        part = slice(first, high[own].max())
        result[own] = _block_indices(
            history[part],
            step[part],
            low[own] - first,
            high[own] - first,
            target[own],
            sp,
        )
    return result


def _block_indices(
    history: Floats, step: Ints, low: Ints, high: Ints, target: Ints, sp: int
) -> Floats:
    half, history = sp // 2, np.maximum(history, 0.0)
    kernel = np.ones(sp) if sp % 2 else np.convolve(np.ones(sp), [0.5, 0.5])
    trend = np.convolve(history, kernel / sp, mode="valid")
    whole = step[2 * half :] - step[: -2 * half] == 2 * half
    usable = np.flatnonzero(whole & (trend > 0))
    centre = usable + half
    # In order of season and row, the ratios that a target needs lie side by side.
    key = step[centre] % sp * len(history) + centre
    order = np.argsort(key, kind="stable")
    key, running = (
        key[order],
        np.cumsum(np.append(0, (history[centre] / trend[usable])[order])),
    )
    season = target % sp * len(history)
    begin, end = (
        np.searchsorted(key, season + row) for row in (low + half, high - half)
    )
    return (running[end] - running[begin]) / np.where(end > begin, end - begin, np.nan)
