"""The spline head's forecast, as an skpro distribution.

skpro's own Histogram rounds quantiles to four decimals, and loops over the forecasts.
"""

from typing import Any

import numpy as np
from skbase.utils.deep_equals import deep_equals
from skpro.distributions.base import BaseDistribution

from sktime_stability._kernels import splines
from sktime_stability._kernels.arrays import Floats


def pack(knots: Floats) -> np.ndarray:
    """Make the last axis one record."""
    records = np.empty(knots.shape[:-1], [("knots", float, knots.shape[-1:])])
    records["knots"] = knots
    return records


class SplineDistribution(BaseDistribution):
    """Distributions with a piecewise linear quantile function.

    Parameters
    ----------
    functions : array of shape (rows, columns), or () for one distribution
        From `pack`. skpro subsets only parameters with one entry for each distribution.
    index, columns : pandas.Index
        The labels of the rows and columns, unless there is one distribution.
    """

    _tags = {
        "capabilities:exact": ["mean", "var", "pdf", "log_pdf", "cdf", "ppf", "energy"],
        "distr:measuretype": "continuous",
        "distr:paramtype": "nonparametric",
        "broadcast_init": "off",
    }

    def __init__(self, functions: Any, index: Any = None, columns: Any = None) -> None:
        self.functions = functions
        super().__init__(index=index, columns=columns)

    @property
    def knots(self) -> Floats:
        """The quantiles at fixed levels from 0 to 1, along the last axis."""
        return self.functions["knots"]

    def __eq__(self, other: object) -> bool:
        # skbase cannot compare arrays of records.
        return isinstance(other, SplineDistribution) and deep_equals(
            [self.knots, self.index, self.columns],
            [other.knots, other.index, other.columns],
        )

    def _mean(self) -> Floats:
        return splines.mean(self.knots)

    def _var(self) -> Floats:
        return splines.variance(self.knots)

    def _ppf(self, p: Any) -> Floats:
        return splines.quantiles(self.knots, np.asarray(p)[..., None])[..., 0]

    def _cdf(self, x: Any) -> Floats:
        return splines.cdf(self.knots, np.asarray(x))

    def _pdf(self, x: Any) -> Floats:
        return splines.density(self.knots, np.asarray(x))

    def _log_pdf(self, x: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._pdf(x))

    def _energy_x(self, x: Any) -> Floats:
        return np.atleast_1d(splines.mean_distance(self.knots, np.asarray(x))).sum(-1)

    def _energy_self(self) -> Floats:
        return np.atleast_1d(splines.mean_spread(self.knots)).sum(-1)
