"""The week's raw forecasts, checked and put in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Floats, Ints, Mask
from sktime_stability.files._roles import Roles, find_models, fold, model_of, raw_name
from sktime_stability.vintages import Vintages
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._clock import read_times
from sktime_stability.vintages._columns import write_column
from sktime_stability.vintages._container import unpack, unpack_quantiles
from sktime_stability.vintages._quantiles import bound_columns
from sktime_stability.weekly._news import read_news

_ROW = "__row"


@dataclass(frozen=True, eq=False)
class Arrivals:
    """Raw forecasts in the order of `basis`. Its row i is row `order[i]` of `frame`."""

    frame: nw.DataFrame
    basis: Basis
    order: Ints
    raw: dict[str, Floats]
    news: Mask

    @classmethod
    def read(
        cls, frame: nw.DataFrame, history: Any, roles: Roles, stored: Sequence[str]
    ) -> "Arrivals":
        """Read a table. `stored` are the published table's columns."""
        news = read_news(frame, roles.news)
        models = find_models(frame, roles, stored)
        bounds = {m: list(bound_columns(frame.columns, m).values()) for m in models}
        columns = [name for model in models for name in (model, *bounds[model])]
        _check_columns(frame, columns, roles, stored)
        keys = [name for name in (*roles.keys, roles.actual) if name in frame.columns]
        numbered = frame[[*keys, *columns]].with_row_index(_ROW).to_native()
        vintages = Vintages.from_frame(
            numbered,
            history,
            id_col=roles.ids,
            origin_col=roles.origin,
            time_col=roles.target,
            actual_col=roles.actual,
            models=[*models, _ROW],
        )
        forecasts, basis = unpack(vintages)
        values = dict(forecasts)
        for model, quantiles in unpack_quantiles(vintages).items():
            values |= zip(bounds[model], quantiles.values.T, strict=True)
        order = values[_ROW].astype(np.int64)
        raw = {name: values[name] for name in frame.columns if name in columns}
        return cls(frame, basis, order, raw, news[order])


def with_origin(frame: nw.DataFrame, origin: Any, roles: Roles) -> nw.DataFrame:
    """Add the column of origins that a plain forecast lacks."""
    if (roles.origin in frame.columns) == (origin is not None):
        raise ValueError(
            f"The forecasts have a column {roles.origin!r}, so leave out origin=..."
            if origin is not None
            else f"The forecasts have no column {roles.origin!r}; they have "
            f"{frame.columns}. Give the last date observed with origin=..., or name "
            "its column with origin_col=..."
        )
    if origin is None:
        return frame
    if origin in (
        "today",
        "now",
    ):  # pandas would take it, and a rerun would be a new week
        raise ValueError(f"origin must be a date such as 2024-01-31, not {origin!r}.")
    times = read_times([origin], "The origin")
    dtype = frame[roles.target].dtype
    if isinstance(times, pd.DatetimeIndex) and times.tz is None:
        own = getattr(frame[roles.target].to_native(), "dtype", None)
        if isinstance(own, pd.PeriodDtype):
            times = times.to_period(own.freq)
        elif isinstance(dtype, nw.Datetime) and dtype.time_zone:
            times = times.tz_localize(dtype.time_zone)
    column = write_column(
        roles.origin,
        times,
        np.array([len(frame)]),
        dtype if dtype == nw.Date else None,
        frame.implementation,
    )
    return frame.with_columns(column)


def _check_columns(
    frame: nw.DataFrame, columns: list[str], roles: Roles, stored: Sequence[str]
) -> None:
    for name in columns:
        if raw_name(name) in frame.columns:
            raise ValueError(
                f"The forecasts have both {name!r} and {raw_name(name)!r}, as a "
                "published table does. Pass the new forecasts first and the published "
                f"table second, or rename {raw_name(name)!r}."
            )
        alike = [own for own in stored if fold(own) == fold(name)]
        if alike and name not in stored and alike[0] not in frame.columns:
            raise ValueError(
                f"The forecasts have {name!r} where the published table has "
                f"{alike[0]!r}, so it would not be calmed. Spell them alike."
            )
        if roles.models is None and fold(name) == fold(roles.actual):
            raise ValueError(
                f"The column {name!r} would be calmed as a forecast. If it holds the "
                f"actuals, give actual_col={name!r}. If not, list it in models=[...]."
            )
    carried = [
        name for name in columns if name in stored and raw_name(name) not in stored
    ]
    carried = [name for name in carried if name == model_of(name)]
    if carried and roles.models is None and any(raw_name(n) in stored for n in stored):
        raise ValueError(
            f"The column {carried[0]!r} holds numbers, but was not a forecast in earlier "
            "runs. List the forecast columns with models=[...]."
        )
