"""A sweep: trials on Ray Tune, a parent run that ranks them, and a winner for the registry."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from shiyun.cluster.connection import allot, connected
from shiyun.cluster.trial import Finished, Outcome, Unfinished, train_and_score
from shiyun.cluster.tune import Trial, run_trials
from shiyun.core.config import RunConfig, Settings
from shiyun.core.errors import UserError
from shiyun.core.files import require_vacant
from shiyun.core.progress import note, progress
from shiyun.core.task import Corpus, Report, Task
from shiyun.scoring.ranking import rank
from shiyun.tasks import task_named
from shiyun.tracking.ranking_report import Axis, Ranking, log_ranking
from shiyun.tracking.runs import Run, tracked_run
from shiyun.workflows.promote import Promotion
from shiyun.workflows.recording import record_outcome, run_storage, submit
from shiyun.workflows.staging import run_stages
from shiyun.workflows.votes import with_study_files

Space = Mapping[str, Sequence[Any]]

# Trials are ranked on one corpus, share the cluster equally and compete for one champion.
_SAME_FOR_ALL_TRIALS = (
    "data",
    "profile",
    "scaling",
    "name",
    "preferences",
    "sampling.poems",
    "model.base",
)


@dataclass(frozen=True)
class SweepResult:
    run_id: str
    page: str
    ranking: Ranking
    promotion: Promotion


@dataclass(frozen=True)
class Plan:
    """A sweep whose settings have been checked and whose data is ready."""

    task: Task
    space: Space
    points: list[Settings]
    configs: list[RunConfig]
    corpus: Corpus
    out: Path | None

    @property
    def labels(self) -> list[str]:
        return [" ".join(f"{key}={point[key]}" for key in point) for point in self.points]


def plan_sweep(
    task_name: str,
    space: Space,
    settings: Settings,
    out: Path | None = None,
    baseline: Settings | None = None,
) -> Plan:
    """A trial for each combination in `space`, and one for any baseline, on top of `settings`."""
    task = task_named(task_name)
    _check_space(space, settings)
    grid = [dict(zip(space, values, strict=True)) for values in product(*space.values())]
    points: list[Settings] = [*grid, *([baseline] if baseline else [])]
    settings = with_study_files(settings)
    configs = [task.config.resolve({**settings, **point}) for point in points]
    if out:
        require_vacant(out)
    return Plan(task, space, points, configs, task.prepare(configs[0]), out)


def sweep(plan: Plan) -> SweepResult:
    with trained(plan, f"sweep {' '.join(plan.space)}") as trials:
        parent, ranking = trials.parent, _rank(plan.task, trials.outcomes)
        log_ranking(parent, ranking, _axis(plan))
        winner = ranking.standings[0].label
        result, config = trials.outcomes[winner], plan.configs[plan.labels.index(winner)]
        assert isinstance(result, Finished)
        parent.tag("winner", winner)
        parent.log_scorecard("valid", result.scores.valid)
        promotion = submit(trials.runs[winner], config, result, plan.out)
        return SweepResult(parent.id, parent.page, ranking, promotion)


@contextmanager
def trained(plan: Plan, title: str) -> Iterator["Trials"]:
    """Run every trial. Their models and their open parent run last until the block ends."""
    first, corpus = plan.configs[0], plan.corpus
    params = {**first.settings(), **{key: list(values) for key, values in plan.space.items()}}
    with connected(), run_storage() as storage:
        allotment = allot(first.scaling, len(plan.configs))
        with tracked_run(first.name, title, params, corpus.fingerprints) as parent:
            stages = run_stages(plan.task, plan.configs, corpus, parent, storage)
            work = [
                Trial(point, partial(train_and_score, plan.task, config), folders)
                for point, config, folders in zip(plan.points, plan.configs, stages, strict=True)
            ]
            heading = f"Sweeping {len(work)} trials, {allotment.concurrent_runs} at a time"
            with progress(heading) as advance:
                trials = Trials(parent, plan.labels, plan.configs, advance)
                run_trials(work, corpus, allotment, storage, trials)
            yield trials


class Trials:
    """Keeps a child run for each trial, and the sweep's progress."""

    def __init__(
        self,
        parent: Run,
        labels: Sequence[str],
        configs: Sequence[RunConfig],
        advance: Callable[[float], None],
    ) -> None:
        self.parent, self._labels, self._configs, self._advance = parent, labels, configs, advance
        self._latest = [Report(step=0, done=0) for _ in labels]
        self.runs: dict[str, Run] = {}
        self.outcomes: dict[str, Outcome] = {}

    def started(self, trial: int) -> None:
        label = self._labels[trial]
        self.runs[label] = self.parent.child(label, self._configs[trial].settings())

    def reported(self, trial: int, report: Report) -> None:
        self.runs[self._labels[trial]].log_metrics(report.metrics, report.step)
        self._latest[trial] = report
        self._advance(fmean(latest.done for latest in self._latest))

    def ended(self, trial: int, outcome: Outcome) -> None:
        label, step = self._labels[trial], self._latest[trial].step
        if label not in self.runs:
            self.started(trial)
        record_outcome(self.runs[label], outcome, step)
        self.outcomes[label], self._latest[trial] = outcome, Report(step, done=1)
        note(f"  {label}: {outcome.cause if isinstance(outcome, Unfinished) else 'finished'}")


def _check_space(space: Space, settings: Settings) -> None:
    if not space:
        raise UserError("A sweep needs at least one key to search.")
    for key, values in space.items():
        if key in settings:
            raise UserError(f"This sweep searches {key}, so it cannot also be set.")
        if key.split(".")[0] in _SAME_FOR_ALL_TRIALS or key in _SAME_FOR_ALL_TRIALS:
            raise UserError(f"{key} cannot be searched: it is the same for all trials of a sweep.")
        if not values or len(set(values)) < len(values):
            raise UserError(f"The values to try for {key} must be one or more, all different.")


def _axis(plan: Plan) -> Axis | None:
    """A sweep over one number can be plotted against it."""
    (key, values), *others = plan.space.items()
    if others or not all(isinstance(value, int | float) for value in values):
        return None
    return Axis(key, dict(zip(plan.labels, values, strict=False)))


def _rank(task: Task, outcomes: dict[str, Outcome]) -> Ranking:
    """A model with faults is not ranked, so that it cannot win."""
    scores = {name: each.scores for name, each in outcomes.items() if isinstance(each, Finished)}
    causes = {name: each.cause for name, each in outcomes.items() if isinstance(each, Unfinished)}
    causes |= {name: "; ".join(s.valid.faults) for name, s in scores.items() if s.valid.faults}
    sound = {name: each.valid for name, each in scores.items() if name not in causes}
    if not sound:
        raise UserError(f"No trial gave a usable model. The first: {next(iter(causes.values()))}")
    figures = {}
    for label, each in scores.items():
        metrics = each.valid.metrics
        figures[label] = {name: metrics[name] for name in task.headline if name in metrics}
        if each.test:
            figures[label][f"test/{each.test.measure}"] = each.test.metrics[each.test.measure]
    valid = next(iter(sound.values()))
    standings = rank({label: card.statistics for label, card in sound.items()}, task.score)
    return Ranking(valid.measure, len(valid.statistics), standings, figures, causes)
