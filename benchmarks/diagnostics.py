"""The diagnostics' speed, and the size and power of their tests."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats
from sktime.performance_metrics.forecasting import MeanAbsoluteError

from benchmarks.measuring import check_equal, measure, report
from sktime_stability import StabilityWarning, Vintages, diagnostics
from sktime_stability import performance_metrics as metrics
from tests.diagnostics.worlds import simulate, spiky, walk

MODELS = ["a", "b", "c"]
VINTAGE = ["unique_id", "cutoff"]


def _tables(n_series: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Three models with intervals, at 13 origins and 6 steps, on 78 values a series."""
    rng = np.random.default_rng(0)
    y = rng.gamma(4, 5, (n_series, 78))
    series, origin, ahead = np.indices((n_series, 13, 6)).reshape(3, -1)
    origin, target = origin + 59, origin + 60 + ahead
    table = pd.DataFrame({"unique_id": series, "cutoff": origin, "ds": target})
    table["y"] = y[series, target]
    for model in MODELS:
        table[model] = rng.gamma(40, 0.5, len(table))
        half = rng.gamma(40, 0.3, len(table))
        table[f"{model}-lo-80"] = table[model] - half
        table[f"{model}-hi-80"] = table[model] + half
    ids, times = np.indices(y.shape).reshape(2, -1)
    return table, pd.DataFrame({"unique_id": ids, "ds": times, "y": y.ravel()})


def _revisions(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby(["unique_id", "ds"], sort=False)[MODELS].diff()


def _largest(table: pd.DataFrame) -> Any:
    return np.ravel([own.abs().nlargest(10) for _, own in _revisions(table).items()])


def _jumpiest(table: pd.DataFrame) -> Any:
    size = _revisions(table).abs().groupby([table[key] for key in VINTAGE]).mean()
    return np.ravel(
        [own.nlargest(10) for _, own in size.groupby(level=0).mean().items()]
    )


def _errors(table: pd.DataFrame) -> pd.DataFrame:
    errors = table[MODELS].sub(table["y"], axis=0).abs()
    by_vintage = errors.groupby([table[key] for key in VINTAGE]).mean()
    return by_vintage.groupby(level=0).mean()


def _skill(table: pd.DataFrame) -> Any:
    errors = _errors(table).mean()
    return 1 - errors / errors["a"]


def _accuracy(table: pd.DataFrame) -> Any:
    columns = ["y", *MODELS]
    shares = table[columns] / table.groupby(VINTAGE)[columns].transform("sum")
    terms = special.rel_entr(shares[["y"]].to_numpy(), shares[MODELS].to_numpy())
    return pd.DataFrame(terms).groupby([table[key] for key in VINTAGE]).sum().mean()


MAE = MeanAbsoluteError()
WITH_PEERS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "largest_revisions": (
        lambda v: diagnostics.largest_revisions(v)["revision"].abs(),
        _largest,
    ),
    "jumpiest_series": (
        lambda v: diagnostics.jumpiest_series(v, metrics.MeanAbsoluteChange()).iloc[
            :, 2
        ],
        _jumpiest,
    ),
    "compare_ranks": (
        lambda v: diagnostics.compare_ranks(v, MAE).p_value,
        lambda table: stats.friedmanchisquare(*_errors(table).to_numpy().T).pvalue,
    ),
    "skill_scores": (
        lambda v: diagnostics.skill_scores(v, MAE, "a").iloc[:, 0],
        _skill,
    ),
    "ProfileAccuracy": (
        lambda v: v.score(metrics.ProfileAccuracy()).iloc[:, 0],
        _accuracy,
    ),
}
WITHOUT_PEERS: dict[str, Callable[..., Any]] = {
    "revision_efficiency": diagnostics.revision_efficiency,
    "revision_efficiency by series": lambda v: diagnostics.revision_efficiency(
        v, "series"
    ),
    "width_predicts_revision": diagnostics.width_predicts_revision,
    "LSkill, naive2": lambda v: v.score(metrics.LSkill(benchmark="naive2", sp=12)),
    "LSkill, naive_lt": lambda v: v.score(metrics.LSkill(benchmark="naive_lt")),
}


def speed() -> None:
    """Time each diagnostic on Vintages that are read, but have paired nothing yet."""
    for n_series in (100, 48_000):
        table, history = _tables(n_series)

        def timed(job: Callable[..., Any], data: Any = (table, history)) -> Any:
            runs = (measure(partial(job, Vintages.from_frame(*data))) for _ in range(3))
            return min(runs, key=lambda run: run.seconds)

        size = f"{n_series:,} series"
        for name, (job, peer) in WITH_PEERS.items():
            theirs, ours = measure(partial(peer, table), repeats=3), timed(job)
            check_equal(ours.result, theirs.result, rtol=1e-6)
            report(f"{name}, {size}", "pandas and scipy", theirs, ours)
        yardstick = timed(lambda v: v.score(metrics.MeanAbsoluteScaledChange()))
        for name, job in WITHOUT_PEERS.items():
            report(f"{name}, {size}", "scoring MASC", yardstick, timed(job))


CASES: list[tuple[Any, int, int, dict[str, Any]]] = [
    (walk, 1, 13, {}),
    (walk, 1, 100, {}),
    (walk, 5, 13, {"common": 0.5}),
    (walk, 500, 13, {}),
    (walk, 500, 13, {"common": 0.5}),
    (walk, 500, 4, {"common": 0.5}),
    (walk, 100, 52, {"common": 0.5}),
    (walk, 200, 13, {"common": 0.5, "step": 4, "horizon": 12}),
    (spiky, 1, 13, {}),
    (spiky, 1, 52, {}),
    (spiky, 5, 13, {"common": 0.5}),
    (spiky, 500, 13, {}),
    (spiky, 500, 13, {"common": 0.5}),
    (spiky, 500, 13, {"history": False}),
]


def _ordinary_p_value(table: pd.DataFrame) -> float:
    """The textbook regression, which takes the rows as independent and alike."""
    change = table.groupby(["unique_id", "ds"])["slope 1.0"].diff().dropna()
    if change.nunique() < 2:
        return np.nan
    return stats.linregress(
        change, (table["y"] - table["slope 1.0"])[change.index]
    ).pvalue


def size_and_power(n_runs: int = 1000) -> None:
    """How often the efficiency test rejects at 5%, among the runs that it can test."""
    warnings.simplefilter("ignore", StabilityWarning)
    print(
        "| World | Series | Origins | Setting | Tested | Size | Power | Size of plain OLS |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for world, n_series, n_origins, options in CASES:
        rows = []
        for seed in range(20_000, 20_000 + n_runs):
            vintages = simulate(
                seed, world, n_series, n_origins, slopes=(1.0, 0.7), **options
            )
            p_values = diagnostics.revision_efficiency(vintages)["p_value"]
            rows.append([*p_values, _ordinary_p_value(vintages.to_frame())])
        found = pd.DataFrame(rows)
        shares = [found[0].notna().mean(), *((found < 0.05).sum() / found.count())]
        cells = [
            world.__name__,
            n_series,
            n_origins,
            options or "",
            *(f"{s:.1%}" for s in shares),
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
