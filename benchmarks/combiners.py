"""Each combiner's fit and forecast, beside numpy's least squares on the same rows."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.measuring import check_equal, measure, report
from sktime_stability import combination


def _lstsq(X: Any, y: Any) -> Any:
    design = np.column_stack([np.ones(len(X)), X])
    return design @ np.linalg.lstsq(design, y, rcond=None)[0]


def _combine(kind: Any, X: Any, y: Any, revisions: Any) -> Any:
    aware = kind is combination.StabilityAwareCombiner
    return kind().fit(X, y, *([revisions] if aware else [])).predict(X)


def _repeat(times: int, *call: Any) -> Any:
    job = partial(*call)
    return [job() for _ in range(times)][-1]


def speed() -> None:
    """Time one large fit, and many small ones, with 10 members."""
    rng = np.random.default_rng(0)
    names = [name for name in combination.__all__ if name.endswith("Combiner")]
    for rows, fits in [(1_000_000, 1), (80, 100)]:
        y = rng.gamma(2, 50, rows)
        revisions = rng.normal(size=(rows, 10)) * np.arange(1, 11)
        X = y[:, None] + 3 * rng.standard_t(4, (rows, 1)) + revisions
        theirs = measure(partial(_repeat, fits, _lstsq, X, y), repeats=3)
        for name in names:
            kind = getattr(combination, name)
            ours = measure(partial(_repeat, fits, _combine, kind, X, y, revisions))
            if kind is combination.OLSCombiner:
                check_equal(ours.result, theirs.result, rtol=1e-6)
            report(f"{name}, {fits} x {rows:,} rows", "numpy lstsq", theirs, ours)
