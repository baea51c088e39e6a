"""Optuna choosing the points of a space."""

from collections.abc import Iterator
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from shiyun.tracking.runs import Run
from shiyun.workflows.plan import Plan
from shiyun.workflows.question import Arm, Range, label_of


class Search:
    """Its run remembers the points, so a search that is resumed proposes those again first."""

    def __init__(self, plan: Plan, run: Run) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._plan, self._run, self._count = plan, run, plan.question.trials or 0
        self._points: list[dict[str, Any]] = run.recall("points") or []
        sampler = optuna.samplers.TPESampler(
            seed=(plan.first.seed + len(self._points)) % 2**32,
            n_startup_trials=min(10, max(2, self._count // 3)),
        )
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._asked: dict[str, optuna.Trial] = {}

    def arms(self) -> Iterator[tuple[str, Arm]]:
        baseline = self._plan.question.baseline
        control = label_of(baseline) if baseline else None
        if baseline:
            yield label_of(baseline), Arm(settings=baseline)
        example = self._plan.first.settings()
        space = {key: _distribution(each, example[key]) for key, each in self._plan.space.items()}
        for point in self._points:
            self._study.enqueue_trial(point)
        for number in range(1, self._count + 1):
            asked = self._study.ask(space)
            if number > len(self._points):
                self._points.append(asked.params)
                self._run.remember("points", self._points)
            point = {key: self._value(key, value) for key, value in asked.params.items()}
            label = f"#{number} {label_of(point)}"
            self._asked[label] = asked
            yield label, Arm(settings=point, against=control)

    def tell(self, label: str, merit: float | None) -> None:
        """Higher is better. An arm that did not finish counts among the worst."""
        if asked := self._asked.pop(label, None):
            pruned = optuna.trial.TrialState.PRUNED if merit is None else None
            self._study.tell(asked, merit, pruned)

    def _value(self, key: str, drawn: Any) -> Any:
        """Three digits are few enough to type, so a label is all that it takes to rerun a trial."""
        values = self._plan.space[key]
        if isinstance(values, list):
            return values[drawn]
        return float(f"{drawn:.3g}") if isinstance(drawn, float) else drawn


def _distribution(values: list[Any] | Range, example: Any) -> BaseDistribution:
    if isinstance(values, list):
        return CategoricalDistribution(range(len(values)))
    if isinstance(example, int):
        return IntDistribution(int(values.low), int(values.high), values.log)
    return FloatDistribution(values.low, values.high, values.log)
