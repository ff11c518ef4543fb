"""Timing, peak memory, and the table that reports them."""

import ctypes
import gc
import platform
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import psutil


class Measured(NamedTuple):
    """A job's result, best time, and memory above what the process held before."""

    result: Any
    seconds: float
    megabytes: float


def measure(job: Callable[[], Any], repeats: int = 1) -> Measured:
    """Run a job. Memory is sampled from outside, so polars' own counts too."""
    process, times, peaks, result = psutil.Process(), [], [], None
    for _ in range(repeats):
        del result
        gc.collect()
        _release_freed_memory()
        samples, done = [process.memory_info().rss], threading.Event()

        def watch(samples: list[int] = samples, done: threading.Event = done) -> None:
            while not done.wait(0.005):
                samples.append(process.memory_info().rss)

        watcher = threading.Thread(target=watch)
        watcher.start()
        start = time.perf_counter()
        try:
            result = job()
        finally:
            times.append(time.perf_counter() - start)
            samples.append(process.memory_info().rss)
            done.set()
            watcher.join()
        peaks.append(max(samples) - samples[0])
    return Measured(result, min(times), max(peaks) / 1e6)


def _release_freed_memory() -> None:
    """Keep glibc from serving one job out of what the last one freed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def check_equal(ours: Any, theirs: Any, rtol: float = 1e-9) -> None:
    """Stop unless both sides did the same job."""
    np.testing.assert_allclose(
        np.asarray(ours, float), np.asarray(theirs, float), rtol, equal_nan=False
    )


def header() -> None:
    """Print the head of the table."""
    print("| Job | Compared with | Its time, memory | Ours | Ratio | Target |")
    print("|---|---|---|---|---|---|")


def report(
    job: str, peer: str, theirs: Measured, ours: Measured, target: str = ""
) -> None:
    """Print one row."""
    ratio = theirs.seconds / ours.seconds
    verdict = f"{ratio:.2f}x as fast" if ratio >= 1 else f"{1 / ratio:.2f}x the time"
    costs = [f"{m.seconds:.3g} s, {m.megabytes:,.0f} MB" for m in (theirs, ours)]
    print("|", " | ".join([job, peer, *costs, verdict, target]), "|", flush=True)
