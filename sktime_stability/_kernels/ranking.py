"""Picking the largest values, and comparing methods by their ranks."""

import numpy as np
from scipy import stats

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints

# Scores that agree in this many bits, about 11 digits, differ only by rounding.
_BITS = 36


def largest(values: Floats, n: int) -> Ints:
    """Positions of the n largest values, largest and then earliest first; never NaN."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) > n:
        rows = np.flatnonzero(values >= np.partition(values[rows], -n)[-n])
    return rows[np.argsort(-values[rows], kind="stable")[:n]]


def only_peaks(values: Floats, starts: Ints) -> Floats:
    """The values, with NaN for all but the first largest of each run."""
    peak = runs.spread(np.fmax.reduceat(values, starts[:-1]), starts)
    rows = np.flatnonzero(values == peak)
    first = rows[
        np.unique(np.searchsorted(starts, rows, "right"), return_index=True)[1]
    ]
    kept = np.full(len(values), np.nan)
    kept[first] = values[first]
    return kept


def rank_rows(losses: Floats) -> Floats:
    """Rank the methods in each row from 1, the best. Ties share their mean rank."""
    digits, exponent = np.frexp(losses)
    rounded = np.ldexp(np.round(np.ldexp(digits, _BITS)), exponent - _BITS)
    return stats.rankdata(rounded, axis=1)


def friedman(ranks: Floats) -> tuple[float, float]:
    """Friedman's statistic, corrected for ties, and its p-value.

    scipy's own refuses two methods, and gives NaN if all tie.
    """
    k = ranks.shape[1]
    centred = ranks - (k + 1) / 2
    spread = np.square(centred).sum()
    statistic = (k - 1) * np.square(centred.sum(axis=0)).sum() / (spread or 1.0)
    return float(statistic), float(stats.chi2.sf(statistic, k - 1))


def critical_difference(k: int, n: int, alpha: float) -> float:
    """How far apart the mean ranks of k methods on n series must be to differ."""
    q = stats.studentized_range.isf(alpha, k, np.inf)
    return float(q * np.sqrt(k * (k + 1) / (12 * n)))
