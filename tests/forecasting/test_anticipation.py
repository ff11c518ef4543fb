"""AutoStabilizer on panels whose model lags behind a trend, so that revisions can be foreseen."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.model_evaluation import evaluate
from sktime.performance_metrics.forecasting import MeanAbsoluteScaledError
from sktime.split import ExpandingGreedySplitter, SlidingWindowSplitter
from sktime.transformations.hierarchical.aggregate import Aggregator

from sktime_stability import AutoStabilizer, TrackOrigins, Vintages, backtest
from sktime_stability.performance_metrics import MeanAbsoluteScaledChange
from tests.data import Window

FH = [1, 2, 3, 4]
CV = ExpandingGreedySplitter(test_size=4, folds=4, step_length=1)
METRICS = {"error": MeanAbsoluteScaledError(), "change": MeanAbsoluteScaledChange()}
MODEL = Window(3)


def trending(n_series=24, n=50, start=100.0, slopes=(-1, 1), times=None, seed=0):
    rng = np.random.default_rng(seed)
    slope = rng.uniform(*slopes, (n_series, 1))
    values = start + slope * np.arange(n) + rng.normal(size=(n_series, n)) / 2
    ids = [f"s{i:02}" for i in range(n_series)]
    times = range(n) if times is None else times
    index = pd.MultiIndex.from_product([ids, times], names=["unique_id", "ds"])
    return pd.DataFrame({"y": values.ravel()}, index)


def until(y, end):
    return y[y.index.get_level_values(-1) < end]


def auto(**settings):
    return AutoStabilizer(MODEL, n_origins=6, **settings)


def test_it_is_far_calmer_on_later_origins_within_the_budget():
    models = {"raw": MODEL, "plain": auto(anticipate=False), "ahead": auto()}
    cv = ExpandingGreedySplitter(test_size=4, folds=8, step_length=1)
    scores = backtest(models, trending(), cv).score(METRICS)
    assert scores.loc["ahead", "error"] < 1.01 * scores.loc["raw", "error"]
    assert scores.loc["ahead", "change"] < 0.3 * scores.loc["plain", "change"]


def test_the_weight_and_band_that_it_shows_keep_the_budget_alone():
    ahead, plain = (auto(anticipate=a).fit(trending(), fh=FH) for a in (True, False))
    assert (ahead.weight_, ahead.dead_band_) == (plain.weight_, plain.dead_band_)
    assert plain.anticipation_ is None
    assert ahead.anticipation_.extra_band > 0
    gains = [m.report_.loc["stability_gain", "measured"] for m in (ahead, plain)]
    assert gains[0] > gains[1] + 0.3


@pytest.mark.parametrize("case", ["few series", "random walks"])
def test_it_is_not_used_without_good_reason(case):
    y = trending(19) if case == "few series" else trending(200, slopes=(0, 0))
    if case == "random walks":
        y = (y - 100).groupby(level=0).cumsum() + 100
    assert AutoStabilizer(Window(1)).fit(y, fh=FH).anticipation_ is None


def lumpy_or_seasonal(kind):
    rng, y = np.random.default_rng(0), trending(40, 104)
    if kind == "lumpy":
        values = (rng.random((40, 104)) < 0.3) * rng.lognormal(2, 1, (40, 104)).round()
    else:
        season = 1 + 0.5 * np.sin(np.arange(104) * 2 * np.pi / 52)
        values = rng.poisson(rng.lognormal(3, 0.5, (40, 1)) * season)
    return y.assign(y=values.ravel().astype(float))


@pytest.mark.parametrize("kind", ["lumpy", "shared season"])
def test_what_all_series_share_neither_biases_it_nor_breaks_the_budget(kind):
    cv = ExpandingGreedySplitter(test_size=6, folds=13, step_length=1)
    models = {"raw": Window(4), "auto": AutoStabilizer(Window(4))}
    vintages = backtest(models, lumpy_or_seasonal(kind), cv)
    error, table = vintages.score(METRICS)["error"], vintages.to_frame()
    assert error["auto"] < 1.03 * error["raw"]
    assert table["auto"].sum() == pytest.approx(table["raw"].sum(), rel=0.1)


@pytest.mark.parametrize(("most_bias", "is_used"), [(None, False), (1.0, True)])
def test_it_is_not_used_where_it_would_raise_the_total(most_bias, is_used, monkeypatch):
    if most_bias:
        monkeypatch.setattr(
            "sktime_stability.transformations._tuner.MOST_BIAS", most_bias
        )
    rng, y = np.random.default_rng(0), trending(300, 104)
    y["y"] = (rng.random(len(y)) < 0.03) * rng.lognormal(2, 1, len(y)).round()
    model = AutoStabilizer(Window(4)).fit(y, fh=range(1, 7))
    assert (model.anticipation_ is not None) == is_used


def test_anticipate_must_be_true_or_false():
    with pytest.raises(ValueError, match="anticipate must be True or False"):
        auto(anticipate="no")


def with_totals(y):
    shops = {"north": y.iloc[: len(y) // 2], "south": y.iloc[len(y) // 2 :]}
    return Aggregator().fit_transform(pd.concat(shops, names=["shop"]))


MONTHS = pd.period_range("2020-01", periods=50, freq="M")
CASES = {
    "refit": (trending(), CV, "refit"),
    "update": (trending(), CV, "update"),
    "no-update_params": (trending(), CV, "no-update_params"),
    "months": (trending(times=MONTHS), CV, "refit"),
    "dates": (trending(times=MONTHS.to_timestamp()), CV, "refit"),
    "step 2": (trending(), CV.clone().set_params(step_length=2), "refit"),
    "sliding": (trending(), SlidingWindowSplitter(FH, 44), "refit"),
    "unequal": (trending().iloc[30:], CV, "refit"),
    "totals": (with_totals(trending()), CV, "refit"),
}


@pytest.mark.parametrize("case", CASES)
def test_evaluate_and_backtest_agree(case):
    y, cv, strategy = CASES[case]
    result = evaluate(
        auto(sp=4),
        TrackOrigins(cv),
        y,
        strategy=strategy,
        return_data=True,
        error_score="raise",
    )
    expected = Vintages.from_evaluate(result).to_frame().iloc[:, -1]
    table = backtest(
        {"auto": auto(sp=4), "raw": MODEL}, y, cv, strategy=strategy
    ).to_frame()
    np.testing.assert_allclose(table["auto"], expected, atol=1e-9)
    first = table[table["cutoff"] == table["cutoff"].min()]
    assert (first["auto"] - first["raw"]).abs().max() > 0.5


def test_the_first_forecast_is_moved_the_way_that_the_model_later_goes():
    y = trending()
    table = backtest({"auto": auto(), "raw": MODEL}, y, CV).to_frame()
    dates = table[table["ds"] == table["cutoff"].min() + 4].groupby("unique_id")
    first, last = dates.first(), dates.last()
    assert (
        np.corrcoef(first["auto"] - first["raw"], last["raw"] - first["raw"])[0, 1]
        > 0.85
    )


def test_a_fresh_fit_follows_on_from_the_forecast_of_the_origin_before():
    y = trending()
    old, new = (auto().fit(until(y, end), fh=FH).predict() for end in (49, 50))
    raw_old, raw_new = (
        MODEL.clone().fit(until(y, end), fh=FH).predict() for end in (49, 50)
    )
    assert (new - old).abs().mean().item() < 0.4 * (
        raw_new - raw_old
    ).abs().mean().item()


def test_nothing_after_the_origin_is_used():
    y = trending()
    changed = pd.concat([until(y, 45), y[y.index.get_level_values(-1) >= 45] * 3])
    before, after = (
        backtest({"m": auto()}, d.sort_index(), CV).to_frame() for d in (y, changed)
    )
    early = before["cutoff"] < 45
    assert before["m"][early].tolist() == after["m"][early].tolist()


def test_falling_demand_stops_at_zero_and_a_dead_item_stays_there():
    y = trending(60, start=36.0).clip(lower=0)
    table = backtest({"auto": auto(), "raw": MODEL}, y, CV).to_frame()
    first = table[table["cutoff"] == table["cutoff"].min()]
    assert not np.signbit(table["auto"]).any()
    assert ((first["auto"] == 0) & (first["raw"] > 0)).any()
    assert (first["auto"][first["raw"] == 0] == 0).all()


@pytest.mark.parametrize("who", ["the data", "the model"])
def test_totals_still_add_up(who):
    y = with_totals(trending())
    model = auto()
    if who == "the model":
        y = y.drop("__total", level=1)
        model.set_params(forecaster=MODEL * Aggregator())
    forecast = model.fit(y, fh=FH).predict()["y"]
    assert model.anticipation_ is not None
    items = forecast.drop("__total", level=1).groupby("ds").sum()
    np.testing.assert_allclose(forecast.loc["__total", "__total"], items)


def test_quantiles_move_with_the_point():
    model = auto().fit(trending(), fh=FH)
    quantiles = model.predict_quantiles(alpha=[0.1, 0.5, 0.9])
    np.testing.assert_allclose(quantiles.iloc[:, 1], model.predict()["y"])
    assert (np.diff(quantiles, axis=1) >= 0).all()


def test_it_fades_out_when_it_stops_helping_and_survives_saving():
    y = trending(n=75)
    late = y.index.get_level_values(-1) >= 40
    y.loc[late, "y"] = y.xs(39, level=1)["y"].reindex(y.index[late], level=0)
    model, bands = auto().fit(until(y, 40), fh=FH), []
    for end in range(41, 76):
        model.predict()
        model = pickle.loads(pickle.dumps(model)).update(until(y, end))
        bands.append(
            0 if model.anticipation_ is None else model.anticipation_.extra_band
        )
    assert bands[0] > 0
    assert bands[-1] == 0
