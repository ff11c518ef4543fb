import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from sktime_stability import StabilityWarning
from sktime_stability.performance_metrics import (
    AccuracyStabilityScore,
    GaussianChange,
    QuantileExcessVolatility,
    WassersteinChange,
    WeightedCRPS,
)

FINE = tuple((np.arange(4000) + 0.5) / 4000)
OLD, NEW = stats.norm(10, 2), stats.norm(11, 3.5)
V = {
    "uniform": lambda a: 1,
    "center": lambda a: a * (1 - a),
    "tails": lambda a: (2 * a - 1) ** 2,
}


def frame(distribution, alpha=FINE, name="y"):
    return pd.DataFrame(
        [distribution.ppf(alpha)], columns=pd.MultiIndex.from_product([[name], alpha])
    )


def change(metric, new, old, y=None):
    return metric(y, new, y_pred_benchmark=old)


def test_w1_of_samples_is_scipys():
    old, new = np.sort(np.random.default_rng(0).gamma([[2], [3]], size=(2, 20)))
    columns = pd.MultiIndex.from_product([["y"], WassersteinChange().alpha])
    frames = (pd.DataFrame([x], columns=columns) for x in (new, old))
    assert change(WassersteinChange(scaled=False), *frames) == pytest.approx(
        stats.wasserstein_distance(old, new)
    )


@pytest.mark.parametrize("emphasis", V)
@pytest.mark.parametrize("order", [1, 2])
def test_wasserstein_is_the_integral(order, emphasis):
    new, old = stats.beta(2, 5), stats.beta(3, 3)
    exact = integrate.quad(
        lambda a: V[emphasis](a) * abs(new.ppf(a) - old.ppf(a)) ** order, 0, 1
    )[0]
    metric = WassersteinChange(order=order, emphasis=emphasis, scaled=False, alpha=FINE)
    assert change(metric, frame(new), frame(old)) == pytest.approx(
        exact ** (1 / order), rel=1e-4
    )


def test_normals_match_the_closed_forms_from_any_two_levels():
    new, old = frame(NEW, (0.3, 0.6)), frame(OLD, (0.05, 0.95))

    def kl(p, q):
        return integrate.quad(
            lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), -30, 50
        )[0]

    assert change(GaussianChange(), new, old) == pytest.approx(kl(NEW, OLD))
    assert change(GaussianChange(divergence="symmetric_kl"), new, old) == pytest.approx(
        (kl(NEW, OLD) + kl(OLD, NEW)) / 2
    )
    assert change(GaussianChange(divergence="w2"), new, old) == pytest.approx(
        np.hypot(1, 1.5)
    )
    w2 = WassersteinChange(order=2, scaled=False, alpha=FINE)
    assert change(w2, new, old) == pytest.approx(np.hypot(1, 1.5), rel=1e-3)


def test_crps_matches_the_closed_form_and_its_weights_add_up():
    z, y = (13 - 10) / 2, pd.Series([13.0], name="y")
    exact = 2 * (
        z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi)
    )
    scores = {
        v: WeightedCRPS(emphasis=v, scaled=False, alpha=FINE)(y, frame(OLD)) for v in V
    }
    assert scores["uniform"] == pytest.approx(exact, rel=1e-5)
    assert scores["tails"] + 4 * scores["center"] == pytest.approx(scores["uniform"])
    assert WeightedCRPS(scaled=False)(y, frame(OLD)) == pytest.approx(exact, rel=0.005)
    history = pd.Series([0.0, 4, 0], [-3, -2, -1])
    assert WeightedCRPS(alpha=FINE)(y, frame(OLD), y_train=history) == pytest.approx(
        exact / 4, rel=1e-5
    )


def test_excess_volatility_by_hand():
    old, new = (
        pd.DataFrame({("y", 0.5): [a], ("y", 0.9): [b]})
        for a, b in [(6.0, 8.0), (12.0, 14.0)]
    )
    # At 0.9, the move costs 5.4 and gains 1.8 - 0.4.
    expected = (2 + 4) / 2 / 10
    assert change(
        QuantileExcessVolatility(alpha=(0.5, 0.9)), new, old, pd.Series([10.0])
    ) == pytest.approx(expected)


def test_intervals_crossed_quantiles_and_variables_in_any_order():
    metric = WassersteinChange(scaled=False, alpha=(0.1, 0.9), multioutput="raw_values")
    old = pd.DataFrame(
        {
            ("b", 0.8, "upper"): [9.0],
            ("b", 0.8, "lower"): 1,
            ("a", 0.8, "lower"): 0,
            ("a", 0.8, "upper"): 2,
        }
    )
    new = pd.DataFrame({("a", 0.1): [4.0], ("a", 0.9): 0, ("b", 0.1): 1, ("b", 0.9): 9})
    assert change(metric, new, old).tolist() == [1, 0]


def test_no_spread():
    five, six = (pd.DataFrame({("y", 0.1): [v], ("y", 0.9): v}) for v in (5.0, 6.0))
    assert change(GaussianChange(), five, five) == 0
    assert change(GaussianChange(divergence="w2"), six, five) == 1
    assert WeightedCRPS(scaled=False)(pd.Series([8.0]), five) == pytest.approx(3)
    with pytest.warns(StabilityWarning, match="leaves out 1 series"):
        assert np.isnan(change(GaussianChange(), frame(NEW), five))


def test_variants_have_names_of_their_own():
    settings = [
        {},
        {"order": 2},
        {"emphasis": "tails"},
        {"lag": 2},
        {"alpha": 0.9},
        {"alpha": FINE},
        {"scaled": False},
    ]
    assert len({WassersteinChange(**s).name for s in settings}) == len(settings)
    assert WassersteinChange().name == "WassersteinChange"


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="frame from predict_quantiles"):
        change(WassersteinChange(), pd.Series([1.0]), pd.Series([1.0]))
    with pytest.raises(ValueError, match="alpha must be numbers above 0 and below 1"):
        WeightedCRPS(alpha=(10, 90))
    with pytest.raises(ValueError, match="order must be 1 or 2"):
        WassersteinChange(order=3)
    with pytest.raises(TypeError, match="use ParetoSearchCV"):
        AccuracyStabilityScore(WeightedCRPS(), WassersteinChange())
