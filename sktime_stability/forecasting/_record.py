"""What a stabilizer carries from one origin to the next."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from sktime_stability.evaluation._models import signature
from sktime_stability.vintages._token import Token


class Dated(NamedTuple):
    """A forecast, and the origin of each of its series."""

    frame: pd.DataFrame
    origins: pd.Series


@dataclass(eq=False)
class Record:
    """The part of a stabilizer that ``predict`` writes to, and later folds inherit.

    `issued` is the last forecast for a later origin to blend with, and `previous`
    what that one was itself blended with. Where neither tells, `earlier` has the
    training sets of the folds to replay, or is None outside a tracked run.
    `archive` and `learned` are a learning stabilizer's evidence and settings, and
    `learned_at` the origins where it last learned, with the settings before that.
    """

    issued: Dated | None = None
    previous: Dated | None = None
    earlier: tuple[Any, ...] | None = None
    archive: Any = None
    learned: Any = None
    learned_at: Any = None
    has_forecast: bool = False
    _log: dict[int, "Record"] = field(default_factory=dict)

    @classmethod
    def open(cls, estimator: Any, token: Token | None) -> "Record":
        """A record for a new fit, which in a tracked run follows on the last fold's."""
        if token is None:
            return cls()
        if token.ledger is None:
            return cls(earlier=token.windows[:-1])
        log = token.ledger.claim(signature(estimator), token.fold)
        record = cls(earlier=token.windows[:-1], _log=log)
        if (last := log.pop(token.fold - 1, None)) is not None:
            issued = last.issued if last.has_forecast else None
            record = cls(issued, None, (), last.archive, last.learned, _log=log)
        log[token.fold] = record
        return record

    def move_to(self, token: Token | None) -> None:
        """Follow an update, so that a later refit in a tracked run finds this record."""
        self.earlier = None if token is None else ()
        if token is not None:
            self._log.pop(token.fold - 1, None)
            self._log[token.fold] = self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_log": {}}
