"""Forecasts in an sktime frame, read as vintages."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Floats
from sktime_stability.transformations._base import unsorted
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._clock import Clock, read_times
from sktime_stability.vintages._panel import index_series, read_numbers
from sktime_stability.vintages._table import index_rows


def revise_frame(
    revise: Callable[[Mapping[str, Floats], Basis], dict[str, Floats]], X: pd.DataFrame
) -> pd.DataFrame:
    """Revise each column. The last index level is the target; the one before may be the origin."""
    index = X.index
    targets = read_times(index.get_level_values(-1), "The last index level")
    origin = np.zeros(len(X), dtype=np.int64)
    if has_origins := _has_origins(index):
        origin = pd.factorize(index.get_level_values(-2), sort=True)[0]
    series, keys = index_series(index, index.nlevels - 1 - has_origins)
    clock = Clock(targets.dtype)
    basis, order = index_rows(keys, series, origin, clock.encode(targets, ""), clock)
    if not X.columns.is_unique:
        raise ValueError("X has two columns of one name. Rename one.")
    values = read_numbers(X, "X")[slice(None) if order is None else order]
    revised = revise(dict(zip(X.columns, values.T, strict=True)), basis)
    return unsorted(np.column_stack(list(revised.values())), order, X)


def _has_origins(index: pd.Index) -> bool:
    if index.nlevels < 2:
        return False
    level = index.levels[-2]
    is_time = isinstance(level, pd.DatetimeIndex | pd.PeriodIndex)
    return is_time or level.name in ("cutoff", "origin")
