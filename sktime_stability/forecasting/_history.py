"""The data that a stabilizer has been given, and where each series stands in it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from sktime_stability.evaluation._job import Source
from sktime_stability.vintages._token import unmarked


def extend(old: Any, new: Any) -> Any:
    """Rows of both, in order, with the new ones winning. Either may be None."""
    if old is None or new is None:
        return new if old is None else old
    if isinstance(old, pd.Series) != isinstance(new, pd.Series):
        new = (
            new.iloc[:, 0]
            if isinstance(old, pd.Series)
            else new.to_frame(old.columns[0])
        )
    both = pd.concat([old[~old.index.isin(new.index)], new]).sort_index()
    both.attrs, both.index.names = {}, old.index.names
    if isinstance(old, pd.Series):
        both.name = old.name
    if isinstance(both.index, pd.DatetimeIndex) and both.index.freq is None:
        both.index = pd.DatetimeIndex(both.index, freq="infer")
    return both


def _ends(y: Any) -> pd.Series:
    """Each series' last time."""
    rows = Source.read(y, "y")[1]
    return pd.Series(rows.clock.decode(rows.ends), rows.keys)


@dataclass(frozen=True, eq=False)
class History:
    """All of `y` and `X` so far, and each series' origin.

    As in sktime, an update moves the origin to the end of its data, even backward.
    """

    y: Any
    X: Any
    origins: pd.Series

    @classmethod
    def start(cls, y: Any, X: Any) -> "History":
        return cls(unmarked(y).copy(), None if X is None else X.copy(), _ends(y))

    def updated(self, y: Any, X: Any) -> tuple["History", bool]:
        """The history with new data, and whether all series, and only they, moved on."""
        ends = _ends(y)
        in_step = ends.index.equals(self.origins.index) and (ends >= self.origins).all()
        origins = ends if in_step else extend(self.origins, ends)
        return History(extend(self.y, y), extend(self.X, X), origins), bool(in_step)

    def origin_of(self, keys: pd.Index) -> pd.Series:
        """The origin of each series. Totals that a forecast adds get the latest."""
        return self.origins.reindex(keys, fill_value=self.origins.max())

    def known(self) -> tuple[Any, Any]:
        """`y` and `X` up to the origins."""
        return self._cut(self.y), None if self.X is None else self._cut(self.X)

    def _cut(self, data: Any) -> Any:
        source, rows = Source.read(data, "The data")
        origin = rows.clock.encode(pd.Index(self.origin_of(rows.keys)), "The data")
        kept = rows.rows_until(origin)
        if len(kept) == len(data):
            return data
        return source.frame.iloc[kept if data.index.nlevels > 1 else slice(len(kept))]
