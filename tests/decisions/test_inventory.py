import numpy as np
import pandas as pd
import pytest

from sktime_stability import StabilityWarning, Vintages
from sktime_stability.decisions import newsvendor, order_up_to, simulate_inventory
from sktime_stability.performance_metrics import InventoryCost
from tests.data import history_of, table_of
from tests.decisions.slow import Planner, shop, with_bounds, with_total


def certain(forecasts, demand):
    """Vintages with no safety stock, given a correlation."""
    return Vintages.from_frame(with_bounds(table_of(forecasts), 0), history_of(demand))


def test_a_run_worked_by_hand():
    # It opens with 20, and orders 8, 12 and 8 after the first three periods.
    vintages = certain(
        {o: {o + 1: 10, o + 2: 10} for o in range(4)}, [0, 8, 15, 9, 4, 11]
    )
    run = simulate_inventory(vintages, 0.9, 1, correlation=0, by="target").loc["m", "a"]
    assert run.index.tolist() == [2, 3, 4, 5]
    assert run["stock_on_hand"].tolist() == [0, 0, 8, 5]
    assert run["lost_sales"].tolist() == [3, 1, 0, 0]
    found = simulate_inventory(vintages, 0.9, 1, correlation=0).loc["m"]
    np.testing.assert_allclose(
        found, [13 / 39, 4 / 39, 0.5, np.var([8, 12, 8]) / 9.75**2]
    )


@pytest.mark.filterwarnings("ignore:Forecasts are missing")
@pytest.mark.parametrize(
    ("lead_time", "gaps", "missing", "warmup"),
    [(0, [1], 0, 0), (3, [1], 0.05, 5), (2, [1, 2, 4], 0.03, 0), (1, [4], 0, 2)],
)
@pytest.mark.parametrize("seed", range(3))
def test_the_simulation_is_what_a_loop_finds(seed, lead_time, gaps, missing, warmup):
    table, history = shop(seed, gaps=gaps, missing=missing)
    vintages, planner = Vintages.from_frame(table, history), Planner(table, history)
    levels = order_up_to(vintages, 0.7, lead_time)["level"]["m"]
    expected = [
        planner.simulate(series, levels[series].to_dict(), lead_time, warmup)
        for series in planner.origins
    ]
    options = {"service_level": 0.7, "lead_time": lead_time, "warmup": warmup}
    found = simulate_inventory(vintages, **options, by="series")
    np.testing.assert_allclose(found, expected, atol=1e-9)
    found = simulate_inventory(vintages, **options).iloc[0, :4]
    np.testing.assert_allclose(found, np.mean(expected, axis=0))


@pytest.mark.parametrize("level", [0.8, 0.95])
@pytest.mark.parametrize("n_series", [1, 200])
def test_the_service_level_is_met_by_own_and_by_pooled_errors(n_series, level):
    n, rng = 4000 // n_series, np.random.default_rng(0)
    size = np.repeat(10 ** rng.uniform(0, 3, n_series), n + 50)
    index = pd.MultiIndex.from_product(
        [range(n_series), range(n + 50)], names=["unique_id", "ds"]
    )
    history = pd.DataFrame({"y": size * rng.gamma(4, 0.25, len(size))}, index)
    table = history.assign(m=0.8 * size).reset_index().query("ds >= 50")
    vintages = Vintages.from_frame(table.assign(cutoff=table["ds"] - 1), history)
    found = simulate_inventory(vintages, level, warmup=1)["service_level"].item()
    assert found == pytest.approx(level, abs=0.015)


def test_perfect_forecasts_hold_nothing_and_lose_nothing():
    demand = np.random.default_rng(0).uniform(0, 1, 40)
    forecasts = {o: {t: demand[t] for t in range(o + 1, o + 4)} for o in range(36)}
    found = simulate_inventory(certain(forecasts, demand), 0.9, 2, correlation=0)
    np.testing.assert_allclose(found.iloc[0, :3], [0, 0, 1], atol=1e-12)


def test_a_longer_review_period_skips_origins():
    table, history = shop(0)
    table = with_bounds(table, 2)
    since = table["cutoff"] - table.groupby("unique_id")["cutoff"].transform("min")
    options = {"lead_time": 1, "correlation": 0, "by": "series"}
    pd.testing.assert_frame_equal(
        simulate_inventory(
            Vintages.from_frame(table, history), review_period=3, **options
        ),
        simulate_inventory(
            Vintages.from_frame(table[since % 3 == 0], history), **options
        ),
    )


def test_demand_beyond_the_horizon_of_a_skipped_stretch_is_lost():
    forecasts = {o: {o + 1: 10, o + 2: 10} for o in (0, 1, 2, 6, 7)}
    with pytest.warns(StabilityWarning, match="At 1 origins.*origin 2,"):
        run = simulate_inventory(
            certain(forecasts, [10] * 9), correlation=0, by="target"
        )
    assert run["lost_sales"].tolist() == [0, 0, 0, 0, 10, 10, 0, 0]


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2020-01", periods=90, freq="M"),
        pd.date_range("2020-01-31", periods=90, freq="ME"),
        pd.date_range("2020-01-01", periods=90, freq="B"),
        pd.date_range("2020-01-05", periods=90, freq="W", tz="Europe/Paris"),
        pd.Index(np.arange(90) * 7),
    ],
    ids=lambda times: str(getattr(times, "freqstr", "integers")),
)
def test_any_calendar_gives_the_same(times):
    table, history = shop(0, gaps=[1, 2])
    dated = Vintages.from_frame(
        table.assign(ds=times[table["ds"]], cutoff=times[table["cutoff"]]),
        history.assign(ds=times[history["ds"]]),
    )
    pd.testing.assert_frame_equal(
        simulate_inventory(dated, 0.8, 2, by="series"),
        simulate_inventory(Vintages.from_frame(table, history), 0.8, 2, by="series"),
    )


def test_a_model_cannot_win_by_skipping():
    table, history = shop(0)
    table["gaps"], table["none"] = table["m"].where(table["cutoff"] % 5 > 0), np.nan
    with pytest.warns(StabilityWarning, match="Forecasts are missing"):
        found = simulate_inventory(Vintages.from_frame(table, history), 0.8, 1)
    assert found["n_missing"].tolist() == [0, table["gaps"].isna().sum(), len(table)]
    assert found.iloc[0, :4].tolist() == found.iloc[1, :4].tolist()
    assert found.iloc[2, :4].isna().all()


def test_models_with_and_without_quantiles_face_the_same_periods():
    table, history = shop(0)
    table = with_bounds(table.assign(plain=table["m"]), 1).merge(history, how="left")
    run = simulate_inventory(Vintages.from_frame(table), by="target")
    pd.testing.assert_series_equal(run["demand"]["m"], run["demand"]["plain"])


def test_series_without_demand_are_counted():
    forecasts = table_of({o: {o + 1: 0} for o in range(3, 9)})
    table = pd.concat([forecasts, forecasts.assign(unique_id="b", m=2.0)])
    history = pd.concat([history_of([0.0] * 10, name) for name in "ab"])
    with pytest.warns(StabilityWarning, match="up to 1 series that hold stock"):
        found = simulate_inventory(Vintages.from_frame(table, history))
    assert found.loc["m"].tolist() == [0, 0, 1, 0, 1]


def test_a_series_with_too_short_a_horizon_is_named():
    table, history = shop(0)
    table = table[(table["unique_id"] != "s3") | (table["ds"] == table["cutoff"] + 1)]
    with pytest.warns(StabilityWarning, match="Series 's3' is left out"):
        found = simulate_inventory(Vintages.from_frame(table, history), lead_time=2)
    assert found["n_left_out"].item() == 1
    assert found.notna().all(axis=None)


def test_returns_are_no_demand_and_unknown_demand_does_not_count():
    vintages = certain({o: {o + 1: 5} for o in range(3)}, [0, -3, np.nan, 7])
    run = simulate_inventory(vintages, by="target").loc["m", "a"]
    assert run.T.to_dict("list") == {1: [0, 5, 0], 3: [7, 0, 2]}


def test_totals_are_not_stocked():
    table, history = shop(1)
    pd.testing.assert_frame_equal(
        simulate_inventory(
            Vintages.from_frame(*with_total(table, history)), by="series"
        ),
        simulate_inventory(Vintages.from_frame(table, history), by="series"),
    )


def test_runs_with_nothing_to_count_are_refused():
    live = with_bounds(table_of({1: {2: 5}}), 1)
    with pytest.raises(ValueError, match="This needs actuals"):
        simulate_inventory(Vintages.from_frame(live))
    with pytest.raises(
        ValueError, match="No order arrives in a period that has an actual"
    ):
        simulate_inventory(Vintages.from_frame(live, history_of([1, 2])))
    with pytest.raises(ValueError, match="warmup=99 leaves none"):
        simulate_inventory(Vintages.from_frame(*shop(0)), warmup=99)
    with pytest.raises(ValueError, match="by must be one of"):
        simulate_inventory(Vintages.from_frame(*shop(0)), by="horizon")


def test_a_stray_origin_is_refused_before_memory_is_taken():
    table = table_of({o: {o + 1: 5} for o in (0, 1, 2, 10**12)}).assign(y=4.0)
    with pytest.raises(ValueError, match="The origins span"):
        simulate_inventory(Vintages.from_frame(table), review_period=1)


def without_zero_rows(demand):
    """Item a has that demand, and only b has a row for every period."""
    table = table_of({o: {o + 1: 4.0} for o in range(1, 6)})
    table = pd.concat([table, table.assign(unique_id="b")])
    sales = pd.concat(
        [history_of(demand), history_of([0] + [5] * 5).assign(unique_id="b")]
    )
    return table, sales[(sales["y"] != 0) | (sales["unique_id"] == "b")]


@pytest.mark.parametrize(
    "decide",
    [
        simulate_inventory,
        order_up_to,
        lambda vintages: newsvendor(vintages, 10, 4),
        lambda vintages: vintages.score(InventoryCost()),
    ],
)
@pytest.mark.parametrize("demand", [[3, 5, 4, 0, 6, 2], [3, 5, 4, 0, 0, 0]])
def test_periods_without_a_row_are_refused(demand, decide):
    vintages = Vintages.from_frame(*without_zero_rows(demand))
    with pytest.raises(ValueError, match=r"no row for series 'a'.*target 3.*0.*NaN"):
        decide(vintages)


def test_periods_that_are_stated_unknown_or_still_to_come_need_no_zero():
    table, sales = without_zero_rows([3, 5, 4, np.nan, 6, 2])
    run = simulate_inventory(Vintages.from_frame(table, sales), by="target")
    assert run.loc["m", "a"]["demand"].to_dict() == {2: 4, 4: 6, 5: 2}
    table = table.assign(y=np.where(table["ds"] == 3, 0, np.nan))
    run = simulate_inventory(Vintages.from_frame(table, sales.dropna()), by="target")
    assert run.loc["m", "a"]["demand"].to_dict() == {2: 4, 3: 0, 4: 6, 5: 2}
