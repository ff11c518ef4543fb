"""What a stabilizer carries from one origin to the next."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Floats
from sktime_stability.evaluation._models import signature
from sktime_stability.vintages._panel import Panel, index_series
from sktime_stability.vintages._quantiles import frame_at
from sktime_stability.vintages._token import Token


class Dated(NamedTuple):
    """A forecast, the origin of each of its series, and its quantiles if they were asked for.

    It is `replayed` if it was worked out afterwards, as its quantiles then can be.
    """

    frame: pd.DataFrame
    origins: pd.Series
    spread: pd.DataFrame | None = None
    replayed: bool = False

    def is_same(self, other: "Dated") -> bool:
        return self.origins.equals(other.origins) and self.frame.equals(other.frame)

    @property
    def levels(self) -> Floats:
        if self.spread is None:
            return np.empty(0)
        return self.spread.columns.unique(1).to_numpy()

    def spread_of(self, series: pd.Series) -> list[pd.DataFrame]:
        """The quantiles of the series that are marked True, if there are any."""
        if self.spread is None:
            return []
        index = self.spread.index
        number, keys = index_series(index, index.nlevels - 1)
        return [self.spread[series.reindex(keys, fill_value=False).to_numpy()[number]]]

    def table(self, rows: Panel, levels: Floats) -> Floats:
        """The point and these quantiles, by row, variable and column; NaN where it has none."""

        def at_rows(index: pd.Index, values: Floats) -> Floats:
            what = "The previous forecast"
            own = Panel.from_index(index, values.reshape(len(index), -1), what)[0]
            found = own.on(rows.keys, rows.clock, what).values_at(rows)
            return found.reshape(len(found), self.frame.shape[1], -1)

        points = at_rows(self.frame.index, self.frame.to_numpy())
        table = np.pad(
            points, ((0, 0), (0, 0), (0, len(levels))), constant_values=np.nan
        )
        if self.spread is not None and len(self.spread) and len(levels):
            table[..., 1:] = at_rows(
                self.spread.index, frame_at(self.spread, levels, "")[1]
            )
        return table


def spread_frame(table: Floats, levels: Floats, index: pd.Index) -> pd.DataFrame:
    """The quantiles of a table by row, variable and column, as sktime lays them out."""
    columns = pd.MultiIndex.from_product([range(table.shape[1]), levels])
    return pd.DataFrame(
        table[..., 1:].reshape(len(index), -1), index, columns, copy=True
    )


@dataclass(eq=False)
class Record:
    """The part of a stabilizer that ``predict`` writes to, and later folds inherit.

    `issued` is the last forecast for a later origin to blend with, and `previous`
    what that one was itself blended with. Where neither tells, `earlier` has the
    training sets of the folds to replay, or is None outside a tracked run.
    `archive` and `learned` are a learning stabilizer's evidence and settings, and
    `learned_at` the origins where it last learned, with the settings before that.
    """

    issued: Dated | None = None
    previous: Dated | None = None
    earlier: tuple[Any, ...] | None = None
    archive: Any = None
    learned: Any = None
    learned_at: Any = None
    has_forecast: bool = False
    _log: dict[int, "Record"] = field(default_factory=dict)

    @classmethod
    def open(cls, estimator: Any, token: Token | None) -> "Record":
        """A record for a new fit, which in a tracked run follows on the last fold's."""
        if token is None:
            return cls()
        if token.ledger is None:
            return cls(earlier=token.windows[:-1])
        log = token.ledger.claim(signature(estimator), token.fold)
        record = cls(earlier=token.windows[:-1], _log=log)
        if (last := log.pop(token.fold - 1, None)) is not None:
            issued = last.issued if last.has_forecast else None
            record = cls(issued, None, (), last.archive, last.learned, _log=log)
        log[token.fold] = record
        return record

    def move_to(self, token: Token | None) -> None:
        """Follow an update, so that a later refit in a tracked run finds this record."""
        self.earlier = None if token is None else ()
        if token is not None:
            self._log.pop(token.fold - 1, None)
            self._log[token.fold] = self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_log": {}}
