"""MAPA against the ETS that it is built of, on the 13 test origins of M3 monthly."""

from statsforecast.models import AutoETS

from benchmarks.backtests import CV, MASE
from sktime_stability import MAPA, StatsForecastPanel, backtest
from sktime_stability.datasets import load_m3
from sktime_stability.performance_metrics import Congruence, MeanAbsoluteScaledChange


def quality(n_series: int = 100, backend: str | None = "loky") -> None:
    """Print both models' scores, and the share of series where MAPA's is lower."""
    models = {
        "ETS": StatsForecastPanel(AutoETS(season_length=12)),
        "MAPA": MAPA(sp=12),
    }
    metrics = {
        "Congruence": Congruence(),
        "Scaled congruence": Congruence(scaled=True, sp=12),
        "MASC": MeanAbsoluteScaledChange(sp=12),
        "MASE": MASE,
    }
    vintages = backtest(models, load_m3(n_series=n_series), CV, backend=backend)
    table, each = vintages.score(metrics), vintages.score(metrics, by="series")
    gaps = each.loc["MAPA"] - each.loc["ETS"]
    table.loc["Change"] = table.loc["MAPA"] / table.loc["ETS"] - 1
    table.loc["Its standard error"] = gaps.sem() / table.loc["ETS"]
    table.loc["Series where MAPA is lower"] = (gaps < 0).mean()
    print(f"{n_series} series, {len(vintages.failures)} failed fits")
    print(table.round(4).to_string())
