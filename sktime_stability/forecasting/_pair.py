"""A forecast and the one before it, as two vintages that stored ones' formulas apply to."""

import numpy as np
import pandas as pd

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.layout import Layout
from sktime_stability.transformations._calming import calm
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._panel import Panel


class Pair:
    """Each series' rows twice: for the old forecast, and then for the new."""

    def __init__(self, rows: Panel, origins: pd.Series) -> None:
        starts = runs.starts_of(np.repeat(np.diff(rows.starts), 2))
        vintage = np.arange(2 * len(rows.keys))
        self._is_new = runs.spread(vintage % 2 == 1, starts)
        origin = 2 * np.repeat(pd.factorize(origins)[0], 2) + vintage % 2
        layout = Layout(vintage // 2, origin, starts, self._both(rows.time, rows.time))
        self._basis = Basis(rows.keys, layout, rows.clock)

    def _both(self, new: np.ndarray, old: np.ndarray) -> np.ndarray:
        both = np.empty((2 * len(new), *new.shape[1:]), dtype=new.dtype)
        both[self._is_new], both[~self._is_new] = new, old
        return both

    def blend(
        self, new: Floats, old: Floats, weight: float, band: Floats, floor: bool
    ) -> Floats:
        """Blend values by row and variable, and for a point and its quantiles, by level."""
        values = self._both(new, old)
        band = np.broadcast_to(band, new.shape[:2])
        blended = [
            calm(values[:, i], self._basis, weight, False, self._both(own, own), floor)
            for i, own in enumerate(band.T)
        ]
        return np.stack(blended, axis=1)[self._is_new]
