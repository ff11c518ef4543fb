"""Transformers that learn, at each origin, from the vintages that have played out."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from sktime_stability._kernels.arrays import Floats, Ints, Mask, points_of
from sktime_stability.vintages._basis import Basis

# "played out": those whose whole horizon has passed. "recent": and what is known of those
# since. "latest": the last with any actual, for the sake of each date's latest forecast.
Reading = Literal["played out", "recent", "latest"]


class Evidence(NamedTuple):
    """Past forecasts by model, all of whose actuals were known in time."""

    forecasts: dict[str, Floats]
    basis: Basis


class Turns(NamedTuple):
    """Which vintages are issued, not only learned from, and at which it learns anew."""

    live: Mask
    relearns: Mask

    @classmethod
    def all(cls, basis: Basis) -> "Turns":
        """Issue every vintage, and learn at every origin."""
        every = np.ones(len(basis.layout.series), dtype=bool)
        return cls(every, every)


class Learner(Protocol):
    """A stabilizer whose settings come from each series' last `n_origins` vintages."""

    @property
    def n_origins(self) -> int:
        """How many vintages it learns from."""

    @property
    def reads(self) -> Reading:
        """Which of them."""

    def learn(self, evidence: Evidence | None, before: Any) -> Any:
        """New settings, given those of the origin before, or None at the first."""

    def revise_from(
        self, forecasts: Mapping[str, Floats], basis: Basis, turns: Turns
    ) -> Floats:
        """One forecast for each row. It learns as `turns` says."""


def known_by(
    learner: Learner, basis: Basis, now: Ints | int
) -> tuple[Ints, Ints | None]:
    """The vintages that a learner may use by `now`, and the last target of each, if cut.

    Vintages that are only partly known stress the first steps, so most learners skip them.
    """
    layout = basis.layout
    first, last = (
        layout.target[layout.starts[:-1]],
        layout.target[layout.starts[1:] - 1],
    )
    done = np.flatnonzero((first if learner.reads == "latest" else last) <= now)
    used = layout.latest(done, learner.n_origins)
    if learner.reads == "played out":
        return used, None
    if learner.reads == "recent":
        used = np.union1d(used, np.flatnonzero((first <= now) & (last > now)))
    return used, np.broadcast_to(now, first.shape)[used]


def gather(
    forecasts: Mapping[str, Floats],
    basis: Basis,
    vintages: Ints,
    until: Ints | None = None,
) -> Evidence | None:
    """The evidence in these vintages, if there are any."""
    if len(vintages) == 0:
        return None
    kept, rows = basis.take(vintages, until)
    return Evidence(
        {name: points_of(values[rows]) for name, values in forecasts.items()}, kept
    )


def blank_like(forecasts: Iterable[Floats]) -> Floats:
    """Room for a forecast, with quantiles if any of these has them."""
    return np.full(max(values.shape for values in forecasts), np.nan)


def follow(
    learner: Learner,
    forecasts: Mapping[str, Floats],
    basis: Basis,
    turns: Turns,
    default: Any = None,
) -> Iterator[tuple[Ints, Any]]:
    """Go through the origins by date, giving the vintages of each and the settings for them."""
    layout, settings = basis.layout, None
    first = layout.origin[turns.live].min()
    for now in np.unique(layout.origin[turns.live]):
        own = np.flatnonzero(turns.live & (layout.origin == now))
        if turns.relearns[own].any() or now == first:
            evidence = gather(forecasts, basis, *known_by(learner, basis, now))
            settings = learner.learn(evidence, settings) or default
        yield own, settings
