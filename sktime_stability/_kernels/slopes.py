"""Slopes through the origin, with errors that allow for dependence within clusters."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints

# More blocks would add little power, and longer ones take in more serial dependence.
MAX_BLOCKS = 24


class Slopes(NamedTuple):
    """For each group: a slope, its standard error, and the test that it is 0."""

    slope: Floats
    std_error: Floats
    df: Floats
    p_value: Floats


def divide(top: Floats, bottom: Floats) -> Floats:
    """Quotients, with NaN where the divisor is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def blocks_of_dates(group: Ints, span: float) -> Ints:
    """Join each group's dates, which are in order, into numbered blocks.

    A revision takes in the news of `span` dates. Above 1, the revisions of
    neighbouring dates share news, so blocks have to be several times as long.
    """
    starts = runs.starts_where(group[1:] != group[:-1])
    n_dates = np.diff(starts)
    n_blocks = np.clip(np.round(n_dates / (3 * span - 2)), 1, MAX_BLOCKS).astype(int)
    within = runs.ranks(starts) * runs.spread(n_blocks, starts)
    within //= runs.spread(n_dates, starts)
    return runs.spread(runs.starts_of(n_blocks)[:-1], starts) + within


def clustered(
    xx: Floats, xy: Floats, group: Ints, n_groups: int, *, in_time: bool
) -> Slopes:
    """Fit ``y = slope * x`` in each group, from the sums of each of its clusters.

    The variance is the jackknife's (CR3), with Bell and McCaffrey's degrees of
    freedom, which fall when a few clusters carry most of the weight. If they are
    `in_time` order, the covariance of neighbours is added where it is positive.
    """

    def total(terms: Floats) -> Floats:
        return np.bincount(group, terms, n_groups).astype(float)

    mass = total(xx)
    slope = divide(total(xy), mass)
    leverage = divide(xx, mass[group])
    rest = np.where(leverage < 1 - 1e-6, 1 - leverage, np.nan)
    residual = divide(xy - slope[group] * xx, mass[group]) / rest
    variance = divide(total(residual**2), np.sign(mass))
    if in_time:
        follows = np.diff(group, prepend=-1) == 0
        products = np.where(follows, residual * np.roll(residual, 1), 0.0)
        variance += 2 * np.maximum(total(products), 0.0)
    std_error = np.sqrt(variance)
    odds = leverage**2 / rest
    df = divide(
        np.ones(n_groups), total(leverage**2 + odds * (total(odds)[group] - odds))
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(slope == 0, 0.0, np.abs(slope) / std_error)
    return Slopes(slope, std_error, df, 2 * stats.t.sf(t, df))
