"""Rolling fits and automatic choice never look ahead."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

from sktime_stability import StabilityWarning
from sktime_stability import combination as c
from tests.combination.data import sample


@pytest.mark.parametrize("horizon", [1, 2, 6])
@pytest.mark.parametrize("refit_every", [1, 4])
def test_an_actual_reaches_only_later_origins(horizon, refit_every):
    X, y = sample()
    options = {"min_train_size": 10, "horizon": horizon, "refit_every": refit_every}
    before, after = (
        c.rolling_combination(c.OLSCombiner(), X, actual, **options).forecast
        for actual in (y, y + 100 * (np.arange(len(y)) >= 29))
    )
    assert before.first_valid_index() == 9 + horizon
    assert_array_equal(before[: 29 + horizon], after[: 29 + horizon])
    assert before[29 + horizon] != after[29 + horizon]


@pytest.mark.parametrize("window", [None, 5])
@pytest.mark.parametrize(
    "clock",
    [
        pd.RangeIndex(40),
        pd.period_range("2020-01", periods=40, freq="M"),
        pd.date_range("2020-01-01", periods=40, tz="Europe/Paris"),
    ],
)
def test_shuffled_rows_of_many_horizons(window, clock):
    rng = np.random.default_rng(0)
    X, y = sample(rows=150)
    origin = rng.integers(0, 30, 150)
    target = origin + rng.integers(1, 7, 150)
    y[::11] = np.nan
    revisions = rng.normal(size=X.shape)
    table = pd.DataFrame(X, rng.permutation(150), list("abcd"))
    result = c.rolling_combination(
        c.StabilityAwareCombiner(),
        table,
        y,
        min_train_size=8,
        origin=pd.Series(clock[origin]),
        target=clock[target],
        window=window,
        revisions=revisions,
    )
    slow = np.full(150, np.nan)
    for i in range(150):
        known = (target <= origin[i]) & ~np.isnan(y)
        if window:
            known &= np.isin(target, np.unique(target[known])[-window:])
        if known.sum() >= 8:
            model = c.StabilityAwareCombiner().fit(X[known], y[known], revisions[known])
            slow[i] = model.predict(X[[i]])[0]
    assert_allclose(result.forecast, slow)
    assert_allclose((result.weights * table).sum(axis=1, skipna=False), slow)


def test_rolling_takes_any_regressor():
    X, y = sample()
    result = c.rolling_combination(Ridge(), X, y, min_train_size=60)
    assert_allclose(result.weights.iloc[-1], Ridge().fit(X[:60], y[:60]).coef_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "at least 1"),
        ({"horizon": [1, 2]}, "one for each"),
        ({"horizon": 3}, "no origin has more than 0"),
        ({"origin": [0, 1, 2]}, "both origin and target"),
        ({"origin": [0, 1, 2], "target": [1, 1, 3]}, "row 1 has origin 1"),
        ({"origin": [0, 1, np.nan], "target": [1, 2, 3]}, "row 2"),
        ({"origin": list("012"), "target": list("123")}, "Convert text"),
        (
            {"origin": [0, 1, 2], "target": pd.date_range("2020", periods=3)},
            "both dates",
        ),
    ],
)
def test_bad_times(options, message):
    with pytest.raises(ValueError, match=message):
        c.rolling_combination(
            c.MeanCombiner(), *sample(rows=3), min_train_size=1, **options
        )


@pytest.mark.parametrize("gap", [0, 5])
def test_auto_scores_later_blocks(gap):
    X, y = sample(rows=60)
    candidates = [c.MeanCombiner(), c.OLSCombiner(), Ridge(100)]
    auto = c.AutoCombiner(candidates, "mae", gap=gap).fit(X, y)
    assert not hasattr(candidates[1], "weights_")
    slow = []
    for model in candidates:
        blocks = [
            model.fit(X[: i - gap], y[: i - gap]).predict(X[i : i + 10])
            for i in (30, 40, 50)
        ]
        slow.append(np.abs(np.concatenate(blocks) - y[30:]).mean())
    assert_allclose(auto.scores_, slow)
    assert_allclose(auto.predict(X), candidates[np.argmin(slow)].fit(X, y).predict(X))


def test_auto_has_weights_only_when_its_choice_has():
    auto = c.AutoCombiner([c.MeanCombiner(), c.MedianCombiner()])
    y = np.arange(10.0)
    assert_allclose(auto.fit(np.c_[y - 1, y, y + 1], y).weights_, 1 / 3)
    auto.fit(np.c_[y - 1, y, y + 9], y)
    assert not hasattr(auto, "weights_")
    assert not hasattr(auto, "intercept_")


@pytest.mark.parametrize("size", [1e5, 1e193])
def test_auto_passes_over_an_exploding_member(size):
    X, y = sample()
    wide = np.c_[X, size * np.random.default_rng(1).normal(size=len(y))]
    with_it, without = (c.AutoCombiner().fit(table, y) for table in (wide, X))
    assert with_it.scores_.min() < 1.1 * without.scores_.min()


def test_auto_with_too_few_rows_warns():
    with pytest.warns(StabilityWarning, match="MeanCombiner"):
        c.AutoCombiner(gap=4).fit(*sample(rows=5))


def test_coefficients_behind_a_link_are_not_weights():
    from sklearn.linear_model import PoissonRegressor

    from sktime_stability.combination import ShrinkageCombiner

    X = np.random.default_rng(0).uniform(5, 15, (40, 2))
    with pytest.raises(ValueError, match="no weights to shrink"):
        ShrinkageCombiner(PoissonRegressor()).fit(X, X.mean(axis=1))
