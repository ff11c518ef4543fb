"""Vintages as sktime hierarchical data, so that any transformer applies to them."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Floats
from sktime_stability.vintages._basis import Basis


@runtime_checkable
class Reviser(Protocol):
    """A transformer that works on whole vintages at once."""

    def revise(
        self, forecasts: Mapping[str, Floats], basis: Basis
    ) -> dict[str, Floats]:
        """New forecasts by model name, on the same rows. The input is not changed."""


def transform(
    transformer: Any, forecasts: Mapping[str, Floats], basis: Basis
) -> dict[str, Floats]:
    """Apply a transformer to every model's forecasts."""
    if isinstance(transformer, type) or not hasattr(transformer, "fit_transform"):
        raise TypeError(
            "Pass an sktime transformer, such as VintageInterpolator(), not "
            f"{transformer!r}."
        )
    if isinstance(transformer, Reviser):
        return transformer.revise(forecasts, basis)
    index = basis.index()
    result = transformer.clone().fit_transform(
        pd.DataFrame(dict(forecasts), index=index)
    )
    if len(result) != len(index) or not result.index.isin(index).all():
        raise ValueError(
            f"{type(transformer).__name__} changes the rows. Vintages take only "
            "transformers that give one value for each forecast."
        )
    result = result.reindex(index)
    return {
        name: basis.check_finite(
            result[name].to_numpy(float, na_value=np.nan), repr(name)
        )
        for name in result.columns
    }
