"""The centre and the spread of each row of forecasts, skipping NaN."""

from typing import NamedTuple

import numpy as np

from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability._kernels.regression import norms


class Ordered(NamedTuple):
    """Rows in ascending order with NaN last, and how many values each has."""

    values: Floats
    known: Ints

    @classmethod
    def of(cls, forecasts: Floats) -> "Ordered":
        """Sort each row."""
        return cls(np.sort(forecasts, axis=1), (~np.isnan(forecasts)).sum(axis=1))

    def at(self, place: Ints) -> Floats:
        """One value of each row, by its place."""
        return self.values[np.arange(len(place)), place]

    def quantile(self, level: float) -> Floats:
        """Linearly interpolated quantile."""
        place = level * np.maximum(self.known - 1, 0)
        below, above = np.floor(place).astype(np.intp), np.ceil(place).astype(np.intp)
        low = self.at(below)
        return low + (place - below) * (self.at(above) - low)

    def trimmed_mean(self, trim: float, winsorize: bool = False) -> Floats:
        """Mean with floor(known * trim) values at each end dropped, or pulled in."""
        result = np.full(len(self.known), np.nan)
        sizes = np.flatnonzero(np.bincount(self.known))
        for size in sizes[sizes > 0]:
            # The nudge keeps 49 * (1 / 49) from rounding down to 0.
            cut = min(int(size * trim + 1e-9), (size - 1) // 2)
            rows = slice(None) if len(sizes) == 1 else self.known == size
            kept = self.values[rows, cut : size - cut]
            shares = np.ones(size - 2 * cut)
            if winsorize:
                shares[0] += cut
                shares[-1] += cut
            result[rows] = kept @ shares / shares.sum()
        return result


def row_median(forecasts: Floats) -> Floats:
    """Median of each row."""
    return Ordered.of(forecasts).quantile(0.5)


def row_mean(forecasts: Floats, weights: Floats) -> Floats:
    """Weighted mean of each row; NaN where no forecast that is there has weight."""
    present = ~np.isnan(forecasts)
    total = present @ weights
    return np.where(present, forecasts, 0.0) @ weights / np.where(total, total, np.nan)


def row_deviation(forecasts: Floats) -> Floats:
    """Standard deviation of each row, with divisor n - 1; NaN for fewer than two."""
    count = (~np.isnan(forecasts)).sum(axis=1)
    centred = forecasts - row_mean(forecasts, np.ones(forecasts.shape[1]))[:, None]
    length = norms(np.where(np.isnan(centred), 0.0, centred).T)
    return length / np.sqrt(np.where(count > 1, count - 1, np.nan))


def row_span(forecasts: Floats, tail: float) -> Floats:
    """Distance between the quantiles `tail` and 1 - `tail` of each row."""
    ordered = Ordered.of(forecasts)
    return ordered.quantile(1 - tail) - ordered.quantile(tail)
