import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from sktime_stability import StabilityWarning, Vintages
from sktime_stability._kernels import intervals, runs
from sktime_stability._kernels.order_statistics import range_quantiles
from sktime_stability.decisions import next_orders, order_up_to
from tests.data import history_of, table_of
from tests.decisions.slow import Planner, shop, with_bounds, with_total


def test_the_worked_order():
    point = 0.15 * 3370 + 0.85 * 2643
    vintages = Vintages.from_frame(with_bounds(table_of({0: {1: point}}), 488.80))
    (order,) = next_orders(vintages, 0.85).itertuples()
    assert (round(order.forecast), round(order.order)) == (2752, 3259)
    assert order.source == "quantiles"


@pytest.mark.parametrize("n", [257, 2049])
@pytest.mark.parametrize("block", [7, 1 << 15])
def test_quantiles_of_ranges_are_numpys(block, n, monkeypatch):
    monkeypatch.setattr(runs, "BLOCK_ROWS", block)
    rng, levels = np.random.default_rng(0), np.array([0.01, 0.3, 0.5, 0.95])
    values, low = rng.normal(size=n).round(1), rng.integers(0, n, 200)
    high = rng.integers(low + 1, n + 1)
    expected = [
        np.quantile(values[a:b], levels, method="weibull")
        for a, b in zip(low, high, strict=True)
    ]
    np.testing.assert_allclose(
        range_quantiles(values, low, high, levels), expected, atol=1e-12
    )


@pytest.mark.parametrize(
    ("level", "needed", "lead_time", "gaps", "missing"),
    [(0.95, 20, 0, [1], 0), (0.8, 10, 2, [1, 1, 2, 3], 0.03), (0.3, 10, 1, [3], 0)],
)
def test_levels_are_what_a_loop_finds(level, needed, lead_time, gaps, missing):
    table, history = shop(lead_time, gaps=gaps, missing=missing)
    found = order_up_to(Vintages.from_frame(table, history), level, lead_time).loc["m"]
    expected = Planner(table, history).levels(level, lead_time, needed)
    assert found.index.tolist() == list(expected)
    levels, sources = zip(*expected.values(), strict=True)
    np.testing.assert_allclose(found["level"], levels)
    assert found["source"].tolist() == list(sources)
    assert {"normal", "pooled", "own"} <= set(sources)


@pytest.mark.parametrize("has_history", [True, False])
@pytest.mark.parametrize("now", [14, 22, 40])
def test_nothing_after_the_origin_counts(now, has_history):
    def levels(table, history):
        table = table.merge(history, how="left")
        vintages = Vintages.from_frame(table, history if has_history else None)
        return order_up_to(vintages, 0.9, 2)["level"]

    table, history = shop(1)
    before = levels(table, history)
    history.loc[history["ds"] > now, "y"] += np.arange((history["ds"] > now).sum())
    table.loc[table["cutoff"] > now, "m"] *= 3
    after, early = (
        levels(table, history),
        before.index.get_level_values("origin") <= now,
    )
    assert before[early].notna().any()
    pd.testing.assert_series_equal(after[early], before[early])
    assert not np.allclose(after[~early], before[~early])


@pytest.mark.parametrize("correlation", [0, 0.4, 1])
def test_quantiles_add_up_as_normals_do(correlation):
    sd = np.array([3.0, 4.0, 12.0])
    table = with_bounds(table_of({0: {1: 10, 2: 20, 3: 30}}), sd)
    covariance = np.outer(sd, sd) * np.where(np.eye(3), 1, correlation)
    found = order_up_to(Vintages.from_frame(table), 0.95, 2, correlation=correlation)
    assert found["level"].item() == pytest.approx(
        norm.ppf(0.95, 60, covariance.sum() ** 0.5)
    )


def test_quantiles_are_not_summed_unasked():
    table, history = shop(0)
    plain, both = (
        Vintages.from_frame(t, history) for t in (table, with_bounds(table, 5))
    )
    pd.testing.assert_frame_equal(order_up_to(both, 0.9, 1), order_up_to(plain, 0.9, 1))
    pd.testing.assert_frame_equal(
        order_up_to(both, use_quantiles=False), order_up_to(plain)
    )
    with pytest.raises(ValueError, match="pass correlation"):
        order_up_to(Vintages.from_frame(with_bounds(table, 5)), 0.9, 1)
    with pytest.raises(ValueError, match="none are in use"):
        order_up_to(plain, correlation=0.5)


def test_certain_and_all_zero_demand_need_no_safety_stock():
    table, history = shop(0)
    flat = table_of({o: {o + 1: 1} for o in range(30, 60)})
    for name, size in [("none", 0.0), ("same", 4.0)]:
        table = pd.concat([table, flat.assign(unique_id=name, m=size)])
        history = pd.concat([history, history_of([size] * 61, name)])
    levels = order_up_to(Vintages.from_frame(table, history))["level"]["m"]
    assert set(levels["none"]) == {0}
    assert set(levels["same"]) == {4}


def test_without_a_history_the_first_origin_has_no_level():
    table = table_of({0: {1: 10}, 1: {2: 10}}).assign(y=[13.0, 99.0])
    found = order_up_to(Vintages.from_frame(table), 0.9)
    assert found["source"].tolist() == ["none", "normal"]
    np.testing.assert_allclose(found["level"], [np.nan, norm.ppf(0.9, 10, 3)])


def test_totals_are_neither_stocked_nor_pooled():
    table, history = shop(2)
    pd.testing.assert_frame_equal(
        order_up_to(Vintages.from_frame(*with_total(table, history))),
        order_up_to(Vintages.from_frame(table, history)),
    )
    only = Vintages.from_frame(table_of({0: {1: 1}}, "__total"))
    with pytest.raises(ValueError, match="totals are not stocked"):
        order_up_to(only)


def test_the_next_order_tops_up_the_position():
    vintages = Vintages.from_frame(*shop(0, n_series=2))
    level = order_up_to(vintages)["level"]["m"].groupby("unique_id").last()
    position = {"s1": level["s1"] + 5, "other": 1, "s0": level["s0"] - 0.25}
    np.testing.assert_allclose(
        next_orders(vintages, position=position)["order"], [0.25, 0]
    )
    for wrong in (
        {"s0": 1},
        {"s0": 1, "s1": "many"},
        pd.Series({"s0": 1, "s1": np.nan}),
    ):
        with pytest.raises(ValueError, match="no number for series 's1'"):
            next_orders(vintages, position=wrong)
    with pytest.raises(ValueError, match="'s0' more than once"):
        next_orders(vintages, position=pd.Series(1, ["s0", "s0", "s1"]))
    with pytest.raises(TypeError, match="Series or dict"):
        next_orders(vintages, position=[1, 2])


def test_a_missing_next_order_is_named():
    table = table_of({2: {3: 5}, 3: {4: np.nan}})
    with pytest.warns(StabilityWarning, match="'m' has no order for series 'a'"):
        found = next_orders(Vintages.from_frame(table, history_of([4, 5, 6, 5])))
    assert np.isnan(found["order"].item())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"lead_time": 5},
            r"cover 7 steps: a lead time of 5 and a review period of 2.*only 6",
        ),
        ({"review_period": 3}, "Origins are 2 steps apart"),
        ({"review_period": 0}, "review_period must be a whole number"),
        ({"lead_time": -1}, "lead_time must be a whole number"),
        ({"lead_time": 1.5}, "lead_time must be a whole number"),
        ({"service_level": 95}, "service_level must be a number from 0 to 1"),
        ({"service_level": 1}, "service_level must be numbers above 0 and below 1"),
        ({"correlation": 2}, "correlation must be"),
    ],
)
def test_impossible_policies_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        order_up_to(Vintages.from_frame(*shop(0, gaps=[2])), **options)


def test_unusable_forecasts_are_refused():
    table, history = shop(0)
    gapped = table[table["ds"] - table["cutoff"] != 2]
    with pytest.raises(ValueError, match="each step from 1 to 3"):
        order_up_to(Vintages.from_frame(gapped, history), lead_time=2)
    with pytest.raises(ValueError, match="Pass history="):
        order_up_to(Vintages.from_frame(table))
    with pytest.raises(TypeError, match="Pass Vintages, not DataFrame"):
        order_up_to(table)


def test_positions_are_matched_by_the_names_of_their_levels():
    table = pd.DataFrame({"shop": [1, 1, 2, 2], "item": [1, 2, 1, 2]})
    stock = table.assign(stock=[0, 1, 2, 3]).set_index(["item", "shop"])["stock"]
    table = with_bounds(table.assign(cutoff=0, ds=1, m=10.0), 1)
    vintages = Vintages.from_frame(table, id_col=["shop", "item"])
    assert next_orders(vintages, 0.5, position=stock)["order"].tolist() == (
        pytest.approx([10, 9, 8, 7])
    )


def test_safety_stock_ranks_errors_as_intervals_do():
    errors, levels = (
        np.random.default_rng(0).normal(size=30),
        np.array([0.1, 0.5, 0.93]),
    )
    ends = np.array([0, 30])
    np.testing.assert_allclose(
        range_quantiles(errors, ends[:1], ends[1:], levels),
        intervals.error_quantiles(np.sort(errors), ends, levels, "empirical"),
    )
