"""Values computed elsewhere: in R, and in the paper "On Forecast Stability"."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sktime.performance_metrics import forecasting as sk

from sktime_stability import Vintages
from sktime_stability import performance_metrics as pm
from sktime_stability.datasets import load_m3
from sktime_stability.transformations import HorizonInterpolator, VintageInterpolator
from tests.data import KEYS, history_of


def reference_metrics(group, sp):
    if group == "accuracy":
        return {
            "sMAPE": sk.MeanAbsolutePercentageError(symmetric=True),
            "MASE": sk.MeanAbsoluteScaledError(sp=sp),
            "RMSSE": sk.MeanSquaredScaledError(sp=sp, square_root=True),
        }
    options = {
        "direction": group.removesuffix("_initial"),
        "against": "first" if group.endswith("_initial") else "previous",
    }
    return {
        "sMAPC": pm.MeanAbsolutePercentageChange(symmetric=True, **options),
        "MASC": pm.MeanAbsoluteScaledChange(sp=sp, **options),
        "RMSSC": pm.MeanSquaredScaledChange(sp=sp, square_root=True, **options),
    }


def as_vintages(forecasts, series, first_origins):
    rows = [
        (s, first_origins[s] + o, first_origins[s] + o + h + 1, value)
        for (s, o, h), value in np.ndenumerate(np.asarray(forecasts))
    ]
    history = pd.concat([history_of(values, s) for s, values in enumerate(series)])
    return Vintages.from_frame(
        pd.DataFrame(rows, columns=[*KEYS, "m"]), history=history
    )


def test_every_value_computed_in_r(reference):
    stored = json.loads((reference / "stability_a.json").read_text())
    inputs = stored["inputs"]
    origins = [inputs["first_train_length"] - 1] * len(inputs["series"])
    base = as_vintages(inputs["base_forecasts"], inputs["series"], origins)
    checked = 0
    for name, variant in stored["variants"].items():
        vintages = base
        if name != "base":
            kind = VintageInterpolator if "vertical" in name else HorizonInterpolator
            vintages = base.transform(
                kind(inputs["w"], "full" if "full" in name else "partial")
            )
        np.testing.assert_allclose(
            vintages.to_frame()["m"], np.ravel(variant["forecasts"]), rtol=0, atol=1e-9
        )
        for group, expected in variant["overall"].items():
            metrics = reference_metrics(group, inputs["seasonal_period"])
            overall, each = (
                vintages.score(metrics),
                vintages.score(metrics, by="series"),
            )
            for metric, value in expected.items():
                unit = 100 if metric.startswith("sMAP") else 1
                wanted = [value, *variant["per_series"][group][metric]]
                found = unit * np.r_[overall[metric], each[metric]]
                np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-9)
                checked += 1
    assert checked == 5 * 5 * 3


def pooled_regression(series, lags, n_origins, horizon=6):
    """The paper's PR: one least-squares fit to all lag windows, run recursively."""
    forecasts = np.empty((len(series), n_origins, horizon))
    for origin in range(n_origins):
        held_out = horizon + n_origins - 1 - origin
        windows = np.vstack(
            [sliding_window_view(s[:-held_out], lags + 1) for s in series]
        )
        weights = np.linalg.lstsq(windows[:, :-1], windows[:, -1], rcond=None)[0]
        recent = np.array([s[-held_out - lags : -held_out] for s in series])
        for step in range(horizon):
            forecasts[:, origin, step] = recent @ weights
            recent = np.column_stack([recent[:, 1:], forecasts[:, origin, step]])
    first_origins = [len(s) - horizon - n_origins for s in series]
    return as_vintages(forecasts, series, first_origins)


@pytest.fixture(scope="module")
def m3():
    series = {k: g["y"].to_numpy(copy=True) for k, g in load_m3().groupby("unique_id")}
    series["N2786"][83] = -1200  # as in the paper's copy
    return pooled_regression(list(series.values()), lags=15, n_origins=13)


@pytest.fixture(scope="module")
def favorita(reference):
    sales = np.loadtxt(reference / "favorita.csv.gz", delimiter=",")
    return pooled_regression(list(sales), lags=9, n_origins=11)


def scores(vintages, method, weight, metrics):
    return (
        vintages.transform(VintageInterpolator(weight, method)).score(metrics).iloc[0]
    )


@pytest.mark.parametrize(
    ("method", "weight", "published"),
    [
        ("full", 0.0, [12.622, 3.518]),
        ("partial", 0.2, [12.638, 2.880]),
        ("partial", 0.5, [12.712, 2.222]),
        ("full", 0.2, [12.638, 2.858]),
        ("full", 0.5, [12.726, 1.894]),
        ("full", 0.8, [12.972, 0.856]),
    ],
)
def test_published_m3_percentages(m3, method, weight, published):
    metrics = [
        sk.MeanAbsolutePercentageError(symmetric=True),
        pm.MeanAbsolutePercentageChange(symmetric=True),
    ]
    assert (100 * scores(m3, method, weight, metrics)).round(3).tolist() == published


@pytest.mark.parametrize(
    ("data", "sp", "weight", "published"),
    [
        ("m3", 12, 0.0, [0.7552, 0.1901]),
        ("m3", 12, 0.5, [0.7731, 0.1065]),
        ("favorita", 7, 0.0, [0.7737, 0.1666]),
        ("favorita", 7, 0.5, [0.7696, 0.0824]),
        ("favorita", 7, 0.8, [0.7723, 0.0354]),
    ],
)
def test_published_scaled_measures(request, data, sp, weight, published):
    metrics = [sk.MeanAbsoluteScaledError(sp=sp), pm.MeanAbsoluteScaledChange(sp=sp)]
    found = scores(request.getfixturevalue(data), "full", weight, metrics)
    assert found.round(4).tolist() == published
