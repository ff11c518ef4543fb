"""The accuracy of each column of errors, by name."""

from collections.abc import Callable

import numpy as np

from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.regression import norms

SCORES: dict[str, Callable[[Floats], Floats]] = {
    "rmse": lambda errors: norms(errors) / np.sqrt(len(errors)),
    "mae": lambda errors: np.abs(errors).mean(axis=0),
}
