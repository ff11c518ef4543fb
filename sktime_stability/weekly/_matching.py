"""The part of the published table that bears on this week, and what is new in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import narwhals as nw
import numpy as np
import pandas as pd

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability._kernels.layout import Layout
from sktime_stability.files._roles import Roles, raw_name
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._clock import Clock
from sktime_stability.vintages._columns import read_series, read_time_column, run_starts
from sktime_stability.vintages._sorting import first_repeat, sort_rows
from sktime_stability.weekly._arrivals import Arrivals

_NEVER = np.iinfo(np.int64).min


class Published(Protocol):
    """A published table, in memory or on disk."""

    what: str
    columns: list[str]
    keys: Any

    def numbers(self, names: Sequence[str], rows: Ints) -> dict[str, Floats]:
        """Columns of numbers, at these rising rows of `keys`."""


@dataclass(frozen=True, eq=False)
class Past:
    """Published vintages of this week's series, numbered as they are this week.

    Each series has its last vintage before this week's first, and any since.
    """

    layout: Layout
    issued: dict[str, Floats]
    raw: dict[str, Floats]

    def span(self, series: Ints) -> tuple[Ints, Ints]:
        """The range of each series' vintages."""
        own = self.layout.series
        return np.searchsorted(own, series), np.searchsorted(own, series, "right")


def read_past(published: Published | None, new: Arrivals, roles: Roles) -> Past | None:
    """Find the vintages that matter, and read only their numbers. None if none do."""
    if published is None or len(published.keys) == 0:
        return None
    keys, what = nw.from_native(published.keys, eager_only=True), published.what
    basis, layout = new.basis, new.basis.layout
    # A run of rows with one series and origin is handled as one.
    starts = run_starts([keys[name] for name in (*roles.ids, roles.origin)])
    first_rows = keys[starts[:-1]]
    own, labels = read_series(first_rows, roles.ids)
    series = _renumber(labels, basis.keys, what)[own]
    origin = _ticks(first_rows, roles.origin, basis.clock, what)
    before = (series >= 0) & (origin < layout.origin[layout.series_starts[:-1]][series])
    last = np.full(len(basis.keys), _NEVER)
    np.maximum.at(last, series[before], origin[before])
    kept = np.flatnonzero((series >= 0) & (origin >= last[series]))
    if len(kept) == 0:
        return None
    rows, sizes = runs.ranges(starts[kept], starts[kept + 1]), np.diff(starts)[kept]
    target = _ticks(keys[rows], roles.target, basis.clock, what)
    order, heads, starts, target = sort_rows(
        [series[kept].repeat(sizes), origin[kept].repeat(sizes), target]
    )
    found = Layout(heads[0], heads[1], starts, target)
    named = Basis(basis.keys, found, basis.clock)
    if (row := first_repeat(target, starts)) is not None:
        raise ValueError(
            f"There is more than one row for {named.describe(row)} in {what}. "
            "Keep only the one that was published."
        )
    names = [*new.raw, *map(raw_name, new.raw)]
    stored = published.numbers([n for n in names if n in published.columns], rows)

    def column(name: str) -> Floats:
        values = stored.get(name, np.full(len(rows), np.nan))
        values = values if order is None else values[order]
        return named.check_finite(values, f"The column {name!r} of {what}")

    issued = {name: column(name) for name in new.raw}
    return Past(found, issued, {name: column(raw_name(name)) for name in new.raw})


def _ticks(keys: nw.DataFrame, name: str, clock: Clock, what: str) -> Ints:
    times = read_time_column(keys, name, what)
    if isinstance(clock.dtype, pd.PeriodDtype) and isinstance(times, pd.DatetimeIndex):
        times = times.to_period(clock.dtype.freq)  # files hold periods as dates
    return clock.encode(times, f"The column {name!r} of {what}")


def _renumber(stored: pd.Index, new: pd.Index, what: str) -> Ints:
    """Each published series' number this week, or -1."""
    numbers = new.get_indexer(stored) if _kinds(new) == _kinds(stored) else None
    if numbers is not None and len(np.unique(numbers[numbers >= 0])) == len(new):
        return numbers
    # A CSV file gives every id back as trimmed text.
    old_text, new_text = _as_text(stored), _as_text(new)
    if new_text.is_unique:
        numbers = new_text.get_indexer(old_text)
    elif numbers is None:
        numbers = new.get_indexer(stored)
    fresh = np.setdiff1d(np.arange(len(new)), numbers)
    absent = np.flatnonzero(numbers < 0)
    fresh_look, absent_look = _looks(new_text[fresh]), _looks(old_text[absent])
    if (alike := fresh_look.isin(absent_look)).any():
        twin = absent[(absent_look == fresh_look[alike][0]).argmax()]
        raise ValueError(
            f"The series {new[fresh[alike]].tolist()[0]!r} is new, but {what} has "
            f"{stored[[twin]].tolist()[0]!r}, which is now absent. A spreadsheet, or a "
            "reader that takes ids for numbers, may have changed it. Spell it alike in "
            "both or, if it is another series, give it a more distinct id."
        )
    return numbers


def _levels(keys: pd.Index) -> list[pd.Index]:
    return [keys.get_level_values(level) for level in range(keys.nlevels)]


def _kinds(keys: pd.Index) -> list[str]:
    return [
        getattr(level, "categories", level).inferred_type for level in _levels(keys)
    ]


def _as_text(keys: pd.Index) -> pd.Index:
    first, *rest = (
        level.astype(str).str.strip().str.normalize("NFC") for level in _levels(keys)
    )
    return first.str.cat(rest, sep="\x1f") if rest else first


def _looks(text: pd.Index) -> pd.Index:
    """Ids without what spreadsheets change: case, apostrophes, leading zeros, a final ``.0``."""
    number = "(^|\x1f)0*([0-9]+)(?:\\.0)?(?=\x1f|$)"
    plain = text.astype(object).str.casefold().str.replace("'", "")
    return plain.str.replace(number, r"\1\2", regex=True)
