import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from scipy.stats.mstats import hdquantiles
from sktime.forecasting.dummy import ForecastKnownValues
from sktime.forecasting.naive import NaiveForecaster
from sktime.performance_metrics.forecasting.probabilistic import EmpiricalCoverage
from sktime.split import ExpandingGreedySplitter

from sktime_stability import BacktestIntervals, backtest
from tests.data import Spy, Window, panel, series


def around_2752(errors, fh=(1,), **settings):
    """Fitted to a model that always forecasts 2752, and has made these errors."""
    y = pd.Series([2752.0, *(2752 + np.array(errors, float))])
    model = ForecastKnownValues(pd.Series(2752.0, range(100)))
    return BacktestIntervals(model, n_origins=len(errors), **settings).fit(
        y, fh=list(fh)
    )


def test_the_worked_numbers():
    normal = around_2752([466.51, -466.51] * 3, method="normal")
    assert normal.predict_interval(coverage=0.8).round().values.tolist() == [
        [2154, 3350]
    ]
    # Of nine errors, the least and the greatest are the 10% and 90% quantiles.
    empirical = around_2752([5, -450, 100, 582, -30, 0, 7, -200, 300])
    assert empirical.predict_interval(coverage=0.8).round().values.tolist() == [
        [2302, 3334]
    ]
    ses = around_2752([466.51, -466.51] * 3, (1, 2, 3), method="ses", smoothing=0.15)
    sd = 466.51 * np.sqrt([1, 1.0225, 1.045])
    np.testing.assert_allclose(
        ses.predict_quantiles(alpha=0.85).iloc[:, 0], 2752 + sd * norm.ppf(0.85)
    )


def slow_errors(values, step, n_origins, reach):
    """The last value's errors, and the scale at each origin."""
    origins = range(len(values) - reach - n_origins, len(values) - step)
    return np.array(
        [
            (values[o + step] - values[o], np.abs(np.diff(values[: o + 1])).mean())
            for o in origins
        ]
    ).T


METHODS = {
    "empirical": lambda e, a: np.quantile(e, a, method="weibull"),
    "bootstrap": lambda e, a: hdquantiles(e, a).data,
    "normal": lambda e, a: np.sqrt(np.mean(e**2)) * norm.ppf(a),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("min_errors", [10, 40])
def test_quantiles_match_a_plain_loop(method, min_errors):
    y, alpha = panel((30, 25, 28)), [0.1, 0.35, 0.9]
    y.loc["s1"] = y.loc[["s1"]] * 1000
    model = BacktestIntervals(Window(), method, n_origins=10, min_errors=min_errors)
    result = model.fit(y, fh=[1, 2, 3]).predict_quantiles(alpha=alpha)
    values = {name: own["y"].to_numpy() for name, own in y.groupby(level=0)}
    for step in (1, 2, 3):
        past = {name: slow_errors(own, step, 10, 3) for name, own in values.items()}
        pooled = np.concatenate([error / scale for error, scale in past.values()])
        for name, own in values.items():
            errors = (
                past[name][0]
                if min_errors == 10
                else pooled * np.abs(np.diff(own)).mean()
            )
            np.testing.assert_allclose(
                result.loc[name].iloc[step - 1],
                own[-1] + METHODS[method](errors, alpha),
            )


@pytest.mark.parametrize("method", [*METHODS, "ses"])
def test_random_walks_are_covered_at_each_step(method):
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(400, 40)).cumsum(axis=1) * 10.0 ** rng.integers(
        -2, 5, (400, 1)
    )
    y = pd.DataFrame(
        {"y": walks.ravel()}, pd.MultiIndex.from_product([range(400), range(40)])
    )
    cv = ExpandingGreedySplitter(test_size=4, folds=6, step_length=1)
    vintages = backtest(
        BacktestIntervals(Window(), method, n_origins=6), y, cv, alpha=[0.1, 0.9]
    )
    np.testing.assert_allclose(
        vintages.score(EmpiricalCoverage(coverage=0.8), by="horizon"), 0.8, atol=0.03
    )


def test_few_errors_still_give_wider_intervals_for_higher_coverage():
    widths = np.diff(
        around_2752([-10, 5, 20]).predict_interval(coverage=[0.5, 0.9, 0.99]).values[0]
    )[::2]
    assert widths[0] == 30
    assert (np.diff(widths) > 10).all()


def test_constant_new_and_sparse_series_get_finite_quantiles_and_none_below_zero():
    y = panel((20, 20, 20, 1, 3))
    y.loc["s0"], y.loc["s1"] = 0.0, np.resize([0.0, 0, 0, 9, 0], (20, 1))
    result = (
        BacktestIntervals(Window())
        .fit(y, fh=[1, 5])
        .predict_quantiles(alpha=[0.01, 0.99])
    )
    assert (result >= 0).all().all()
    assert (result.loc["s0"] == 0).all().all()
    assert (result.drop("s0").diff(axis=1).iloc[:, 1] > 0).all()
    flat = BacktestIntervals(Window()).fit(pd.Series([4.0] * 9), fh=[1, 2])
    assert flat.predict_var().values.tolist() == [[0], [0]]


def test_later_values_do_not_reach_earlier_intervals():
    y, cv = series(), ExpandingGreedySplitter(test_size=3, folds=4, step_length=1)
    spoiled = y.where(y.index < y.index[-4], 1e6)
    tables = [
        backtest({"m": BacktestIntervals(Window())}, v, cv, alpha=0.9).to_frame()
        for v in (y, spoiled)
    ]
    pd.testing.assert_series_equal(tables[0]["m-hi-80"][:9], tables[1]["m-hi-80"][:9])
    assert tables[1]["m-hi-80"].iloc[-1] > 1e6


def test_a_backtest_fits_each_origin_once():
    Spy.fits.clear()
    models = {m: BacktestIntervals(Spy(), m, n_origins=5) for m in METHODS}
    cv = ExpandingGreedySplitter(test_size=2, folds=3, step_length=1)
    backtest({"base": Spy(), **models}, series(), cv, alpha=0.9)
    assert len(Spy.fits) == len(set(Spy.fits)) == 5 + 1 + 3


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="no errors to learn from"):
        BacktestIntervals(NaiveForecaster()).fit(
            pd.Series([1.0]), fh=1
        ).predict_interval()
    with pytest.raises(ValueError, match="smoothing applies only"):
        BacktestIntervals(NaiveForecaster(), smoothing=0.2)
    with pytest.raises(ValueError, match="method must be one of"):
        BacktestIntervals(NaiveForecaster(), "conformal")


@pytest.mark.parametrize("method", [*METHODS, "ses"])
def test_a_launch_does_not_widen_the_intervals_of_other_series(method):
    y = panel((30,) * 6, index="int")
    launched = y.copy()
    launched.iloc[-30:-6] = np.resize([0.0] * 23 + [0.1], (24, 1))[::-1]
    model = BacktestIntervals(Window(), method)
    result, without = (
        model.fit(v, fh=1).predict_quantiles(alpha=0.99)
        for v in (launched, y.drop("s5"))
    )
    np.testing.assert_allclose(result.drop("s5"), without)
    assert result.iloc[-1].item() > 1.2 * y.iloc[-1].item()
