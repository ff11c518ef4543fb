"""Numbering series and putting rows in order, cheaply when they already are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Ints


def number_series(
    levels: Sequence[tuple[Ints, pd.Index]], names: Sequence[Any]
) -> tuple[Ints, pd.Index]:
    """Number the series that occur, in the order of their keys.

    Each level is a code for each row, and the labels that the codes stand for.
    """
    series, labels = _sorted_level(*levels[0], names[0])
    columns = [labels]
    for level, name in zip(levels[1:], names[1:], strict=True):
        codes, labels = _sorted_level(*level, name)
        series, pairs = pd.factorize(series * len(labels) + codes, sort=True)
        parent, child = np.divmod(pairs, len(labels))
        columns = [column.take(parent) for column in columns] + [labels.take(child)]
    if len(columns) == 1:
        return series, columns[0].rename(names[0])
    return series, pd.MultiIndex.from_arrays(columns, names=names)


def _sorted_level(codes: Ints, labels: pd.Index, name: Any) -> tuple[Ints, pd.Index]:
    if codes.min() < 0:
        raise ValueError(
            f"The series id {name!r} is empty in some rows. Fill or drop those rows."
        )
    used = np.zeros(len(labels), dtype=bool)
    used[codes] = True
    if used.all() and labels.is_monotonic_increasing:
        return codes.astype(np.int64, copy=False), labels
    place = np.zeros(len(labels), dtype=np.int64)
    place[used], in_order = pd.factorize(labels[used], sort=True)
    return place[codes], in_order


def sort_rows(keys: Sequence[Ints]) -> tuple[Ints | None, list[Ints], Ints, Ints]:
    """Sort rows by several keys, and find the runs that share all but the last.

    Returns the order (None if they are in it), each run's leading keys, the runs'
    boundaries, and the last key of each row.
    """
    *leading, last = keys
    changes = _changes(leading)
    rising = last[1:] >= last[:-1]
    if (changes | rising).all():
        starts = runs.starts_where(changes)
        heads = [key[starts[:-1]] for key in leading]
        if _strictly_sorted(heads):
            return None, heads, starts, last
        # Tables often hold whole vintages in another order, such as by origin first.
        moved = _order(heads)
        heads = [key[moved] for key in heads]
        if _changes(heads).all():
            order = runs.ranges(starts[moved], starts[moved + 1])
            return order, heads, runs.starts_of(np.diff(starts)[moved]), last[order]
    order = _order(keys)
    leading = [key[order] for key in leading]
    starts = runs.starts_where(_changes(leading))
    return order, [key[starts[:-1]] for key in leading], starts, last[order]


def first_repeat(last: Ints, starts: Ints) -> int | None:
    """First sorted row whose key equals that of the row before it, if any."""
    same = last[1:] == last[:-1]
    same[starts[1:-1] - 1] = False
    return int(same.argmax()) + 1 if same.any() else None


def _changes(keys: Sequence[Ints]) -> np.ndarray:
    changes = keys[0][1:] != keys[0][:-1]
    for key in keys[1:]:
        changes |= key[1:] != key[:-1]
    return changes


def _strictly_sorted(keys: Sequence[Ints]) -> bool:
    above = np.zeros(len(keys[0]) - 1, dtype=bool)
    for key in reversed(keys):
        above = (key[1:] > key[:-1]) | ((key[1:] == key[:-1]) & above)
    return bool(above.all())


def _order(keys: Sequence[Ints]) -> Ints:
    """Sorting order by series number, then by times."""
    packed, size = keys[0].astype(np.int64), int(keys[0].max()) + 1
    for key in keys[1:]:
        codes, distinct = pd.factorize(key, sort=True)
        size *= len(distinct)
        if size >= 1 << 63:
            return np.lexsort(keys[::-1])
        packed *= len(distinct)
        packed += codes
    row_bits = len(packed).bit_length()
    if size << row_bits >= 1 << 63:
        return np.argsort(packed)
    # Sorting values is several times faster than argsort, so the row rides along.
    packed <<= row_bits
    packed |= np.arange(len(packed))
    packed.sort()
    packed &= (1 << row_bits) - 1
    return packed
