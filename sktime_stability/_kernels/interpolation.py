"""Blending forecasts with earlier ones."""

import numpy as np

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability._kernels.quantiles import around, floored, uncrossed


def band_width(dead_band: Floats | float, scale: Floats) -> Floats:
    """Half-width of the dead band. A history too short for a scale gets none."""
    return dead_band * np.nan_to_num(scale)


def blend(
    new: Floats, old: Floats, weight: Floats | float, band: Floats | float
) -> Floats:
    """Move from `old` toward `new`, by 1 - `weight` of what exceeds the band.

    Where `old` is NaN, `new` passes through.
    """
    move = new - old
    if np.any(band):
        move -= np.clip(move, -band, band)
    elif not np.any(weight):
        return new.copy()
    return np.where(np.isnan(old), new, old + (1 - weight) * move)


def blend_quantiles(
    new: Floats, old: Floats, weight: Floats | float, band: Floats | float
) -> Floats:
    """`blend` for rows of a point forecast and its quantiles, level by level.

    The blend rises with both of its inputs, so the levels stay in order. Where `old`
    lacks a level, it is taken to have differed from `new` as the point did.
    """
    weight, band = (
        s[:, None] if isinstance(s, np.ndarray) else s for s in (weight, band)
    )
    if not (np.isnan(old).any() or np.isnan(new).any()):
        return blend(new, old, weight, band)
    old = np.where(np.isnan(old), floored(around(old[:, 0], new), new), old)
    result = blend(new, old, weight, band)
    result[:, 1:] = uncrossed(result[:, 1:])
    return result


def interpolate(
    values: Floats,
    earlier: Ints,
    starts: Ints,
    weight: Floats | float,
    full: bool,
    band: Floats | float = 0.0,
) -> Floats:
    """Blend each row with its `earlier` row (-1 for none), as blended if `full`.

    No link from a row to its earlier row crosses one of `starts`. The weight and
    band are numbers, or have a value for each row. A table is a point forecast and its
    quantiles.
    """
    result = values.copy()
    source = result if full else values
    step = blend if values.ndim == 1 else blend_quantiles
    for _, rows, _ in runs.blocks(starts):
        back = earlier[rows]
        linked = np.flatnonzero(back >= 0)
        onward = np.full(len(back), -1)
        onward[back[linked] - rows.start] = linked
        # One pass for each link in the longest chain, however many origins there are.
        front = onward[back < 0] if full else linked
        while len(front := front[front >= 0]):
            at = front + rows.start
            settings = (
                s[at] if isinstance(s, np.ndarray) else s for s in (weight, band)
            )
            result[at] = step(values[at], source[back[front]], *settings)
            front = onward[front] if full else front[:0]
    return result
