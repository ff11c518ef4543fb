"""Values computed in R."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sktime_stability import combination as c

METHODS = {
    "SA": c.MeanCombiner,
    "MED": c.MedianCombiner,
    "TA": c.TrimmedMeanCombiner,
    "WA": c.WinsorizedMeanCombiner,
    "BG": c.BatesGrangerCombiner,
    "InvW": c.InverseRankCombiner,
    "NG": c.NewboldGrangerCombiner,
    "OLS": c.OLSCombiner,
    "LAD": c.LADCombiner,
    "CLS": c.ConstrainedLeastSquaresCombiner,
    "EIG1": c.EigenvectorCombiner,
    "EIG2": lambda: c.EigenvectorCombiner(True),
    "EIG3": c.EigenvectorCombiner,
    "EIG4": lambda n_keep: c.EigenvectorCombiner(True, n_keep),
}
FILES = ["electricity", "synthetic"]


def load(reference, name):
    stored = json.loads((reference / f"combinations_{name}.json").read_text())
    inputs = stored["inputs"]
    X = np.array(inputs["train_forecasts"] + inputs["test_forecasts"])
    y = np.array(inputs["train_actual"] + inputs["test_actual"])
    return stored, X, y, len(inputs["train_actual"])


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", [*FILES, "unscaled"])
def test_cases(reference, name):
    stored, X, y, n = load(reference, name.replace("unscaled", "electricity"))
    unit = 1
    if name == "unscaled":
        table = pd.read_csv(reference / "electricity.csv")
        X, y, unit = table[stored["inputs"]["models"]], table["actual"], 1000
    assert {case["method"] for case in stored["cases"]} == set(METHODS)
    for case in stored["cases"]:
        model = METHODS[case["method"]](**case["params"]).fit(X[:n], y[:n])
        close(model.predict(X[n:]) / unit, case["test_forecast"])
        summary = c.combination_summary(model, X[:n], y[:n], X[n:], y[n:])
        close(summary.loc["combined", "test_rmse"] / unit, case["test_rmse"])
        if case["weights"] is None:
            assert not hasattr(model, "weights_")
        else:
            close(model.weights_, case["weights"])
            close(model.intercept_ / unit, case["intercept"] or 0)


@pytest.mark.parametrize(("method", "rmse"), [("SA", 0.7823), ("OLS", 0.6715)])
def test_published_accuracy(reference, method, rmse):
    _, X, y, n = load(reference, "electricity")
    errors = y[n:] - METHODS[method]().fit(X[:n], y[:n]).predict(X[n:])
    assert round(np.sqrt(np.mean(errors**2)), 4) == rmse


@pytest.mark.parametrize("name", FILES)
def test_rolling(reference, name):
    stored, X, y, n = load(reference, name)
    for case in stored["rolling"]:
        result = c.rolling_combination(
            METHODS[case["method"]](), X, y, min_train_size=n
        )
        close(result.forecast[n:], case["test_forecast"])
        close(result.weights[n:], case["weights"])
        close(result.intercept[n:], case["intercept"] or 0)
        close(np.sqrt(((y - result.forecast) ** 2).mean()), case["test_rmse"])


@pytest.mark.parametrize("name", FILES)
def test_dispersion(reference, name):
    stored, X, _, _ = load(reference, name)
    for measure, values in stored["dispersion"].items():
        close(c.member_dispersion(X, measure.lower()), values)
