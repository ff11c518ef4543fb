import numpy as np
import pytest

torch = pytest.importorskip("torch")

from sktime_stability import networks  # noqa: E402
from sktime_stability.networks._training import _set_gradients  # noqa: E402
from sktime_stability.networks._weighting import StaticWeighting  # noqa: E402


def started(scheme, n_seeds=1):
    return scheme.start(np.random.default_rng(0).spawn(n_seeds))


def test_random_weights_are_even_up_to_the_limit():
    scheme = started(networks.RandomWeighting(0.35), 2)
    weights = np.array([scheme.weigh(np.ones((2, 2))) for _ in range(2000)])
    np.testing.assert_allclose(weights.sum(axis=-1), 1)
    found = np.quantile(weights[..., 1], [0, 0.25, 0.5, 1])
    np.testing.assert_allclose(found, [0, 0.0875, 0.175, 0.35], atol=0.01)
    assert abs(np.corrcoef(weights[..., 1].T)[0, 1]) < 0.1


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        (StaticWeighting(0.25), [[0.15, 0.1], [0, 0.1], [0.075, 0], [0.6, 0.8]]),
        (networks.CosineWeighting(), [[0.4, 0.4], [0.1, 0], [0.1, 0], [0.6, 0.8]]),
        (
            networks.CosineWeighting(True),
            [[0.28, 0.24], [0.1, 0], [0.1, 0], [0.6, 0.8]],
        ),
    ],
)
def test_each_seed_gets_its_own_gradient(scheme, expected):
    # By seed: a cosine of 0.6, one of -0.6, no change, and a gradient to be clipped.
    error = torch.tensor([[0.1, 0], [0.1, 0], [0.1, 0], [30, 40]])
    change = torch.tensor([[0.3, 0.4], [-0.3, 0.4], [0, 0], [3, 4]])
    parts = [torch.ones(4, 1, requires_grad=True) for _ in range(2)]
    x = torch.cat(parts, dim=1)
    losses = torch.stack([(x * error).sum(1), (x * change).sum(1)], dim=1)
    _set_gradients(parts, losses, np.ones((4, 2)), started(scheme, 4))
    found = torch.cat([part.grad for part in parts], dim=1)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_uncertainty_follows_autograd():
    scheme = started(networks.UncertaintyWeighting(0.1))
    logs = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.SGD([logs], lr=0.1)
    for losses in np.random.default_rng(0).uniform(0, [2, 0.3], (30, 2)):
        given = torch.tensor(losses, requires_grad=True)
        optimizer.zero_grad()
        ((given / (2 * logs.exp())).sum() + logs.sum() / 2).backward()
        optimizer.step()
        np.testing.assert_allclose(scheme.weigh(losses[None])[0], given.grad)


@pytest.mark.parametrize(("asymmetry", "ratio"), [(0, 2), (1, 0.5)])
def test_gradnorm_settles_where_norms_follow_progress(asymmetry, ratio):
    # The change has half the gradient, and has fallen four times as far.
    scheme = started(networks.GradNormWeighting(asymmetry, 0.005))
    products = np.array([[[4.0, 0], [0, 1]]])
    scheme.weigh(np.array([[2.0, 4.0]]), products)
    for _ in range(400):
        weights = scheme.weigh(np.array([[1.0, 0.5]]), products)[0]
    assert weights.sum() == pytest.approx(2)
    assert weights[1] / weights[0] == pytest.approx(ratio, rel=0.03)
