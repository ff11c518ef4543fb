"""The network inside stabilizers, and on the sparse series that they are for."""

import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.compose import EnsembleForecaster
from sktime.forecasting.model_evaluation import evaluate
from sktime.split import ExpandingGreedySplitter

from sktime_stability import (
    AutoStabilizer,
    StableNBEATS,
    TrackOrigins,
    Vintages,
    backtest,
)
from sktime_stability._kernels.batches import ScaledWindows
from tests.data import Window, panel

pytest.importorskip("torch")
TINY = {"n_blocks": 1, "n_layers": 1, "width": 8, "window_length": 12, "n_seeds": 1}


class Counted(StableNBEATS):
    ends = []

    def _learn(self, data, starts, *rest, **named):
        Counted.ends.append(int(starts[1]))
        return super()._learn(data, starts, *rest, **named)


def test_a_stabilizers_trial_trains_the_network_twice_and_both_routes_agree():
    members = [("net", Counted(n_steps=3, **TINY)), ("last", Window())]
    model, y = AutoStabilizer(EnsembleForecaster(members), n_origins=5), panel((30, 30))
    cv = ExpandingGreedySplitter(test_size=3, folds=2, step_length=1)
    Counted.ends.clear()
    table = backtest({"m": model}, y, cv, strategy="no-update_params").to_frame()
    assert Counted.ends == [19, 24, 26]
    stock = evaluate(
        model, TrackOrigins(cv), y, strategy="no-update_params", return_data=True
    )
    np.testing.assert_allclose(
        Vintages.from_evaluate(stock, "m").to_frame()["m"], table["m"]
    )


def test_the_median_head_ignores_spikes():
    values = 2 + 20.0 * (np.random.default_rng(0).random(20 * 80) < 0.2)
    y = pd.DataFrame({"y": values}, pd.MultiIndex.from_product([range(20), range(80)]))
    median, mean = (
        StableNBEATS(head, n_steps=300, learning_rate=0.02, **TINY)
        .fit(y, fh=[1, 2, 3, 4])
        .predict()["y"]
        .mean()
        for head in ("median", "gaussian")
    )
    assert median == pytest.approx(2, abs=0.7)
    assert mean > median + 2


def test_the_point_head_forecasts_the_mean_of_lumpy_demand():
    rng = np.random.default_rng(2)
    values = 1.0 * rng.poisson(0.15, 8000) * rng.integers(1, 30, 8000)
    y = pd.DataFrame({"y": values}, pd.MultiIndex.from_product([range(100), range(80)]))
    model = StableNBEATS(n_steps=300, width=16, n_seeds=1).fit(y, fh=range(1, 7))
    assert model.predict()["y"].mean() == pytest.approx(0.15 * 15, rel=0.2)


def test_only_windows_that_hold_a_zero_count_as_sparse():
    values = np.array([3.0, 0, 2, 4, 5, 0, -1, 1, 2])
    windows = ScaledWindows(values, np.array([0, 6, 9]), 3)
    assert np.flatnonzero(windows.has_zero(np.arange(9))).tolist() == [1, 2, 3, 5]
