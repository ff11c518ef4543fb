"""What the diagnostics read from their arguments."""

from collections.abc import Mapping
from typing import Any

from sktime_stability._checks import check_choice, check_number
from sktime_stability.vintages import Vintages
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._container import unpack
from sktime_stability.vintages._scoring import _named

NO_REVISIONS = (
    "There are no revisions, because no two consecutive origins of a series share a "
    "target. They need a horizon longer than the step between origins."
)


def check_vintages(vintages: Any) -> None:
    """Require Vintages."""
    if not isinstance(vintages, Vintages):
        raise TypeError(
            f"Pass Vintages, not {type(vintages).__name__}. Read a table with "
            "Vintages.from_frame(table)."
        )


def revised_basis(vintages: Vintages) -> Basis:
    """The rows of vintages, of which some must revise others."""
    check_vintages(vintages)
    basis = unpack(vintages)[1]
    if basis.layout.earlier().max() < 0:
        raise ValueError(NO_REVISIONS)
    return basis


def one_metric(metric: Any) -> tuple[str, Any]:
    """A single metric, and the column that ``score`` gives it."""
    if isinstance(metric, Mapping | list | tuple):
        raise TypeError("Pass one metric, and call again for each of the others.")
    return next(iter(_named(metric).items()))


def read_by(by: Any) -> list[str]:
    """What to break results down by."""
    names = (
        [] if by is None else [by] if isinstance(by, str) else list(dict.fromkeys(by))
    )
    for name in names:
        check_choice("by", name, ["series", "origin", "horizon"])
    return names


def check_share(name: str, value: Any) -> None:
    """Require a number strictly between 0 and 1."""
    check_number(name, value, 0, 1)
    if value in (0, 1):
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}.")
