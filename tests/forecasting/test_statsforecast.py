import numpy as np
import pandas as pd
import pytest
from sktime.split import ExpandingGreedySplitter

from sktime_stability import StabilityWarning, StatsForecastPanel, Vintages, backtest
from tests.data import exogenous, hierarchy, panel, series

statsforecast = pytest.importorskip("statsforecast")
models = pytest.importorskip("statsforecast.models")

CV = ExpandingGreedySplitter(test_size=3, folds=5, step_length=1)
Y = panel((30, 36, 33), index="date", ends=["2023-12-01", "2022-05-01", "2023-12-01"])


def engine(model):
    return statsforecast.StatsForecast([model], freq="MS")


@pytest.mark.parametrize("refit_every", [1, 2])
def test_a_backtest_is_statsforecasts_cross_validation(refit_every):
    model = models.AutoETS(model="ANN", alias="m")
    table = engine(model).cross_validation(
        df=Y.reset_index(), h=3, n_windows=5, refit=refit_every == 1 or refit_every
    )
    found = backtest({"m": StatsForecastPanel(model)}, Y, CV, refit_every=refit_every)
    pd.testing.assert_frame_equal(
        found.to_frame(), Vintages.from_frame(table).to_frame(), rtol=1e-9
    )


def test_intervals_and_exogenous_data_are_statsforecasts():
    model, X = models.ARIMA((1, 0, 0), alias="m"), exogenous(Y)
    ahead = Y.groupby(level=0).tail(3).index
    fitted = StatsForecastPanel(model).fit(Y.drop(ahead), X.drop(ahead))
    expected = (
        engine(model)
        .forecast(
            df=Y.join(X).drop(ahead).reset_index(),
            h=3,
            X_df=X.loc[ahead].reset_index(),
            level=[57, 95],
        )
        .set_index(["unique_id", "ds"])
    )
    found = fitted.predict_interval([1, 2, 3], X.loc[ahead], coverage=[0.95, 0.57])
    np.testing.assert_allclose(
        found, expected[["m-lo-95", "m-hi-95", "m-lo-57", "m-hi-57"]]
    )
    assert found.index.equals(expected.index)
    median = fitted.predict_quantiles([1, 2, 3], X.loc[ahead], alpha=[0.5])
    np.testing.assert_allclose(median.iloc[:, 0], expected["m"])
    with pytest.raises(ValueError, match="X has no value for series 's2'"):
        fitted.predict([1, 2, 3], X.loc[ahead[:-1]])


@pytest.mark.parametrize(
    "y", [series(), series(index="date"), series(index="int"), hierarchy()]
)
def test_steps_with_gaps_land_on_sktimes_dates(y):
    from sktime.forecasting.naive import NaiveForecaster

    found = StatsForecastPanel(models.RandomWalkWithDrift()).fit(y).predict([2, 5])
    expected = NaiveForecaster("drift").fit(y).predict([2, 5])
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("model", [models.Naive(), models.WindowAverage(1)], ids=str)
def test_update_uses_the_new_data(model):
    y = series()
    fitted = StatsForecastPanel(model).fit(y[:-2]).update(y[-2:], update_params=False)
    assert fitted.predict(1).tolist() == [y.iloc[-1]]


def test_a_series_that_fails_is_named_and_the_rest_kept():
    y, model = panel((30, 9, 30, 30)), StatsForecastPanel(models.AutoETS(model="AAN"))
    with pytest.warns(StabilityWarning, match="1 of 4 series.*cannot fit series 's1'"):
        table = (
            backtest({"m": model}, y, CV).to_frame().set_index("unique_id").drop("s1")
        )
    expected = (
        backtest({"m": model}, y.drop("s1"), CV).to_frame().set_index("unique_id")
    )
    pd.testing.assert_frame_equal(table, expected)


def test_a_class_is_refused():
    with pytest.raises(TypeError, match="must be a statsforecast model"):
        StatsForecastPanel(models.Naive)


@pytest.mark.parametrize("index", ["period", "int"])
def test_gaps_in_the_dates_are_refused(index):
    y = panel(index=index)
    with pytest.raises(ValueError, match="skips a period after series 's1'"):
        StatsForecastPanel(models.Naive()).fit(y.drop(y.index[30]))


def test_an_update_with_older_data_goes_back():
    y = series(index="int")
    fitted = (
        StatsForecastPanel(models.Naive())
        .fit(y)
        .update(y.iloc[:10], update_params=False)
    )
    assert fitted.predict(1).to_dict() == {80: y[79]}


@pytest.mark.parametrize(
    "model",
    [models.AutoCES(), models.MSTL(4, trend_forecaster=models.RandomWalkWithDrift())],
    ids=str,
)
def test_a_model_that_cannot_run_forward_soundly_is_fitted_again(model):
    y = pd.Series(10 + np.random.default_rng(0).random(32))
    fitted = StatsForecastPanel(model).fit(y[:-2]).update(y[-2:], update_params=False)
    expected = model.forecast(y.to_numpy(), h=2)["mean"]
    np.testing.assert_allclose(fitted.predict([1, 2]), expected)


@pytest.mark.parametrize(
    "model",
    [
        models.MSTL(4, trend_forecaster=models.ARIMA((1, 0, 0))),
        models.AutoMFLES(test_size=2, config={"max_rounds": [5]}),
    ],
    ids=str,
)
def test_exogenous_data_reaches_a_model_that_does_not_declare_it(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"price": rng.random(42)})
    y = (20 + 5 * X["price"] + rng.random(42) / 10)[:40]
    found = StatsForecastPanel(model).fit(y, X[:40]).predict([1, 2], X[40:])
    past, future = np.split(X.to_numpy(), [40])
    expected = model.forecast(y.to_numpy(), h=2, X=past, X_future=future)["mean"]
    np.testing.assert_allclose(found, expected)


def test_mstl_has_intervals_only_if_its_trend_model_has():
    def has_intervals(trend):
        model = StatsForecastPanel(models.MSTL(4, trend_forecaster=trend))
        return model.get_tag("capability:pred_int")

    assert has_intervals(models.Naive())
    assert not has_intervals(models.WindowAverage(2))


def test_conformal_intervals_for_another_horizon_are_refused():
    conformal = statsforecast.utils.ConformalIntervals(h=3)
    model = models.WindowAverage(2, prediction_intervals=conformal)
    fitted, y = StatsForecastPanel(model).fit(series()), series().to_numpy()
    expected = model.forecast(y, h=3, level=[90])["lo-90"]
    np.testing.assert_allclose(fitted.predict_interval([1, 2, 3]).iloc[:, 0], expected)
    with pytest.raises(ValueError, match="are for 3 steps, but fh reaches 2"):
        fitted.predict_interval([1, 2])
