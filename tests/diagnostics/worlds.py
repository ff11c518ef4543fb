"""Simulated demand, with forecasts that are efficient by construction.

The forecasts are the true conditional means, so their slope is exactly 1.
"""

import numpy as np
import pandas as pd

from sktime_stability import Vintages

WARM_UP = 30


def _shocks(rng, shape, common):
    shared = rng.normal(size=shape[1])
    return np.sqrt(common) * shared + np.sqrt(1 - common) * rng.normal(size=shape)


def walk(rng, shape, common):
    """Random walks, where one shock revises every target and stays in every error."""
    y = 100 + _shocks(rng, shape, common).cumsum(axis=1)
    return y, y


def spiky(rng, shape, common):
    """Counts, mostly 0, whose mean follows them as exponential smoothing does."""
    level, y, mean = np.full(shape[0], 0.6), np.empty(shape), np.empty(shape)
    bursts = np.exp(0.7 * _shocks(rng, shape, common) - 0.7**2 / 2)
    for t in range(shape[1]):
        y[:, t] = rng.poisson(level * bursts[:, t])
        mean[:, t] = level = 0.9 * level + 0.1 * y[:, t]
    return y, mean


def simulate(
    seed,
    world=walk,
    n_series=1,
    n_origins=13,
    *,
    common=0.0,
    slopes=(1.0,),
    horizon=6,
    step=1,
    history=True,
):
    """Vintages with a model for each true slope, on series of very different sizes.

    A slope under 1 comes from noise added at each origin. It is exact for `walk`.
    `common` is the share of the shocks' variance that all series have in common.
    With a `step` above 1, the series take turns at the origins.
    """
    rng = np.random.default_rng(seed)
    length = WARM_UP + step * (n_origins + 1) + horizon
    y, mean = world(rng, (n_series, length), common)
    size = 10.0 ** rng.uniform(-2, 4, (n_series, 1))
    series, number, ahead = np.indices((n_series, n_origins, horizon)).reshape(3, -1)
    origin = WARM_UP + step * number + series % step
    target = origin + ahead + 1
    table = pd.DataFrame({"unique_id": series, "cutoff": origin, "ds": target})
    table["y"] = (y * size)[series, target]
    news = np.mean(np.square(mean[:, step:] - mean[:, :-step]))
    noise = _shocks(rng, y.shape, common)
    for slope in slopes:
        # Noise of variance v gives the slope (news + v) / (news + 2 v).
        spread = np.sqrt(news * (1 - slope) / (2 * slope - 1))
        table[f"slope {slope}"] = ((mean + spread * noise) * size)[series, origin]
    ids, times = np.indices(y.shape).reshape(2, -1)
    past = pd.DataFrame({"unique_id": ids, "ds": times, "y": (y * size).ravel()})
    return Vintages.from_frame(table, past if history else None)
