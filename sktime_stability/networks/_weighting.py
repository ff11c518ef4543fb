"""Schemes that weigh the error against the change anew at each training step."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from skbase.base import BaseObject

from sktime_stability._checks import check_choice, check_number
from sktime_stability._kernels.arrays import Floats


class Weighting(BaseObject):
    """A rule for the weights of the two losses, for several seeds at once."""

    needs_gradients = False

    def start(self, generators: Sequence[np.random.Generator]) -> Self:
        """Forget any earlier run, and begin one with a generator for each seed."""
        self._generators = generators
        self._learned: Floats = np.zeros((len(generators), 2))
        self._first: Floats | None = None
        return self

    def weigh(self, losses: Floats, products: Any = None) -> Floats:
        """Give the weights for this step.

        Parameters
        ----------
        losses : array of shape (seeds, 2)
            The error and the change, neither negative.
        products : array of shape (seeds, 2, 2)
            The inner products of their gradients, if the scheme `needs_gradients`.

        Returns
        -------
        array of shape (seeds, 2)
            The weights of the error and the change. λ is the second's share.
        """
        raise NotImplementedError


def _shares(stability_weight: Floats) -> Floats:
    return np.column_stack([1 - stability_weight, stability_weight])


def _ratio(above: Floats, below: Floats, otherwise: float) -> Floats:
    return np.where(below > 0, above / np.where(below > 0, below, 1.0), otherwise)


class StaticWeighting(Weighting):
    """One λ throughout."""

    def __init__(self, weight: float) -> None:
        self.weight = weight
        super().__init__()

    def weigh(self, losses: Floats, products: Any = None) -> Floats:
        return _shares(np.full(len(losses), self.weight, dtype=float))


class RandomWeighting(Weighting):
    """λ drawn evenly from 0 to `high` at each step (Caljon et al.).

    Parameters
    ----------
    high : float, default=0.35
        κ. The default is task-aware random weighting, and 1 is plain random weighting.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_stability.networks import RandomWeighting
    >>> scheme = RandomWeighting(0.35).start([np.random.default_rng(0)])
    >>> scheme.weigh(np.array([[1.0, 0.2]])).round(2).tolist()
    [[0.78, 0.22]]
    """

    def __init__(self, high: float = 0.35) -> None:
        check_number("high", high, 0, 1)
        self.high = high
        super().__init__()

    def weigh(self, losses: Floats, products: Any = None) -> Floats:
        return _shares(np.array([g.uniform(0, self.high) for g in self._generators]))


class CosineWeighting(Weighting):
    """Add the change's gradient only when it points the same way as the error's.

    Parameters
    ----------
    weighted : bool, default=False
        Whether to multiply it by the cosine between them, or add all of it.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_stability.networks import CosineWeighting
    >>> products = np.array([[[4.0, 1.0], [1.0, 1.0]]])
    >>> CosineWeighting(weighted=True).weigh(np.ones((1, 2)), products).tolist()
    [[1.0, 0.5]]
    """

    needs_gradients = True

    def __init__(self, weighted: bool = False) -> None:
        self.weighted = weighted
        super().__init__()

    def weigh(self, losses: Floats, products: Any = None) -> Floats:
        norms = np.sqrt(products[:, 0, 0] * products[:, 1, 1])
        cosine = _ratio(products[:, 0, 1], norms, 0.0).clip(0, 1)
        return np.column_stack(
            [np.ones(len(cosine)), cosine if self.weighted else cosine > 0]
        )


class UncertaintyWeighting(Weighting):
    """Learn a log variance s for each loss L, by descent on ``L / (2 exp(s)) + s / 2``.

    Each weight settles at one over twice its loss, so the smaller loss gets the larger.

    Parameters
    ----------
    learning_rate : float, default=0.025
        The step size for s, which starts at 0.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_stability.networks import UncertaintyWeighting
    >>> scheme = UncertaintyWeighting(0.5).start([np.random.default_rng(0)])
    >>> [scheme.weigh(np.array([[1.0, 0.25]])) for _ in range(50)][-1].round(2).tolist()
    [[0.5, 2.0]]
    """

    def __init__(self, learning_rate: float = 0.025) -> None:
        check_number("learning_rate", learning_rate, 0)
        self.learning_rate = learning_rate
        super().__init__()

    def weigh(self, losses: Floats, products: Any = None) -> Floats:
        weights = np.exp(-self._learned) / 2
        self._learned -= self.learning_rate * (0.5 - weights * losses)
        # A loss of 0 would send its weight to infinity.
        self._learned = self._learned.clip(-20, 20)
        return weights


class GradNormWeighting(Weighting):
    """Learn two weights that sum to 2, so that the slower loss gets the larger gradient.

    Each weighted gradient's norm is drawn toward the mean of both, times its loss's
    relative progress to the power `asymmetry`. Norms are over the whole network.

    Parameters
    ----------
    asymmetry : float, default=1.0
        With 0, both gradients are drawn to the same norm.
    learning_rate : float, default=0.025
        The step size for the weights, which start at 1.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_stability.networks import GradNormWeighting
    >>> scheme = GradNormWeighting().start([np.random.default_rng(0)])
    >>> losses, products = np.ones((1, 2)), np.array([[[9.0, 0.0], [0.0, 1.0]]])
    >>> [scheme.weigh(losses, products) for _ in range(99)][-1].round(1).tolist()
    [[0.5, 1.5]]
    """

    needs_gradients = True

    def __init__(self, asymmetry: float = 1.0, learning_rate: float = 0.025) -> None:
        check_number("asymmetry", asymmetry, 0)
        check_number("learning_rate", learning_rate, 0)
        self.asymmetry = asymmetry
        self.learning_rate = learning_rate
        super().__init__()

    def weigh(self, losses: Floats, products: Any = None) -> Floats:
        if self._first is None:
            self._first = losses.copy()
            self._learned += 1
        weights = self._learned
        norms = _relative(np.sqrt(products.diagonal(axis1=1, axis2=2)))
        progress = _relative(_ratio(losses, self._first, 1.0))
        excess = _relative(weights * norms) - progress**self.asymmetry
        moved = weights - self.learning_rate * np.sign(excess) * norms
        self._learned = _relative(np.maximum(moved, 1e-3))
        return weights


def _relative(pairs: Floats) -> Floats:
    return _ratio(pairs, pairs.mean(axis=1, keepdims=True), 1.0)


_NAMED = {
    "task_aware": RandomWeighting(),
    "random": RandomWeighting(1.0),
    "cosine": CosineWeighting(),
    "weighted_cosine": CosineWeighting(weighted=True),
    "uncertainty": UncertaintyWeighting(),
    "gradnorm": GradNormWeighting(),
}


def read_scheme(scheme: Any) -> Weighting:
    """A fresh copy of a scheme that is given, or named."""
    if isinstance(scheme, Weighting):
        return scheme.clone()
    check_choice("stability_weight, unless it is a number or a scheme,", scheme, _NAMED)
    return _NAMED[scheme].clone()
