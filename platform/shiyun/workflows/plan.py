"""A question whose settings have been checked and whose data is ready. Nothing has started yet."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from shiyun.core.config import Body, RunConfig, Settings
from shiyun.core.errors import UserError
from shiyun.core.files import require_vacant
from shiyun.core.progress import note
from shiyun.core.task import Corpus, Task
from shiyun.tasks import task_named
from shiyun.workflows.question import Arm, Question, Range, Space, checked_space, grid, label_of
from shiyun.workflows.votes import with_study_files

MOST_TRIALS = 10_000

# Trials share the cluster equally, are ranked on the same poems and compete for one champion.
_SAME_FOR_ALL_TRIALS = ("name", "scaling.workers", "scaling.device", "sampling.poems")
_DECIDE_THE_CORPUS = ("data.", "preferences", "model.base")


class Options(Body):
    """What the command line says besides settings."""

    out: Path | None = None
    report: Path | None = None
    resume: bool = False
    seeds: int = Field(1, ge=1, le=100)


@dataclass
class Plan:
    question: Question
    task: Task
    settings: Settings
    options: Options
    space: Space = field(default_factory=dict)
    # In a search, these are the baseline and two far corners of the space.
    arms: dict[str, Arm] = field(default_factory=dict)
    _corpora: dict[str, Corpus] = field(default_factory=dict)

    @property
    def first(self) -> RunConfig:
        return self.config(next(iter(self.arms.values())).settings)

    @property
    def trial_count(self) -> int:
        trials, baselines = self.question.trials, int(bool(self.question.baseline))
        return (trials + baselines if trials else len(self.arms)) * self.options.seeds

    def config(self, point: Settings) -> RunConfig:
        return self.task.config.resolve({**self.settings, **point})

    def trials_of(self, label: str, arm: Arm) -> dict[str, RunConfig]:
        """The config of each of an arm's seeds, by the name of its trial."""
        config = self.config(arm.settings)
        if self.options.seeds == 1:
            return {label: config}
        seeds = range(config.seed, config.seed + self.options.seeds)
        return {f"{label} seed={n}": self.config({**arm.settings, "seed": n}) for n in seeds}

    def corpus(self, config: RunConfig) -> Corpus:
        key = str([i for i in config.settings().items() if i[0].startswith(_DECIDE_THE_CORPUS)])
        if key not in self._corpora:
            self._corpora[key] = self.task.prepare(config)
            held_out = {
                (each.fingerprints["valid"], each.fingerprints["test"])
                for each in self._corpora.values()
            }
            if len(held_out) > 1:
                raise UserError("These trials cannot be compared: they hold out different poems.")
        return self._corpora[key]


def plan(question: Question, typed: Settings, **options: object) -> Plan:
    """`typed` overrides the question's base. It may hold `seeds`, which is no config key."""
    settings = dict(with_study_files({**question.base, **typed}))
    chosen = Options.of(seeds=settings.pop("seeds", 1), **options)
    if question.arms and chosen.out:
        raise UserError("A comparison has no winner for --out. --report names its report's folder.")
    for folder in filter(None, (chosen.out, chosen.report)):
        require_vacant(folder)
    made = Plan(question, task_named(question.task), settings, chosen)
    space = question.space
    made.space = checked_space(space(made.corpus(made.config({}))) if callable(space) else space)
    _check_space(made)
    made.arms = _distinct(made, question.arms or _arms_of_space(made))
    for arm in made.arms.values():
        made.corpus(made.config(arm.settings))
    return made


def _check_space(plan: Plan) -> None:
    for key, values in plan.space.items():
        if isinstance(values, Range) and not plan.question.trials:
            raise UserError(f"{key} is a range, so say how many `trials` to search it with.")
    sizes = (len(values) for values in plan.space.values() if isinstance(values, list))
    if (count := (plan.question.trials or math.prod(sizes)) * plan.options.seeds) > MOST_TRIALS:
        raise UserError(f"That is {count:,} trials. The most is {MOST_TRIALS:,}.")
    points = [set(arm.settings) for arm in plan.question.arms.values()] or [set(plan.space)]
    for key in set.intersection(*points).intersection(plan.settings):
        raise UserError(f"This sweep searches {key}, so it cannot also be set.")
    varied = set(plan.question.baseline or ()).union(*points)
    for key in varied.intersection(_SAME_FOR_ALL_TRIALS):
        raise UserError(f"{key} cannot be searched: it is the same for all trials of a sweep.")
    if "seed" in varied and plan.options.seeds > 1:
        raise UserError("This sweep searches seed, so seeds cannot also be set.")


def _arms_of_space(plan: Plan) -> dict[str, Arm]:
    """Each is set against the baseline, or else against the first."""
    if plan.question.trials:
        ends = {key: [p[key] for p in grid({key: values})] for key, values in plan.space.items()}
        points = [{key: values[end] for key, values in ends.items()} for end in (0, -1)]
    else:
        points = grid(plan.space)
    baseline = plan.question.baseline
    control = label_of(baseline or points[0])
    labelled = {label_of(point): point for point in [*points, *filter(None, [baseline])]}
    return {
        label: Arm(settings=point, against=None if label == control else control)
        for label, point in labelled.items()
    }


def _distinct(plan: Plan, arms: dict[str, Arm]) -> dict[str, Arm]:
    """An arm may switch off what the profile never had."""
    first_with: dict[RunConfig, str] = {}
    for label, arm in arms.items():
        if (twin := first_with.setdefault(plan.config(arm.settings), label)) != label:
            note(f"With these settings, {label!r} is the same as {twin!r}, so it is left out.")
    return {label: arms[label] for label in first_with.values()}
