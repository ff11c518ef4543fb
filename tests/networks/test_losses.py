import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sktime.performance_metrics.forecasting import mean_squared_scaled_error

from sktime_stability.performance_metrics import (
    GaussianChange,
    MeanSquaredScaledChange,
    WassersteinChange,
    WeightedCRPS,
)

torch = pytest.importorskip("torch")

from sktime_stability import networks  # noqa: E402

ALPHA = (np.arange(1000) + 0.5) / 1000


def tensors(*arrays):
    return [torch.tensor(np.array(array, dtype=float)) for array in arrays]


@pytest.mark.parametrize("weights", [None, [4, 2, 0, 1, 1]])
@pytest.mark.parametrize("lag", [1, 2])
def test_point_losses_agree_with_the_metrics(weights, lag):
    rng = np.random.default_rng(lag)
    history, (new, old, actual) = (
        pd.Series(rng.normal(size=20)),
        rng.normal(size=(3, 5)),
    )
    scale = np.sqrt((history.diff() ** 2).mean())
    options = {"square_root": True, "horizon_weight": weights}
    y_true, y_pred = (pd.Series(x, range(20, 25)) for x in (actual, new))

    error = mean_squared_scaled_error(y_true, y_pred, y_train=history, **options)
    loss = networks.RMSSELoss(horizon_weight=weights)
    assert loss(*tensors(new, actual, scale)).item() == pytest.approx(error)

    older = pd.Series(old, range(20 - lag, 25 - lag))
    change = MeanSquaredScaledChange(**options)(
        y_true, y_pred, y_train=history, y_pred_benchmark=older
    )
    loss = networks.RMSSCLoss(horizon_weight=weights)
    assert loss(*tensors(new, old, scale), lag=lag).item() == pytest.approx(change)


def test_absolute_losses_by_hand():
    new, old, actual, scale = tensors([[1, 5, 3]], [[9, 2, 8]], [[2, 2, np.nan]], [4])
    assert networks.MASELoss()(new, actual, scale).item() == (1 + 3) / 2 / 4
    assert networks.MASCLoss(horizon_weight=[3, 1, 1])(
        new, old, scale
    ).item() == pytest.approx((3 * 1 + 3) / 4 / 4)


def frame(quantiles, alpha, start):
    columns = pd.MultiIndex.from_product([["y"], alpha])
    return pd.DataFrame(quantiles, range(start, start + len(quantiles)), columns)


@pytest.mark.parametrize("emphasis", ["uniform", "center", "tails"])
def test_quantile_losses_agree_with_the_metrics(emphasis):
    rng, alpha, weights = np.random.default_rng(0), (0.05, 0.2, 0.5, 0.9), [3, 1, 2, 1]
    new, old = np.sort(rng.normal(size=(2, 4, 4)))
    y = pd.Series(rng.normal(size=24), name="y")
    scale, options = y[:20].diff().abs().mean(), {"alpha": alpha, "emphasis": emphasis}
    given = {"y_true": y[20:], "y_pred": frame(new, alpha, 20), "y_train": y[:20]}

    found = networks.CRPSLoss(**options)(*tensors(new, y[20:], scale))
    assert found.item() == pytest.approx(WeightedCRPS(**options)(**given))

    options["horizon_weight"] = weights
    found = networks.WassersteinChangeLoss(**options)(*tensors(new, old, scale))
    metric = WassersteinChange(**options)
    expected = metric(**given, y_pred_benchmark=frame(old, alpha, 19))
    assert found.item() == pytest.approx(expected)


@pytest.mark.parametrize("divergence", ["kl", "symmetric_kl", "w2"])
def test_gaussian_changes_agree_with_the_metric(divergence):
    pair, alpha = np.random.default_rng(0).uniform(1, 3, (2, 4, 2)), [0.1, 0.9]
    new, old = (stats.norm.ppf(alpha, p[:, :1], p[:, 1:]) for p in pair)
    options = {"divergence": divergence, "horizon_weight": [3, 1, 2, 1]}
    expected = GaussianChange(**options)(
        None, frame(new, alpha, 20), y_pred_benchmark=frame(old, alpha, 19)
    )
    found = networks.GaussianChangeLoss(**options)(*tensors(*pair))
    assert found.item() == pytest.approx(expected)


def test_gaussian_losses_agree_with_integrals():
    new, old = stats.norm(1, 2), stats.norm(-0.5, 0.7)
    pair = tensors([[1, 2], [9, 9]], [[9, 9], [-0.5, 0.7]])

    def kl(p, q):
        return p.expect(lambda x: p.logpdf(x) - q.logpdf(x))

    expected = {
        "kl": kl(new, old),
        "symmetric_kl": (kl(new, old) + kl(old, new)) / 2,
        "w2": integrate.quad(lambda a: (new.ppf(a) - old.ppf(a)) ** 2, 0, 1)[0] ** 0.5,
        "mean": 1.5,
    }
    for divergence, value in expected.items():
        found = networks.GaussianChangeLoss(divergence)(*pair)
        assert found.item() == pytest.approx(value)
    found = networks.GaussianNLLLoss()(*tensors([[1, 2]], [4]))
    assert found.item() == pytest.approx(-new.logpdf(4))


def test_crps_agrees_with_the_closed_form_for_a_normal():
    z = 0.8
    exact = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5
    found = networks.CRPSLoss(ALPHA)(*tensors([stats.norm.ppf(ALPHA)], [z]))
    assert found.item() == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(
    ("emphasis", "moved", "crps"),
    [("uniform", 1 / 2, 1 / 3), ("center", 1 / 16, 1 / 15), ("tails", 1 / 4, 1 / 15)],
)
def test_emphases_agree_with_integrals_by_hand(emphasis, moved, crps):
    # A point at 0 spreads evenly over -1 to 1; the actual 1 meets an even 0 to 1.
    pair = tensors([2 * ALPHA - 1, ALPHA], [ALPHA, 0 * ALPHA])
    found = networks.WassersteinChangeLoss(ALPHA, emphasis)(*pair)
    assert found.item() == pytest.approx(moved, rel=1e-4)
    found = networks.CRPSLoss(ALPHA, emphasis)(*tensors([ALPHA], [1]))
    assert found.item() == pytest.approx(crps, rel=1e-4)


def test_unknown_actuals_and_zero_scales_are_left_out():
    forecast = torch.zeros(4, 2, requires_grad=True)
    actual = torch.tensor([[3, np.nan], [np.nan, np.nan], [5, 5], [8, 8]])
    scale = torch.tensor([1.0, 1, 0, 2])
    each = networks.RMSSELoss(reduction="none")(forecast, actual, scale)
    np.testing.assert_allclose(each.detach(), [3, 0, 0, 4], rtol=1e-6)
    loss = networks.RMSSELoss()(forecast, actual, scale)
    assert loss.item() == pytest.approx(3.5)
    loss.backward()
    expected = [[-0.5, 0], [0, 0], [0, 0], [-0.125, -0.125]]
    np.testing.assert_allclose(forecast.grad, expected, rtol=1e-6)


@pytest.mark.parametrize(
    "loss",
    [
        networks.RMSSCLoss(),
        networks.WassersteinChangeLoss([0.25, 0.75]),
        *map(networks.GaussianChangeLoss, ["kl", "symmetric_kl", "w2", "mean"]),
    ],
)
def test_no_revision_gives_no_loss_and_no_gradient(loss):
    path = torch.tensor([[10.0, 1], [20, 2], [10, 1], [20, 3]])
    path = (path if loss.n_values else path[:, 0]).requires_grad_()
    value = loss(path[1:], path[:-1])
    value.backward()
    assert value.item() == 0
    assert not path.grad.any()


def test_wrong_shapes_are_refused_rather_than_broadcast():
    x = torch.ones(4, 3)
    for call, message in [
        (lambda: networks.RMSSELoss()(x, x[0]), "actual must have"),
        (lambda: networks.RMSSELoss()(x, x, x[:, :1]), "scale must have"),
        (lambda: networks.RMSSCLoss()(x, x[:, 1:]), "old must have"),
        (lambda: networks.RMSSCLoss()(x, x, lag=3), "share no date"),
        (lambda: networks.RMSSCLoss(horizon_weight=[1, 2])(x, x), "has 2 weights"),
        (lambda: networks.RMSSCLoss(horizon_weight=[1, -2]), "none negative"),
        (lambda: networks.GaussianNLLLoss()(x, x[:, 0]), r"steps, 2\)"),
        (lambda: networks.CRPSLoss([10, 90]), "between 0 and 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
