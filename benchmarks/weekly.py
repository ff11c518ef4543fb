"""The weekly step against a published table of a year, in Python and as a command."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import Measured, check_equal, measure, report
from benchmarks.weekly_by_hand import on_file, on_frames
from sktime_stability import stabilize
from sktime_stability.files._writing import write_table

WEEKS, HORIZON = 52, 8


def tables(n_series: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A year of published weeks, and the next week's raw forecasts."""
    rng = np.random.default_rng(0)
    names = pd.Index([f"item_{i:06}" for i in range(n_series)]).repeat(HORIZON)
    steps = pd.to_timedelta(np.tile(np.arange(1, HORIZON + 1), n_series) * 7, "D")
    weeks = [
        pd.DataFrame(
            {
                "unique_id": names,
                "cutoff": cutoff,
                "ds": cutoff + steps,
                "ets": rng.gamma(2, 10, len(names)),
            }
        )
        for cutoff in pd.date_range("2024-01-07", periods=WEEKS + 1, freq="W")
    ]
    published = pd.concat(weeks[:-1], ignore_index=True)
    return published.assign(ets_raw=rng.gamma(2, 10, len(published))), weeks[-1]


def speed(sizes: tuple[int, ...] = (100, 50_000)) -> None:
    """Time each way in, at each number of series."""
    for n_series in sizes:
        published, raw = tables(n_series)
        repeats = 5 if n_series < 1000 else 1
        theirs = measure(lambda r=raw, p=published: on_frames(r, p)[0], repeats)
        ours = measure(lambda r=raw, p=published: stabilize(r, p).publish, repeats)
        check_equal(ours.result["ets"], theirs.result["ets"])
        report(f"{n_series:,} series, frames", "pandas by hand", theirs, ours, "2x")
        for suffix in (".parquet", ".csv"):
            with tempfile.TemporaryDirectory() as folder:
                _files(published, raw, Path(folder, f"year{suffix}"), repeats)


def _files(
    published: pd.DataFrame, raw: pd.DataFrame, year: Path, repeats: int
) -> None:
    week, store = year.with_stem("week"), year.with_stem("published")
    write_table(published, year)
    write_table(raw, week)
    job = f"{raw['unique_id'].nunique():,} series, {year.suffix[1:]}"

    def timed(run: Callable[[], Any]) -> Measured:
        results = []
        for _ in range(repeats):
            shutil.copy(year, store)
            results.append(measure(run))
        return min(results, key=lambda result: result.seconds)

    theirs, ours = (
        timed(partial(on_file, week, store)),
        timed(partial(stabilize, week, store)),
    )
    check_equal(ours.result.publish["ets"], theirs.result["ets"])
    report(job, "pandas by hand", theirs, ours, "2x")

    def command(*arguments: Any) -> Measured:
        line = [sys.executable, "-m", *arguments]
        return timed(partial(subprocess.run, line, check=True, capture_output=True))

    theirs = command("benchmarks.weekly_by_hand", week, store)
    ours = command("sktime_stability.cli", "stabilize", week, "--published", store)
    report(f"{job}, new process", "pandas by hand", theirs, ours, "2x")
