"""Turning models into the fewest fits: stabilizers are applied to shared forecasts."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from sktime_stability._checks import warn
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints, points_of
from sktime_stability.evaluation import _dispatch, _models
from sktime_stability.evaluation._rolling import Failure, Rolled, Schedule
from sktime_stability.evaluation._stage import Stage, lead_in
from sktime_stability.transformations._learning import Turns


class Result(NamedTuple):
    """A forecast for each row of a stage, with any quantiles, and why some are missing."""

    values: Floats
    failures: list[Failure]


Promise = Callable[[], Result]
Levels = tuple[float, ...]


@dataclass
class Planner:
    """Collects the fits that models need, runs each once, and builds the results.

    It is `inner` if it runs inside a stabilizer, on origins that the user did not choose.
    """

    schedule: Schedule
    inner: bool = False
    tasks: dict[Hashable, _dispatch.Task] = field(default_factory=dict)
    _rolled: list[Rolled] = field(default_factory=list)
    _results: dict[int, Result] = field(default_factory=dict)
    _lead_ins: dict[Hashable, list[Stage]] = field(default_factory=dict)

    def forecast(
        self, models: Mapping[str, Any], stage: Stage, **where: Any
    ) -> dict[str, Result]:
        """Every model's forecasts. `where` has the backend's options."""
        promises = {
            name: self._promise(name, m, stage, self.schedule.levels)
            for name, m in models.items()
        }
        self._rolled = _dispatch.run(list(self.tasks.values()), **where)
        return {name: promise() for name, promise in promises.items()}

    def _promise(self, name: str, model: Any, stage: Stage, levels: Levels) -> Promise:
        if not hasattr(model, "take_apart"):
            return self._fitted(name, model, stage, levels)
        parts, reviser = model.take_apart(stage.past.keys)
        of_parts = levels
        if hasattr(reviser, "at_levels"):  # it makes quantiles of its own, from points
            reviser, of_parts = reviser.at_levels(levels), ()
        learns = getattr(reviser, "learns", False)
        # Under update, a stabilizer refits such parts itself.
        if self.schedule.update_params and not _models.takes_new_data(model, True):
            return self._fitted(name, model, stage, levels)
        stages = [
            *(self._lead_in(stage, model.step, reviser.n_origins) if learns else []),
            stage,
        ]
        promises = [
            {
                key: self._promise(name, part, s, of_parts if s is stage else ())
                for key, part in parts.items()
            }
            for s in stages
        ]

        def result() -> Result:
            results = [
                {key: promise() for key, promise in own.items()} for own in promises
            ]
            if learns:
                values = _learned(reviser, stages, results, self._schedule_at(stage))
            else:
                raw = {key: part.values for key, part in results[-1].items()}
                quiet = self.inner or self._schedule_at(stage) is not self.schedule
                revise = getattr(reviser, "revise_quietly", None) if quiet else None
                (values,) = (revise or reviser.revise)(raw, stage.basis).values()
            if not model.get_tag("capability:pred_int"):
                values = points_of(values)
            parts, whole = (
                list(results[-1].values()),
                getattr(reviser, "needs_every_part", False),
            )
            return _with_failures(values, parts, stage.basis.layout.starts, whole)

        return result

    def _lead_in(self, stage: Stage, step: int, n_origins: int) -> list[Stage]:
        """The origins before a stage that a learner would forecast for itself."""
        key = id(stage), stage.step or step, n_origins
        if key not in self._lead_ins:
            low, steps = stage.low[:, 0], stage.fh[0]
            high = np.where(stage.n_test[:, 0] > 0, stage.high[:, 0], low)
            stages = (
                Stage.before(stage.y, stage.X, stage.past, low, high, steps, back)
                for back in lead_in(steps, *key[1:])
            )
            self._lead_ins[key] = [s for s in stages if s is not None]
        return self._lead_ins[key]

    def _fitted(self, name: str, model: Any, stage: Stage, levels: Levels) -> Promise:
        key = id(stage), _models.signature(model)
        if key not in self.tasks:
            job = (
                stage.job
                if model.get_tag("capability:exogenous")
                else replace(stage.job, X=None)
            )
            schedule = replace(self._schedule_for(name, model, stage), levels=())
            self.tasks[key] = _dispatch.Task(len(self.tasks), model, job, schedule)
        task = self.tasks[key]
        # Quantiles can cost far more than the fit, so they wait until something asks.
        if levels := levels if model.get_tag("capability:pred_int") else ():
            schedule = replace(task.schedule, levels=levels)
            self.tasks[key] = task._replace(schedule=schedule)

        def result() -> Result:
            values, failures = self._result(self.tasks[key], stage)
            return Result(values if levels else points_of(values), failures)

        return result

    def _result(self, task: _dispatch.Task, stage: Stage) -> Result:
        number, n_levels = task.number, len(task.schedule.levels)
        if number not in self._results:
            rolled, self._rolled[number] = self._rolled[number], Rolled()
            table = rolled.table(stage.basis.layout.n_rows, 1 + n_levels)
            values = table if n_levels else table[:, 0]
            self._results[number] = Result(values, rolled.failures)
        return self._results[number]

    def _schedule_at(self, stage: Stage) -> Schedule:
        """A lead-in refits at every origin, and may well be too short for a model."""
        is_lead_in = any(
            stage is s for stages in self._lead_ins.values() for s in stages
        )
        return Schedule() if is_lead_in else self.schedule

    def _schedule_for(self, name: str, model: Any, stage: Stage) -> Schedule:
        schedule = self._schedule_at(stage)
        is_trial = self.inner or schedule is not self.schedule
        if is_trial and _models.trains_slowly(model) and _models.takes_new_data(model):
            return replace(schedule, refit_every=None)
        if schedule is not self.schedule:
            return schedule
        if (
            getattr(model, "mixes_dates", _models.scope(model) == "panel")
            and stage.origins_differ
        ):
            warn(
                f"{name!r} sees the whole panel, but the series' origins differ within a "
                "fold, so it may learn from dates after a series' origin. Use a cv that "
                "cuts all series at one date."
            )
        if fault := _models.known_fault(model, stage.fh[0], len(stage.past.keys)):
            warn(
                f"{name!r} has a pooled direct reducer, which in sktime 1.3 {fault}. Use "
                "a recursive one, pooling='local', or StableLinearForecaster."
            )
        updates = _models.takes_new_data(model, schedule.update_params)
        if schedule.refit_every == 1 or updates:
            return schedule
        if schedule.refit_every is not None:
            warn(
                f"{name!r} is retrained at every origin: its update is not known to use new data."
            )
            return replace(schedule, refit_every=1)
        if not (schedule.update_params and hasattr(model, "take_apart")):
            use = "retrain on" if schedule.update_params else "use"
            warn(
                f"The update of {name!r} is not known to {use} new data, so it may look "
                "more stable than it is. Use strategy='refit'."
            )
        return schedule


def _with_failures(
    values: Floats, parts: list[Result], starts: Ints, needs_every_part: bool
) -> Result:
    """A stabilizer's forecasts, with the failures of its parts that left it without one."""
    failures = sorted(
        (f for part in parts for f in part.failures), key=lambda f: not f.raised
    )
    if needs_every_part:
        failed = np.isin(starts[:-1], [f.row for f in failures if f.raised])
        values = values.copy()
        values[runs.spread(failed, starts)] = np.nan
    gaps = np.isnan(values).reshape(len(values), -1).any(axis=1)
    lacking = set(starts[:-1][np.logical_or.reduceat(gaps, starts[:-1])].tolist())
    first = {f.row: f for f in reversed(failures) if f.row in lacking}
    return Result(values, [first[row] for row in sorted(first)])


def _learned(
    learner: Any,
    stages: list[Stage],
    results: list[dict[str, Result]],
    schedule: Schedule,
) -> Floats:
    """A learner's forecasts at the last stage, with the earlier ones to learn from."""
    whole = Stage.join(stages)
    bounds = np.cumsum([stage.n_test.shape[1] for stage in stages])
    stage_of_row = np.searchsorted(bounds, whole.fold_of_row, side="right")
    place = np.argsort(np.argsort(stage_of_row, kind="stable"))
    raw = {
        key: _joined([own[key].values for own in results])[place] for key in results[0]
    }
    n_live = stages[-1].n_test.shape[1]
    fold = whole.fold_of_row[whole.basis.layout.starts[:-1]] - (bounds[-1] - n_live)
    due = [f for f in range(n_live) if schedule.refits(f) or schedule.update_params]
    turns = Turns(live=fold >= 0, relearns=np.isin(fold, due))
    return learner.revise_from(raw, whole.basis, turns)[stage_of_row == len(stages) - 1]


def _joined(parts: list[Floats]) -> Floats:
    """Forecasts one after another. Only the last may have quantiles."""
    points, last = np.concatenate([points_of(part) for part in parts]), parts[-1]
    if last.ndim == 1:
        return points
    table = np.full((len(points), last.shape[1]), np.nan)
    table[:, 0], table[-len(last) :] = points, last
    return table
