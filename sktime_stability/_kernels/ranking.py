"""Picking the largest values, and comparing methods by their ranks."""

from functools import cache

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


def _rounded(values: Floats) -> Floats:
    digits, exponent = np.frexp(values)
    return np.ldexp(np.round(np.ldexp(digits, _BITS)), exponent - _BITS)


def rank_rows(losses: Floats) -> Floats:
    """Rank the methods in each row from 1, the best. Ties share their mean rank."""
    return stats.rankdata(_rounded(losses), axis=1)


def partial_ranks(
    columns: list[Floats], control: Floats, stratum: Ints
) -> list[Floats]:
    """Each column's ranks within strata, less what the control's ranks explain there.

    Strata are numbered from 0, with none empty.
    """
    given, parts = _centred_ranks(control, stratum), []
    spread = np.bincount(stratum, given * given)
    for column in columns:
        ranks = _centred_ranks(column, stratum)
        slope = np.bincount(stratum, ranks * given) / np.where(spread > 0, spread, 1.0)
        rest = ranks - slope[stratum] * given
        parts.append(np.where(np.abs(rest) > 2.0**-_BITS, rest, 0.0))
    return parts


def _centred_ranks(values: Floats, stratum: Ints) -> Floats:
    """Mean ranks within each stratum, from -1/2 to 1/2."""
    values, count = _rounded(values), np.bincount(stratum)
    order = np.argsort(values)
    # A stable sort of small integers is a radix sort, which beats lexsort.
    small = stratum[order].astype(np.min_scalar_type(len(count)))
    order = order[np.argsort(small, kind="stable")]
    values, own = values[order], stratum[order]
    ties = runs.starts_where((values[1:] != values[:-1]) | (own[1:] != own[:-1]))
    middle = runs.spread((ties[:-1] + ties[1:]) / 2, ties)
    ranks = np.empty(len(values))
    ranks[order] = (middle - runs.starts_of(count)[own]) / count[own] - 0.5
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
