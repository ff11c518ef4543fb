"""Classical seasonal adjustment of many series, shrunk where the evidence is weak."""

from typing import NamedTuple

import numpy as np

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints

# Dividing by a smaller factor, as that of a day when a shop is shut, would blow noise up.
_LEAST_FACTOR = 0.5


class Adjusted(NamedTuple):
    """Values without their season. It returns as ``forecast * factor + offset``."""

    values: Floats
    factor: Floats
    offset: Floats


def adjust(values: Floats, starts: Ints, sp: int, horizon: int) -> Adjusted:
    """Take the season out of each series that has two and a half of them.

    The season multiplies a series with no negative value, and adds to any other.
    """
    shape = (len(starts) - 1, horizon)
    result = Adjusted(values.copy(), np.ones(shape), np.zeros(shape))
    long = np.flatnonzero(np.diff(starts) >= 2.5 * sp)
    if sp > 1 and len(long):
        rows = runs.ranges(starts[long], starts[long + 1])
        result.values[rows], result.factor[long], result.offset[long] = _adjust(
            values[rows], runs.starts_of(np.diff(starts)[long]), sp, horizon
        )
    return result


def _adjust(values: Floats, starts: Ints, sp: int, horizon: int) -> Adjusted:
    series, rows, half = runs.run_ids(starts), np.arange(len(values)), sp // 2
    cell = series * sp + runs.ranks(starts) % sp
    taps = np.ones(2 * half + 1)
    taps[[0, -1]] = 1.0 if sp % 2 else 0.5
    # Near its ends, a series takes the nearest centred mean that it has.
    nearest = rows.clip((starts[:-1] + half)[series], (starts[1:] - 1 - half)[series])
    trend = np.convolve(values, taps / sp, mode="same")[nearest]
    multiplies = np.minimum.reduceat(values, starts[:-1]) >= 0
    base = np.where(multiplies[series], trend, 1.0)

    inner = nearest == rows
    effect = _effects((values - trend)[inner], base[inner], cell[inner], sp)
    factor = np.maximum(1 + effect * multiplies[:, None], 0.0)
    rest = values - trend - effect.ravel()[cell] * base
    adjusted = trend + rest / np.maximum(factor, _LEAST_FACTOR).ravel()[cell]
    ahead = (np.diff(starts)[:, None] + np.arange(horizon)) % sp
    offset = effect * ~multiplies[:, None]
    return Adjusted(
        adjusted, *(np.take_along_axis(part, ahead, 1) for part in (factor, offset))
    )


def _effects(detrended: Floats, base: Floats, cell: Ints, sp: int) -> Floats:
    """Each series' effect in each phase, in units of `base`, times max(1 - 1/F, 0).

    F is the ratio of the variance between phases to that within them.
    """

    def total(terms: Floats) -> np.ndarray:
        return np.bincount(cell, terms).reshape(-1, sp)

    size = total(base)
    effect = total(detrended) / np.where(size > 0, size, 1.0)
    effect -= effect.mean(axis=1, keepdims=True)
    season = effect.ravel()[cell] * base
    between = total(season**2).sum(axis=1) / (sp - 1)
    within = total((detrended - season) ** 2).sum(axis=1)
    within /= np.bincount(cell // sp) - sp
    trust = np.maximum(between - within, 0.0) / np.where(between > 0, between, 1.0)
    return effect * trust[:, None]
