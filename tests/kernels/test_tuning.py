import numpy as np
import pytest

from sktime_stability._kernels import tuning


def expected(measured, error):
    """For a setting that removes a fifth of the change, which typically costs 0.2%."""
    loss = measured + error * np.array([0, -1, 1])
    return tuning.expected_loss(tuning.Effect(np.full(3, 0.2), loss, 700), 0.0)[0]


def test_a_loss_in_doubt_is_pulled_toward_the_typical_one():
    # The noise equals the prior's spread, so each counts half.
    assert expected(0.006, 0.004) == pytest.approx(0.004)


def test_a_clear_loss_is_not_explained_away():
    assert expected(0.077, 0.013) == pytest.approx(0.051)
