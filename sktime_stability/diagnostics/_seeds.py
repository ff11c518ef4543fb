"""Giving a forecaster new random numbers, wherever it draws them."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone

_NAMES = {"random_state", "random_seed", "seed"}
_SEEDS = (type(None), int, np.integer, np.random.RandomState, np.random.Generator)


def reseeded(forecaster: Any, seed: int) -> tuple[Any, list[str]]:
    """A copy with every seed drawn anew from `seed`, and the paths of those seeds.

    sktime's ``set_random_state`` misses seeds by other names, and those in a list or
    dict of options. A seed that stayed fixed would pass for perfect replicability.
    """
    rng = np.random.default_rng(seed)
    found: list[str] = []

    def visit(value: Any, path: list[str]) -> Any:
        before = len(found)
        if path and path[-1] in _NAMES and isinstance(value, _SEEDS):
            found.append("__".join(path))
            return int(rng.integers(2**31 - 1))
        if hasattr(value, "get_params") and not isinstance(value, type):
            params = value.get_params(deep=False)
            changed = {
                k: v for k, v in visit(params, path).items() if v is not params[k]
            }
            return _copy(value).set_params(**changed) if changed else value
        if isinstance(value, dict):
            new: Any = {k: visit(v, [*path, str(k)]) for k, v in value.items()}
        elif type(value) in (list, tuple):
            new = type(value)(visit(v, [*path, str(i)]) for i, v in enumerate(value))
        return new if len(found) > before else value

    return visit(forecaster, []), found


def _copy(estimator: Any) -> Any:
    """Clone it by its own method if it has one, which keeps sktime's configs."""
    if getattr(estimator, "state", None) == "pretrained":
        raise ValueError(
            f"A new seed would wipe what {type(estimator).__name__} learned in pretrain. "
            "Pass it without pretraining, and the whole panel as y."
        )
    return estimator.clone() if hasattr(estimator, "clone") else clone(estimator)


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Seed the generators that a model without a seed draws on, then put them back.

    Otherwise forked workers would start every refit from the same state.
    """
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield
