"""Vintages as sktime hierarchical data, so that any transformer applies to them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Floats, points_of
from sktime_stability._kernels.quantiles import Quantiles, uncrossed
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._quantiles import all_levels


@runtime_checkable
class Reviser(Protocol):
    """A transformer that works on whole vintages at once."""

    def revise(
        self, forecasts: Mapping[str, Floats], basis: Basis
    ) -> dict[str, Floats]:
        """New forecasts by model name, on the same rows. The input is not changed.

        A model with quantiles is a table: its point forecast, then the levels that all
        such models share.
        """


def transform(
    transformer: Any,
    forecasts: Mapping[str, Floats],
    quantiles: Mapping[str, Quantiles],
    basis: Basis,
) -> tuple[dict[str, Floats], dict[str, Quantiles]]:
    """Apply a transformer to every model. What it leaves alone is the very same array."""
    if isinstance(transformer, type) or not hasattr(transformer, "fit_transform"):
        raise TypeError(
            "Pass an sktime transformer, such as VintageInterpolator(), not "
            f"{transformer!r}."
        )
    is_own = isinstance(transformer, Reviser)
    revise = transformer.revise if is_own else partial(_as_series, transformer)
    return with_quantiles(revise, forecasts, quantiles, basis)


def with_quantiles(
    revise: Callable[[Mapping[str, Floats], Basis], dict[str, Floats]],
    forecasts: Mapping[str, Floats],
    quantiles: Mapping[str, Quantiles],
    basis: Basis,
) -> tuple[dict[str, Floats], dict[str, Quantiles]]:
    """Give `revise` the tables that a `Reviser` takes, and take its own apart again."""
    levels, given = all_levels(quantiles.values()), dict(forecasts)
    for name, own in quantiles.items():
        given[name] = np.column_stack([forecasts[name], own.at(levels)])

    points, spreads = {}, {}
    for name, values in revise(given, basis).items():
        old = quantiles.get(name)
        if old is not None and values is given[name]:
            points[name], spreads[name] = forecasts[name], old
            continue
        points[name] = points_of(values)
        if values.ndim == 2 and old is None:
            spreads[name] = Quantiles(levels, values[:, 1:])
        elif values.ndim == 2 and old is not None:
            own_levels = values[:, 1 + np.searchsorted(levels, old.levels)]
            spreads[name] = old._replace(
                values=np.where(np.isnan(old.values), np.nan, own_levels)
            )
    return points, spreads


def _as_series(
    transformer: Any, forecasts: Mapping[str, Floats], basis: Basis
) -> dict[str, Floats]:
    """Fit a transformer to the point forecasts, and apply it to them and to each level."""
    index, fitted = basis.index(), transformer.clone()

    def frame(column: int) -> pd.DataFrame:
        own = {k: v if v.ndim == 1 else v[:, column] for k, v in forecasts.items()}
        return pd.DataFrame(own, index=index)

    def read(result: pd.DataFrame) -> dict[str, Floats]:
        if len(result) != len(index) or not result.index.isin(index).all():
            raise ValueError(
                f"{type(transformer).__name__} changes the rows. Vintages take only "
                "transformers that give one value for each forecast."
            )
        return {
            name: basis.check_finite(
                column.to_numpy(float, na_value=np.nan), repr(name)
            )
            for name, column in result.reindex(index).items()
        }

    points = read(fitted.fit_transform(frame(0)))
    wide = [name for name in points if name in forecasts and forecasts[name].ndim == 2]
    n_columns = forecasts[wide[0]].shape[1] if wide else 1
    levels = [read(fitted.transform(frame(column))) for column in range(1, n_columns)]
    for name in wide:
        spread = uncrossed(np.column_stack([level[name] for level in levels]))
        points[name] = np.column_stack([points[name], spread])
    return points
