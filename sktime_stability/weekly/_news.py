"""News: the flags on rows that are published as they are, and calming around them."""

import narwhals as nw
import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Floats, Mask, points_of
from sktime_stability.files._roles import fold
from sktime_stability.transformations._calming import calm
from sktime_stability.vintages._basis import Basis

_YES = ("true", "t", "yes", "y", "x", "1", "1.0")
_NO = ("false", "f", "no", "n", "0", "0.0", "", "nan")


def read_news(frame: nw.DataFrame, name: str) -> Mask:
    """Which rows are flagged. None are, if there is no such column."""
    if name not in frame.columns:
        if alike := [own for own in frame.columns if fold(own) == fold(name)]:
            raise ValueError(
                f"The flags in {alike[0]!r} would be ignored, since news is looked for "
                f"in {name!r}. Rename the column, or give news_col={alike[0]!r}."
            )
        return np.zeros(len(frame), dtype=bool)
    codes, flags = pd.factorize(frame[name].to_numpy())
    words = [str(flag).strip().lower() for flag in flags]
    if unknown := [word for word in words if word not in (*_YES, *_NO)]:
        raise ValueError(
            f"The column {name!r} holds {unknown[0]!r}, which is no flag. Mark news "
            "with true, yes, x or 1, leave the rest empty, and keep reasons in a "
            "column of their own."
        )
    return np.array([*(word in _YES for word in words), False])[codes]


def passing(flagged: Mask, values: Floats, basis: Basis) -> Mask:
    """A model's rows that are news: the flagged, and the items that add up to one of them."""
    if basis.totals is None or not flagged.any():
        return flagged
    sums = basis.totals.coherent(points_of(values))
    return flagged | (sums.items.T @ flagged[sums.rows] > 0)


def calm_but_news(
    values: Floats,
    basis: Basis,
    news: Mask | None,
    weight: float,
    full: bool,
    band: Floats | float,
) -> Floats:
    """Interpolate, with the rows that are `passing` left as they are."""
    if news is None or not news.any():
        return calm(values, basis, weight, full, band)
    result = calm(values, basis, weight * ~news, full, band * ~news)
    result[news] = values[news]  # to the last digit, which a blend may round
    return result
