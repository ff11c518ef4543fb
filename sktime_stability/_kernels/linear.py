"""Reading a fitted regressor as weights."""

import warnings
from typing import Any

import numpy as np

from sktime_stability._kernels.arrays import Floats


def linear_terms(model: Any) -> tuple[Floats, float] | None:
    """The weights and intercept of a fitted regressor, if they are all there is to it."""
    found = getattr(model, "weights_", getattr(model, "coef_", None))
    if found is None:
        return None
    weights = np.ravel(found)
    intercept = float(np.ravel(getattr(model, "intercept_", 0.0))[0])
    if hasattr(model, "weights_"):
        return weights, intercept
    # Generalised linear models have coefficients too, but a link after them.
    probe = np.vstack([np.zeros(len(weights)), np.eye(len(weights))])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        is_linear = np.allclose(
            np.ravel(model.predict(probe)), probe @ weights + intercept
        )
    return (weights, intercept) if is_linear else None
