"""Picking the largest values, and comparing methods by their ranks."""

from functools import cache

import numpy as np
from scipy import stats

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints

# Scores that agree in this many bits, about 11 digits, differ only by rounding.
_BITS = 36
# Less of a rank than this, as a share of their range, is left only by rounding.
_LEAST_RANK = 1e-4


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
    first = rows[np.unique(runs.run_of(rows, starts), return_index=True)[1]]
    kept = np.full(len(values), np.nan)
    kept[first] = values[first]
    return kept


def rank_rows(losses: Floats) -> Floats:
    """Rank the methods in each row from 1, the best. Ties share their mean rank."""
    digits, exponent = np.frexp(losses)
    rounded = np.ldexp(np.round(np.ldexp(digits, _BITS)), exponent - _BITS)
    return stats.rankdata(rounded, axis=1)


def partial_ranks(
    columns: list[Floats], control: Floats, stratum: Ints
) -> list[Floats]:
    """Each column's ranks within strata, less what the control's ranks explain there.

    No value is negative. Strata are numbered from 0, with none empty.
    """
    count = np.bincount(stratum)
    given, parts = _centred_ranks(control, stratum, count), []
    spread = np.bincount(stratum, given * given)
    for column in columns:
        ranks = _centred_ranks(column, stratum, count)
        slope = np.bincount(stratum, ranks * given) / np.where(spread > 0, spread, 1.0)
        ranks -= slope[stratum] * given
        ranks[np.abs(ranks) < _LEAST_RANK] = 0.0
        parts.append(ranks)
    return parts


def _centred_ranks(values: Floats, stratum: Ints, count: Ints) -> Floats:
    """Mean ranks within each stratum, from -1/2 to 1/2, at single precision."""
    # The bits of such floats sort as they do, so one sort of integers serves for two.
    key = (stratum << 31) | np.abs(values).astype(np.float32).view(np.int32)
    key, order = runs.sort_with_order(key)
    ties = runs.starts_where(key[1:] != key[:-1])
    starts, own = runs.starts_of(count), key[ties[:-1]] >> 31
    middle = ((ties[:-1] + ties[1:]) / 2 - starts[own]) / count[own] - 0.5
    ranks = np.empty(len(values))
    ranks[order] = runs.spread(middle, ties)
    return ranks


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
    return float(_range_quantile(k, alpha) * np.sqrt(k * (k + 1) / (12 * n)))


@cache  # scipy finds it by integrating many times over
def _range_quantile(k: int, alpha: float) -> float:
    return stats.studentized_range.isf(alpha, k, np.inf)
