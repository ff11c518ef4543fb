"""What AutoStabilizer does on the 13 test origins of M3 monthly."""

import pandas as pd
from sklearn.linear_model import LinearRegression
from sktime.forecasting.compose import make_reduction
from statsforecast.models import AutoETS, Theta

from benchmarks.backtests import CV, MASE
from sktime_stability import AutoStabilizer, StatsForecastPanel, backtest
from sktime_stability.datasets import load_m3
from sktime_stability.performance_metrics import MeanAbsoluteScaledChange


def quality() -> None:
    """Print each model's change in MASE and MASC, with a budget of 1%."""
    models = {
        "Theta": StatsForecastPanel(Theta(season_length=12)),
        "ETS(A,Ad,A)": StatsForecastPanel(
            AutoETS(season_length=12, model="AAA", damped=True)
        ),
        "Pooled regression": make_reduction(
            LinearRegression(fit_intercept=False), window_length=15, pooling="global"
        ),
    }
    calm = {
        f"calm {name}": AutoStabilizer(model, 0.01, sp=12)
        for name, model in models.items()
    }
    vintages = backtest(models | calm, load_m3(), CV, backend="loky")
    metrics = {"MASE": MASE, "MASC": MeanAbsoluteScaledChange(sp=12)}
    scores, each = vintages.score(metrics), vintages.score(metrics, by="series")["MASE"]
    table = pd.DataFrame(
        {
            name: {
                **scores.loc[name, ["MASE", "MASC"]],
                "MASE lost": scores["MASE"][f"calm {name}"] / scores["MASE"][name] - 1,
                "MASC removed": 1
                - scores["MASC"][f"calm {name}"] / scores["MASC"][name],
                "Series that lose over 5%": (
                    each[f"calm {name}"] > 1.05 * each[name]
                ).mean(),
            }
            for name in models
        }
    ).T
    table.loc["Mean"] = table.mean()
    print(table.round(4).to_string())
