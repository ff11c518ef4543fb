"""The weekly step."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np

from sktime_stability._checks import check_count, check_interpolation, require, warn
from sktime_stability._kernels import runs
from sktime_stability.files import Spelling
from sktime_stability.files._paths import check_writable, taking_turns
from sktime_stability.files._roles import Roles, raw_name
from sktime_stability.vintages._columns import read_table
from sktime_stability.weekly._arrivals import Arrivals, with_origin
from sktime_stability.weekly._calming import Chain, Settings, calm
from sktime_stability.weekly._matching import Published, read_past
from sktime_stability.weekly._repeats import find_repeats, same
from sktime_stability.weekly._result import Stabilized
from sktime_stability.weekly._tables import PublishedFrame, with_numbers


def stabilize(
    forecasts: Any,
    published: Any = None,
    history: Any = None,
    *,
    weight: float = 0.2,
    method: str = "full",
    dead_band: float = 0.0,
    freeze: int = 0,
    origin: Any = None,
    id_col: str | Sequence[str] = "unique_id",
    origin_col: str = "cutoff",
    time_col: str = "ds",
    actual_col: str = "y",
    news_col: str = "news",
    models: str | Sequence[str] | None = None,
    spelling: Spelling | None = None,
    dry_run: bool = False,
) -> Stabilized:
    """Calm this week's forecasts against those already published.

    Run week after week, it gives what one call of
    :class:`~sktime_stability.transformations.VintageInterpolator` would. A week that
    is sent again changes nothing, and one that comes back with other numbers is an error.

    Parameters
    ----------
    forecasts : pandas or polars DataFrame, or path
        The raw forecasts of one or more origins, as :meth:`Vintages.from_frame` takes
        them. Other columns are carried along.
    published : DataFrame or path, optional
        The ``table`` of the last run, or None in the first. Or a CSV or Parquet file,
        which is started if there is none, and added to whole or not at all.
    history : DataFrame, Series or path, optional
        The observed values. Only a dead band needs them.
    weight, method, dead_band
        As for :class:`~sktime_stability.transformations.VintageInterpolator`.
    freeze : int, default=0
        The first this many dates of each forecast keep their published values.
    origin : date, period or int, optional
        The last time observed, for forecasts that have no column for it.
    id_col, origin_col, time_col, actual_col : str
        As for :meth:`Vintages.from_frame`.
    news_col : str, default="news"
        A column that flags the rows to publish as they are, even if frozen.
    models : list of str, optional
        The forecast columns; by default, all other columns of numbers. Their interval
        bounds, such as ``ets-lo-80``, go with them.
    spelling : sktime_stability.files.Spelling, optional
        The date format, decimal mark or encoding, where a file leaves it open.
    dry_run : bool, default=False
        Leave a published file as it is.

    Returns
    -------
    sktime_stability.weekly.Stabilized
        What to ``publish``, what was ``held_back``, and the ``table`` for next time.

    Examples
    --------
    >>> import pandas as pd
    >>> from sktime_stability import stabilize
    >>> one = pd.DataFrame({"unique_id": "tea", "cutoff": 1, "ds": [2, 3], "ets": [9, 10]})
    >>> two = pd.DataFrame({"unique_id": "tea", "cutoff": 2, "ds": [3, 4], "ets": [20, 8]})
    >>> week = stabilize(two, stabilize(one).table, weight=0.3)
    >>> week.publish["ets"].tolist(), week.held_back["ets"].tolist()
    ([17.0, 8.0], [3.0, 0.0])
    """
    roles = Roles.named(id_col, origin_col, time_col, actual_col, news_col, models)
    needed = roles.needed(history is not None)
    del needed["origin_col"]
    check_interpolation(weight, method, dead_band)
    check_count("freeze", freeze, 0)
    settings = Settings(weight, method, dead_band, freeze)
    if dead_band and history is None:
        raise ValueError(
            "A dead band needs the observed values. Give them with history=..."
        )
    spelling = spelling or Spelling()
    if any(map(_is_path, (forecasts, published, history))):
        require("pyarrow", "Reading and writing files")
        from sktime_stability.files import _reading, _store
    if _is_path(published):
        check_writable(Path(published))
    if _is_path(forecasts):
        forecasts = _reading.read_forecasts(Path(forecasts), roles, spelling, needed)
    frame = read_table(forecasts, needed, "The forecast table")
    frame = with_origin(frame, origin, roles)
    if not dead_band:
        history = None
    elif _is_path(history):
        history = _reading.read_history(Path(history), roles, spelling, frame)

    def step(past: Published | None) -> tuple[Stabilized, nw.DataFrame]:
        new = Arrivals.read(frame, history, roles, past.columns if past else ())
        return _step(new, past, settings, roles)

    if not _is_path(published):
        before = PublishedFrame.read(published, roles, frame)
        result, added = step(before)
        return replace(
            result, table=before.extended(added) if before else added.to_native()
        )
    path = Path(published)
    with nullcontext() if dry_run else taking_turns(path):
        stored = _store.PublishedFile.open(path, roles, frame.columns, spelling)
        result, added = step(stored)
        if len(added) and not dry_run:
            _store.add_rows(path, stored, added.to_native())
    return result


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _step(
    new: Arrivals, published: Published | None, settings: Settings, roles: Roles
) -> tuple[Stabilized, nw.DataFrame]:
    """The result, and the rows to add to the published table."""
    layout, past = new.basis.layout, read_past(published, new, roles)
    repeats = find_repeats(new, past)
    is_added = repeats < 0
    # A rerun is worked out too, only to tell the user if their settings had no effect.
    todo = is_added if is_added.any() else ~is_added
    chain = Chain.link(new, past, np.flatnonzero(todo[layout.starts[:-1]]))
    frozen = calm(chain, settings)

    issued, own, differs = {}, chain.source >= 0, np.zeros(layout.n_rows, dtype=bool)
    for name, values in chain.issued.items():
        stored = runs.take(past.issued[name] if past else values[:0], repeats)
        computed = stored.copy()
        computed[chain.source[own]] = values[own]
        differs |= ~is_added & ~same(stored, computed)
        issued[name] = np.where(is_added, computed, stored)
    if differs.any():
        warn(
            "This week is published already, and stands, though these settings would give "
            f"other values, as for {new.basis.describe(int(differs.argmax()))}. New "
            "settings apply from the next cutoff."
        )

    publish = with_numbers(new.frame, issued, new.order)
    held = {name: new.raw[name] - values for name, values in issued.items()}
    raw = {raw_name(name): values for name, values in new.raw.items()}
    added = with_numbers(publish, raw, new.order)
    if not is_added.all():
        added = added[np.sort(new.order[is_added])]
    n_known = len(past.layout.series_starts) - 1 if past else 0
    result = Stabilized(
        publish=publish.to_native(),
        held_back=with_numbers(new.frame[roles.keys], held, new.order).to_native(),
        table=None,
        columns=list(issued),
        n_added=len(added),
        n_series=len(new.basis.keys),
        n_new_series=len(new.basis.keys) - n_known,
        n_news=int((new.news & is_added).sum()),
        n_frozen=int(frozen.sum()) if len(added) else 0,
    )
    return result, nw.maybe_reset_index(added)
