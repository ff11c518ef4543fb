from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from sktime_stability import StabilityWarning, StableLinearForecaster
from sktime_stability._kernels import pooled, seasons
from tests.data import panel, series


def scaled(y):
    return [s.to_numpy() / np.sqrt((s**2).mean()) for _, s in y["y"].groupby(level=0)]


def window(values, origin, length):
    known = values[max(origin + 1 - length, 0) : origin + 1]
    return np.r_[known[::-1], np.full(length - len(known), known.mean())]


def objective(coef, data, weight, ridge, weights, lags):
    """The documented loss, one term at a time."""
    horizon, length = coef.shape
    errors, changes, counted = [], [], []
    for values in data:
        made = [coef @ window(values, o, length) for o in range(len(values))]
        for origin, forecast in enumerate(made):
            for h in range(horizon):
                if origin + h + 1 < len(values):
                    errors.append((forecast[h] - values[origin + h + 1]) ** 2)
                for lag in lags:
                    if origin >= lag and h + lag < horizon:
                        changes.append((forecast[h] - made[origin - lag][h + lag]) ** 2)
                        counted.append(weights[h])
    prior = 0.8 ** np.arange(length)
    moves = np.mean(np.concatenate([np.diff(values) ** 2 for values in data]))
    pull = ridge * moves * ((coef - prior / prior.sum()) ** 2).sum()
    error = (sum(errors) + pull) / len(errors)
    return (1 - weight) * error + weight * np.average(changes, weights=counted)


@pytest.mark.parametrize(
    ("weight", "ridge", "weights", "n_lagged", "step", "lags"),
    [
        (0.0, 0.0, [1, 1, 1, 1], 1, 1, [1]),
        (0.5, 0.0, [1, 1, 1, 1], 1, 1, [1]),
        (0.8, 5.0, [4, 0, 1, 9], 2, 1, [1, 2]),
        (0.3, 50.0, [1, 3, 1, 1], 5, 2, [2]),
    ],
)
def test_matches_a_generic_optimiser(weight, ridge, weights, n_lagged, step, lags):
    y = panel((11, 2, 7, 1)) - 45
    model = StableLinearForecaster(weight, 3, 1, ridge, weights, n_lagged, step)
    forecast = model.fit(y, fh=[1, 2, 3, 4]).predict()
    data = scaled(y)

    def summing_to_one(free):
        free = free.reshape(4, 2)
        return np.column_stack([free, 1 - free.sum(axis=1)])

    best = minimize(
        lambda b: objective(summing_to_one(b), data, weight, ridge, weights, lags),
        np.zeros(8),
        jac="3-point",
        tol=1e-9,
    )
    found = summing_to_one(best.x)
    np.testing.assert_allclose(model.coef_, found, atol=1e-5)
    for name in ("s0", "s1"):
        own = y.loc[name, "y"].to_numpy()
        expected = found @ window(own, len(own) - 1, 3)
        np.testing.assert_allclose(forecast.loc[name, "y"], expected, atol=1e-4)


def test_sparse_series_do_not_drag_the_others_down():
    rates = np.r_[np.full(200, 0.05), 1000]
    sales = np.random.default_rng(0).poisson(rates[:, None], (201, 60))
    y = pd.DataFrame(sales.ravel(), pd.MultiIndex.from_product(map(range, sales.shape)))
    forecast = StableLinearForecaster().fit(y, fh=[1, 2, 3]).predict()
    np.testing.assert_allclose(forecast.loc[200], 1000, rtol=0.02)


def test_blocks_do_not_change_the_solution(monkeypatch):
    y, model = panel((40, 3, 55)), StableLinearForecaster(0.5, 2, n_lagged_origins=2)
    whole = model.fit(y, fh=[1, 2, 3]).coef_
    monkeypatch.setattr(pooled, "_BLOCK_VALUES", 1)
    pd.testing.assert_frame_equal(model.fit(y, fh=[1, 2, 3]).coef_, whole)


def test_pretraining_pools_with_the_data_of_fit():
    y, fh = panel((30, 25, 20, 35, 28)), [1, 2, 3]
    model = StableLinearForecaster().pretrain(y.loc[["s0", "s1"]], fh=fh)
    model.pretrain(y.loc[["s2", "s3"]]).fit(y.loc["s4"], fh=fh)
    together = StableLinearForecaster().fit(y, fh=fh)
    pd.testing.assert_frame_equal(model.coef_, together.coef_)


@pytest.mark.parametrize(
    "shape",
    [
        [5.0, 20, 10, 45],
        [-8.0, 3, 12, 1, -2],
        [10.0, 12, 9, 11, 15, 20, 0],  # a shop that is shut on Sundays
    ],
)
def test_a_pure_season_is_carried_on(shape):
    sp = len(shape)
    values = np.tile(shape, 8)[: 6 * sp + 2]
    model = StableLinearForecaster(sp=sp).fit(pd.Series(values), fh=range(1, sp + 3))
    np.testing.assert_allclose(
        model.predict(), np.tile(shape, 3)[2 : sp + 4], atol=1e-4
    )


def test_seasonal_indices_match_a_plain_loop():
    sp, rng = 4, np.random.default_rng(0)
    data = [
        rng.uniform(4, 6, n) * np.resize([1.0, 1.2, 0.9, 1.0], n) for n in (30, 9, 17)
    ]
    got = seasons.adjust(np.concatenate(data), np.array([0, 30, 39, 56]), sp, 4)
    np.testing.assert_array_equal(got.values[30:39], data[1])
    np.testing.assert_array_equal(got.factor[1], 1)
    for number, rows in ((0, slice(0, 30)), (2, slice(39, 56))):
        x = data[number]
        t = np.arange(2, len(x) - 2)
        trend = (
            np.array([x[i - 2 : i + 2].sum() + x[i - 1 : i + 3].sum() for i in t]) / 8
        )
        index = [x[t][t % 4 == p].sum() / trend[t % 4 == p].sum() for p in range(4)]
        effect = np.array(index) - np.mean(index)
        left = ((x[t] - trend - effect[t % 4] * trend) ** 2).sum()
        f = (((x[t] - trend) ** 2).sum() - left) / 3 / (left / (len(t) - 4))
        seen, products, squares = x[t] / trend - np.mean(index), 0, 0
        for i, j in permutations(range(len(t)), 2):
            if (i - j) % 4 == 0:
                products += trend[i] * trend[j] * seen[i] * seen[j]
                squares += trend[i] * trend[j] * effect[t[i] % 4] ** 2
        factor = 1 + effect * min(1 - 1 / f, products / squares)
        assert np.ptp(factor) > 0.1
        np.testing.assert_allclose(got.factor[number], np.roll(factor, -len(x)))
        np.testing.assert_allclose(got.values[rows], x / np.resize(factor, len(x)))


def ahead(values, sp):
    y = pd.Series(values, dtype=float)
    return StableLinearForecaster(sp=sp).fit(y, fh=range(1, 13)).predict()


def factors(rows, sp=12):
    starts = np.arange(len(rows) + 1) * len(rows[0])
    return seasons.adjust(np.ravel(rows).astype(float), starts, sp, sp).factor


@pytest.mark.parametrize(("n_zeros", "sp"), [(30, 12), (40, 7)])
def test_seasons_count_from_the_first_sale(n_zeros, sp):
    launch = [0] * n_zeros + [100] * sp
    with pytest.warns(StabilityWarning, match=f"the longest has {sp}"):
        np.testing.assert_allclose(ahead(launch, sp), ahead(launch, 1))
    shape = np.arange(1, sp + 1)
    got = factors([np.r_[np.zeros(n_zeros), np.tile(shape, 3)]], sp)
    np.testing.assert_allclose(got[0], shape / shape.mean())


@pytest.mark.parametrize("n", [30, 36, 48])
@pytest.mark.parametrize(("old", "new"), [(1, 100), (100, 10), (100, 0), (-5, 50)])
def test_a_shift_or_a_retirement_is_no_season(n, old, new):
    rows = np.array([[old] * k + [new] * (n - k) for k in range(1, n)], float)
    got = seasons.adjust(rows.ravel(), np.arange(n) * n, 12, 12)
    np.testing.assert_allclose(got.factor, 1, atol=0.02)
    np.testing.assert_allclose(got.offset, 0, atol=1)


@pytest.mark.parametrize("n", [30, 36, 48])
def test_one_spike_neither_makes_a_season_nor_hides_one(n):
    spikes = 1 + 99 * np.eye(n)
    np.testing.assert_allclose(factors(5 * spikes), 1, atol=0.01)
    season = 1 + 0.3 * np.sin(np.arange(n + 12) * np.pi / 6)
    np.testing.assert_allclose(factors(season[:n] * spikes) - season[n:], 0, atol=0.01)
    np.testing.assert_allclose(ahead(5 * spikes[15], 12), ahead(5 * spikes[15], 1))


@pytest.mark.parametrize("usual", [0, 5])
def test_a_spike_in_every_year_is_a_season(usual):
    year = [usual] * 11 + [500]
    np.testing.assert_allclose(ahead(year * 4, 12), year, atol=0.01)


def test_a_season_too_long_for_every_series_is_reported():
    model = StableLinearForecaster(sp=52)
    with pytest.warns(StabilityWarning, match="takes 130 values.* longest has 120"):
        model.fit(panel((120, 60), index="int"), fh=[1, 2])
    model.fit(panel((130, 60), index="int"), fh=[1, 2])


@pytest.mark.parametrize("weight", [0.999999, 1 - 1e-12])
@pytest.mark.parametrize("n", [7, 10, 30])
def test_a_weight_near_one_copes_with_constant_series(weight, n):
    model = StableLinearForecaster(weight).fit(pd.Series([5.0] * n), fh=range(1, 7))
    np.testing.assert_allclose(model.predict(), 5)


def test_a_system_too_large_is_refused():
    with pytest.raises(ValueError, match="the limit is 100,000,000"):
        StableLinearForecaster(window_length=5000).fit(series(), fh=[1, 2, 3])


@pytest.mark.parametrize("bad", [{"sp": 0}, {"ridge": -1}, {"stability_weight": "x"}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        StableLinearForecaster(**bad)
