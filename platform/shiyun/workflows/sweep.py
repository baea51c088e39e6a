"""A sweep: trials on Ray Tune, a parent run that ranks them, and a winner for the registry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from shiyun.cluster.connection import allot, connected
from shiyun.cluster.trial import Finished, Outcome, Unfinished
from shiyun.cluster.tune import Space, grid, run_trials
from shiyun.core.config import RunConfig, Settings
from shiyun.core.errors import UserError
from shiyun.core.files import require_vacant
from shiyun.core.progress import note, progress
from shiyun.core.task import Corpus, Report, Task
from shiyun.scoring.ranking import rank
from shiyun.tasks import task_named
from shiyun.tracking.ranking_report import Ranking, log_ranking
from shiyun.tracking.runs import Run, tracked_run
from shiyun.workflows.promote import Promotion
from shiyun.workflows.recording import record_outcome, run_storage, submit

# Trials are ranked on one corpus, share the cluster equally and compete for one champion.
_SAME_FOR_ALL_TRIALS = ("data", "profile", "scaling", "name")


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
    configs: list[RunConfig]
    corpus: Corpus
    out: Path | None


def plan_sweep(task_name: str, space: Space, settings: Settings, out: Path | None = None) -> Plan:
    """One trial for each combination of the values in `space`, on top of `settings`."""
    task = task_named(task_name)
    _check_space(space, settings)
    configs = [task.config.resolve({**settings, **point}) for point in grid(space)]
    if out:
        require_vacant(out)
    return Plan(task, space, configs, task.prepare(configs[0]), out)


def sweep(plan: Plan) -> SweepResult:
    task, space, configs, corpus = plan.task, plan.space, plan.configs, plan.corpus
    labels = [" ".join(f"{key}={point[key]}" for key in point) for point in grid(space)]
    first, title = configs[0], f"sweep {' '.join(space)}"
    params = {**first.settings(), **{key: list(values) for key, values in space.items()}}
    with connected(), run_storage() as storage:
        allotment = allot(first.scaling, len(configs))
        with tracked_run(first.name, title, params, corpus.fingerprints) as parent:
            heading = f"Sweeping {len(configs)} trials, {allotment.concurrent_runs} at a time"
            with progress(heading) as advance:
                trials = _Trials(parent, labels, configs, advance)
                run_trials(task, space, configs, corpus, allotment, storage, trials)
            ranking = _rank(task, trials.outcomes)
            log_ranking(parent, ranking)
            winner = ranking.standings[0].label
            result = trials.outcomes[winner]
            assert isinstance(result, Finished)
            parent.tag("winner", winner)
            parent.log_scorecard("valid", result.scores.valid)
            promotion = submit(trials.runs[winner], configs[labels.index(winner)], result, plan.out)
            return SweepResult(parent.id, parent.page, ranking, promotion)


class _Trials:
    """Keeps a child run for each trial, and the sweep's progress."""

    def __init__(
        self,
        parent: Run,
        labels: Sequence[str],
        configs: Sequence[RunConfig],
        advance: Callable[[float], None],
    ) -> None:
        self._parent, self._labels, self._configs, self._advance = parent, labels, configs, advance
        self._latest = [Report(step=0, done=0) for _ in labels]
        self.runs: dict[str, Run] = {}
        self.outcomes: dict[str, Outcome] = {}

    def started(self, trial: int) -> None:
        label = self._labels[trial]
        self.runs[label] = self._parent.child(label, self._configs[trial].settings())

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
        if key.split(".")[0] in _SAME_FOR_ALL_TRIALS:
            raise UserError(f"{key} cannot be searched: it is the same for all trials of a sweep.")
        if not values or len(set(values)) < len(values):
            raise UserError(f"The values to try for {key} must be one or more, all different.")


def _rank(task: Task, outcomes: dict[str, Outcome]) -> Ranking:
    scores = {name: each.scores for name, each in outcomes.items() if isinstance(each, Finished)}
    causes = {name: each.cause for name, each in outcomes.items() if isinstance(each, Unfinished)}
    if not scores:
        raise UserError(f"No trial finished. The first cause: {next(iter(causes.values()))}")
    figures = {}
    for label, each in scores.items():
        figures[label] = {"valid/perplexity": each.valid.metrics["perplexity"]}
        if each.test:
            figures[label][f"test/{each.test.measure}"] = each.test.metrics[each.test.measure]
    valid = next(iter(scores.values())).valid
    standings = rank({label: each.valid.statistics for label, each in scores.items()}, task.score)
    return Ranking(valid.measure, len(valid.statistics), standings, figures, causes)
