"""The user's own frames: a published table in memory, and the results."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability.files._roles import Roles
from sktime_stability.vintages import _columns as columns


class PublishedFrame:
    """A published table in a pandas or polars frame."""

    what = "the published table"

    def __init__(self, frame: nw.DataFrame, roles: Roles) -> None:
        self.frame, self.roles, self.columns = frame, roles, frame.columns
        self.keys = frame.to_native()

    @classmethod
    def read(
        cls, table: Any, roles: Roles, like: nw.DataFrame
    ) -> "PublishedFrame | None":
        """Check a table. None stands for one that has no rows yet."""
        if table is None or getattr(table, "shape", [1])[0] == 0:
            return None
        frame = columns.read_table(table, roles.needed_keys, "The published table")
        if frame.implementation != like.implementation:
            raise TypeError(
                f"The published table is a {frame.implementation} frame, but the "
                f"forecasts are a {like.implementation} one. Convert one of them."
            )
        return cls(frame, roles)

    def numbers(self, names: Sequence[str], rows: Ints) -> dict[str, Floats]:
        """Columns of numbers, at these rows."""
        own = self.frame[rows]
        return {
            name: columns.read_number_column(own, name, None, self.what)
            for name in names
        }

    def extended(self, new: nw.DataFrame) -> Any:
        """A copy with more rows. Keys that differ in type get one that suits both."""
        old = self.frame
        if len(new) == 0:
            return old.clone().to_native()
        for name in self.roles.keys:
            if old[name].dtype == new[name].dtype:
                continue
            if name not in self.roles.ids:
                old, new = (_with_typed_times(frame, name, new) for frame in (old, new))
            elif old[name].dtype.is_numeric() != new[name].dtype.is_numeric():
                old, new = (f.with_columns(f[name].cast(nw.String)) for f in (old, new))
        parts = [old.to_native(), new.to_native()]
        if not old.implementation.is_pandas():
            return nw.get_native_namespace(old).concat(parts, how="diagonal_relaxed")
        # pandas warns about the type of a column that is empty on one side.
        empty = [
            n for n in new.columns if n in self.columns and parts[1][n].isna().all()
        ]
        return pd.concat([parts[0], parts[1].drop(columns=empty)], ignore_index=True)


def _with_typed_times(
    frame: nw.DataFrame, name: str, like: nw.DataFrame
) -> nw.DataFrame:
    times, model = (
        columns.read_time_column(f, name, "the table") for f in (frame, like)
    )
    if isinstance(times, pd.DatetimeIndex):
        if isinstance(model, pd.PeriodIndex):
            times = times.to_period(model.freq)
        elif times.tz is not None:
            times = times.tz_convert(model.tz)
    typed = columns.write_column(name, times, None, None, frame.implementation)
    return nw.maybe_reset_index(frame).with_columns(typed)


def with_numbers(
    frame: nw.DataFrame, values: Mapping[str, Floats], order: Ints
) -> nw.DataFrame:
    """A copy of the frame with these columns, whose row i belongs in row `order[i]`."""
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    added = [
        nw.new_series(name, column[place], backend=frame.implementation)
        for name, column in values.items()
    ]
    if not frame.implementation.is_pandas():
        added = [column.fill_nan(None) for column in added]
    return frame.clone().with_columns(added)
