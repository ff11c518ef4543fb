"""What stable forecasts are worth in stock and profit, and how quick the simulations are."""

import numpy as np
from sktime.split import ExpandingGreedySplitter
from statsforecast.models import AutoETS

from sktime_stability import MAPA, StatsForecastPanel, Vintages, backtest
from sktime_stability.datasets import load_m3

N_SERIES, N_ORIGINS = 50, 30


def m3_forecasts() -> Vintages:
    """ETS and MAPA on a seeded sample of M3 monthly, refitted at every origin."""
    y = load_m3()
    ids = np.random.default_rng(0).choice(y.index.levels[0], N_SERIES, replace=False)
    models = {
        "ETS": StatsForecastPanel(AutoETS(season_length=12)),
        "MAPA": MAPA(sp=12),
    }
    cv = ExpandingGreedySplitter(test_size=6, folds=N_ORIGINS, step_length=1)
    return backtest(models, y[y.index.isin(ids, level=0)], cv)
