"""Distributions whose quantile function is linear between fixed knots.

Each is given by its quantiles at the knots, along the last axis.
"""

import numpy as np

from sktime_stability._kernels.arrays import Floats

_LOWER = np.array([0, 1, 2, 3.5, 5, 7.5, 10, 15, 20, 25, 30, 35, 40, 45]) / 100
KNOTS = np.concatenate([_LOWER, [0.5], 1 - _LOWER[::-1]])
MASSES = np.diff(KNOTS)


def basis(alpha: Floats) -> Floats:
    """The matrix that takes quantiles at the knots to quantiles at these levels."""
    return np.array([np.interp(alpha, KNOTS, one) for one in np.eye(len(KNOTS))])


def quantiles(knots: Floats, alpha: Floats) -> Floats:
    """Quantiles at the levels on alpha's last axis. Rounding cannot make them cross."""
    alpha = np.broadcast_to(alpha, (*knots.shape[:-1], alpha.shape[-1]))
    piece = np.searchsorted(KNOTS[1:-1], alpha, side="right")
    low, high = (np.take_along_axis(knots, i, -1) for i in (piece, piece + 1))
    return np.minimum(low + (high - low) * (alpha - KNOTS[piece]) / MASSES[piece], high)


def mean(knots: Floats) -> Floats:
    """The integral of the quantile function."""
    centred = knots - knots[..., :1]
    return knots[..., 0] + (centred[..., :-1] / 2 + centred[..., 1:] / 2) @ MASSES


def variance(knots: Floats) -> Floats:
    """The integral of its squared distance from the mean."""
    centred = knots - mean(knots)[..., None]
    low, high = centred[..., :-1], centred[..., 1:]
    return (low**2 + low * high + high**2) @ MASSES / 3


def _shares_below(knots: Floats, x: Floats) -> Floats:
    """How much of each piece lies at or below x."""
    gap, width = x[..., None] - knots[..., :-1], np.diff(knots)
    inside = gap.clip(0, width) / np.where(width > 0, width, 1.0)
    return np.where(gap >= width, 1.0, inside)


def cdf(knots: Floats, x: Floats) -> Floats:
    """The probability of x or less."""
    return _shares_below(knots, x) @ MASSES


def density(knots: Floats, x: Floats) -> Floats:
    """The density at x. A piece of no width has none."""
    inside = (knots[..., :-1] <= x[..., None]) & (x[..., None] < knots[..., 1:])
    return (inside / np.where(inside, np.diff(knots), 1.0)) @ MASSES


def mean_distance(knots: Floats, x: Floats) -> Floats:
    """The mean absolute distance of a draw from x."""
    share, width = _shares_below(knots, x), np.diff(knots)
    outside = np.abs(x[..., None] - knots[..., :-1] - share * width)
    return (outside + width * (share**2 + (1 - share) ** 2) / 2) @ MASSES


def mean_spread(knots: Floats) -> Floats:
    """The mean absolute distance between two draws: twice the integral of F(1 - F)."""
    low, high = KNOTS[:-1], KNOTS[1:]
    return np.diff(knots) @ (low + high - 2 * (low**2 + low * high + high**2) / 3)
