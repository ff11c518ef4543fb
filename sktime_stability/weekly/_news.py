"""The flags on rows that are published as they are."""

import narwhals as nw
import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Mask
from sktime_stability.files._roles import fold
from sktime_stability.vintages._hierarchy import Totals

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


def with_items(news: Mask, sums: Totals) -> Mask:
    """A total's news is its items' too."""
    return news | (sums.items.T @ news[sums.rows] > 0)
